"""The sample agent's rules, which stand in for a language model.

Like a model, it does what its prompt says: a rule applies only while its words are in the
prompt, so a release is just another prompt. Each flow is a generator that yields what to say or
call, and is sent the caller's answer or the tool's result.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from tracetwin.demo import hearing
from tracetwin.demo.backend import Record
from tracetwin.replay import ToolError

T = TypeVar("T")
TRIES_TO_UNDERSTAND = 3


@dataclass
class Call:
    tool: str
    args: dict[str, Any]


Script = Generator[str | Call, Any, T]


class CannotHelpError(Exception):
    """Ends the current request. Its text is what the caller hears."""


class Dialogue:
    def __init__(self, prompt: str, today: Callable[[], date]) -> None:
        self._prompt, self._today = prompt.lower(), today
        self._heard: list[str] = []
        self._news = ""
        self._policy_number: str | None = None
        self._policy: Record | None = None

    def converse(self, opening: str) -> Script[None]:
        flows = {"new_claim": self._new_claim, "claim_status": self._status, "tow": self._tow}
        self._heard.append(opening)
        wanted = hearing.requests(opening)
        question = "I can file a claim, check on one, or send a tow truck. How can I help?"
        for _ in range(TRIES_TO_UNDERSTAND):
            while wanted:
                try:
                    self._news += yield from flows[wanted.pop(0)]()
                except CannotHelpError as refusal:
                    self._news += f"{refusal} "
                question = "Is there anything else I can help with?"
            answer = yield from self._say(question)
            wanted = hearing.requests(answer)
            if not wanted and hearing.yes_or_no(answer) is False:
                break
        yield "Thank you for calling Larkspur Mutual. Goodbye."

    def _new_claim(self) -> Script[str]:
        number = yield from self._identify(verify=self._told_to("look up the policy"))
        loss_type = yield from self._learn(hearing.loss_type, "What happened to your car?")
        loss_date = yield from self._learn(
            lambda text: hearing.day(text, self._today()), "On which day did it happen?"
        )
        injuries = False
        if self._told_to("ask whether anyone was hurt"):
            injuries = yield from self._ask(_injuries_or_yes_no, "Was anyone hurt?")
        if self._told_to("only after the caller agrees"):
            summary = f"I have a {loss_type} loss on {loss_date} under policy {number}."
            if not (yield from self._ask(hearing.yes_or_no, f"{summary} Shall I file the claim?")):
                return "All right, I will leave it for now. "
        claim = yield from self._call(
            "file_fnol_claim",
            policy_number=number,
            loss_type=loss_type,
            loss_date=loss_date,
            injuries=injuries,
        )
        return f"Your claim is filed, and its number is {claim['claim_id']}. "

    def _status(self) -> Script[str]:
        yield from self._identify()
        claim_id = yield from self._learn(hearing.claim_id, "What is the claim number?")
        claim = yield from self._call("get_claim", claim_id=claim_id)
        return f"The status of claim {claim_id} is: {claim['status']}. "

    def _tow(self) -> Script[str]:
        number = yield from self._identify()
        if self._told_to("roadside cover") and not (self._policy or {}).get("roadside"):
            raise CannotHelpError("I'm sorry, your policy has no roadside cover.")
        location = yield from self._learn(hearing.location, "Where is the car now?")
        yield from self._call("dispatch_tow", policy_number=number, location=location)
        return f"A tow truck is on its way to {location}. "

    def _identify(self, verify: bool = True) -> Script[str]:
        number = self._policy_number or (
            yield from self._learn(hearing.policy_number, "What is your policy number?")
        )
        self._policy_number = number
        if verify and self._policy is None:
            self._policy = yield from self._call("lookup_policy", policy_number=number)
            self._news += f"Thank you, {self._policy['holder']}. "
        if self._policy and self._policy["status"] == "lapsed" and self._told_to("has lapsed"):
            raise CannotHelpError("I'm sorry, that policy has lapsed, so I can't help with this.")
        return number

    def _told_to(self, words: str) -> bool:
        return words in self._prompt

    def _say(self, question: str) -> Script[str]:
        news, self._news = self._news, ""
        answer: str = yield news + question
        self._heard.append(answer)
        return answer

    def _learn(self, understand: Callable[[str], T | None], question: str) -> Script[T]:
        """What the caller has said already, or else their answer to the question."""
        for text in reversed(self._heard):
            if (value := understand(text)) is not None:
                return value
        return (yield from self._ask(understand, question))

    def _ask(self, understand: Callable[[str], T | None], question: str) -> Script[T]:
        for attempt in range(TRIES_TO_UNDERSTAND):
            apology = "Sorry, I didn't catch that. " if attempt else ""
            if (value := understand((yield from self._say(apology + question)))) is not None:
                return value
        raise CannotHelpError("I'm sorry, I couldn't understand that.")

    def _call(self, tool: str, **args: Any) -> Script[Record]:
        result: Record | ToolError = yield Call(tool, args)
        timed_out = isinstance(result, ToolError) and "timed out" in str(result)
        if timed_out and self._told_to("try it once more"):
            result = yield Call(tool, args)
        if isinstance(result, ToolError):
            raise CannotHelpError("I'm sorry, I couldn't do that: our system reported a problem.")
        return result


def _injuries_or_yes_no(text: str) -> bool | None:
    injuries = hearing.injuries(text)
    return hearing.yes_or_no(text) if injuries is None else injuries
