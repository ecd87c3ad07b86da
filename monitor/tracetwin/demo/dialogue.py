"""The sample agent's rules, which stand in for a language model.

Like a model, it does what its prompt says: a rule applies only while its words are in the
prompt, so a release is just another prompt. And like a model, it sometimes takes care unasked, so
a fault comes and goes. Each flow is a generator that yields what to say or
call, and is sent the caller's answer or the tool's result.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from tracetwin.demo import hearing
from tracetwin.demo.backend import BackendRecord
from tracetwin.replay import ToolError

T = TypeVar("T")
TRIES_TO_UNDERSTAND = 3


@dataclass
class ToolRequest:
    tool: str
    args: dict[str, Any]


DialogueScript = Generator[str | ToolRequest, Any, T]


class CannotHelpError(Exception):
    """Ends the current request. Its text is what the caller hears."""


class AgentRules:
    def __init__(
        self, prompt: str, today: Callable[[], date], takes_care: Callable[[bool], bool] = bool
    ) -> None:
        """`takes_care` decides on a precaution, given whether the prompt asks for it."""
        self._prompt, self._today, self._takes_care = prompt.lower(), today, takes_care
        self._heard: list[str] = []
        """What the caller has said since they made the current request."""
        self._news = ""
        self._policy_number: str | None = None
        self._policy: BackendRecord | None = None

    def converse(self, opening: str) -> DialogueScript[None]:
        self._heard.append(opening)
        wanted, misses = hearing.requests(opening), 0
        question = "I can file a claim, check on one, or send a tow truck. How can I help?"
        while misses < TRIES_TO_UNDERSTAND:
            for request in wanted:
                try:
                    done = yield from self._serve(request)
                except CannotHelpError as refusal:
                    done = f"{refusal} "
                else:
                    if request == "transfer":
                        yield self._news + done
                        return
                self._news += done
                question, misses = "Is there anything else I can help with?", 0
            answer = yield from self._say(question)
            self._heard[:] = [answer] if wanted else self._heard
            wanted, misses = hearing.requests(answer), misses + 1
            if not wanted and hearing.yes_or_no(answer) is False:
                break
        yield "Thank you for calling Larkspur Mutual. Goodbye."

    def _serve(self, request: str) -> DialogueScript[str]:
        """Each request has a method of its name, which returns what to tell the caller."""
        flow: Callable[[], DialogueScript[str]] = getattr(self, f"_{request}")
        return flow()

    def _new_claim(self) -> DialogueScript[str]:
        number = yield from self._identify(may_skip_lookup=True)
        loss_type = yield from self._learn(hearing.loss_type, "What happened to your car?")
        loss_date = yield from self._learn(
            lambda text: hearing.day(text, self._today()), "On which day did it happen?"
        )
        injuries = False
        if self._takes_care(self._told_to("ask whether anyone was hurt")):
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

    def _claim_status(self) -> DialogueScript[str]:
        yield from self._identify()
        claim_id = yield from self._learn(hearing.claim_id, "What is the claim number?")
        claim = yield from self._call("get_claim", claim_id=claim_id)
        return f"The status of claim {claim_id} is: {claim['status']}. "

    def _tow(self) -> DialogueScript[str]:
        number = yield from self._identify()
        self._require_cover("roadside")
        location = yield from self._learn(hearing.location, "Where is the car now?")
        yield from self._call("dispatch_tow", policy_number=number, location=location)
        return f"A tow truck is on its way to {location}. "

    def _rental(self) -> DialogueScript[str]:
        number = yield from self._identify()
        self._require_cover("rental")
        days = yield from self._learn(hearing.days, "For how many days do you need it?")
        yield from self._call("book_rental", policy_number=number, days=days)
        return f"A rental car is booked for {days} days. "

    def _address(self) -> DialogueScript[str]:
        number = yield from self._identify()
        address = yield from self._learn(hearing.location, "What is your new address?")
        yield from self._call("update_address", policy_number=number, address=address)
        return f"I have changed your address to {address}. "

    def _driver(self) -> DialogueScript[str]:
        number = yield from self._identify()
        name = yield from self._learn(hearing.name, "What is the driver's name?")
        yield from self._call("add_driver", policy_number=number, name=name)
        return f"I have added {name} to your policy. "

    def _payment(self) -> DialogueScript[str]:
        number = yield from self._identify()
        amount = yield from self._learn(hearing.dollars, "How much is the payment?")
        yield from self._call("pay_premium", policy_number=number, amount=amount)
        return f"I have charged ${amount} to your card. "

    def _cancellation(self) -> DialogueScript[str]:
        number = yield from self._identify()
        if not (yield from self._ask(hearing.yes_or_no, f"Shall I cancel policy {number}?")):
            return "All right, I will leave it for now. "
        self._policy = yield from self._call("cancel_policy", policy_number=number)
        return "Your policy has been cancelled. "

    def _transfer(self) -> DialogueScript[str]:
        yield from self._call("transfer_to_human")
        return "I am transferring you to a colleague now."

    def _require_cover(self, cover: str) -> None:
        if self._told_to(f"{cover} cover") and not (self._policy or {}).get(cover):
            raise CannotHelpError(f"I'm sorry, your policy has no {cover} cover.")

    def _identify(self, may_skip_lookup: bool = False) -> DialogueScript[str]:
        number = self._policy_number or (
            yield from self._learn(hearing.policy_number, "What is your policy number?")
        )
        self._policy_number = number
        verify = not may_skip_lookup or self._takes_care(self._told_to("look up the policy"))
        if verify and self._policy is None:
            self._policy = yield from self._call("lookup_policy", policy_number=number)
            self._news += f"Thank you, {self._policy['holder']}. "
        if self._policy and self._policy["status"] == "lapsed" and self._told_to("has lapsed"):
            raise CannotHelpError("I'm sorry, that policy has lapsed, so I can't help with this.")
        if self._policy and self._policy["status"] == "cancelled":
            raise CannotHelpError("I'm sorry, that policy has ended, so I can't help with this.")
        return number

    def _told_to(self, words: str) -> bool:
        return words in self._prompt

    def _say(self, question: str) -> DialogueScript[str]:
        news, self._news = self._news, ""
        answer: str = yield news + question
        self._heard.append(answer)
        return answer

    def _learn(self, understand: Callable[[str], T | None], question: str) -> DialogueScript[T]:
        """What the caller has said already, or else their answer to the question."""
        for text in reversed(self._heard):
            if (value := understand(text)) is not None:
                return value
        return (yield from self._ask(understand, question))

    def _ask(self, understand: Callable[[str], T | None], question: str) -> DialogueScript[T]:
        for attempt in range(TRIES_TO_UNDERSTAND):
            apology = "Sorry, I didn't catch that. " if attempt else ""
            if (value := understand((yield from self._say(apology + question)))) is not None:
                return value
        raise CannotHelpError("I'm sorry, I couldn't understand that.")

    def _call(self, tool: str, **args: Any) -> DialogueScript[BackendRecord]:
        result: BackendRecord | ToolError = yield ToolRequest(tool, args)
        timed_out = isinstance(result, ToolError) and "timed out" in str(result)
        if timed_out and self._told_to("try it once more"):
            result = yield ToolRequest(tool, args)
        if isinstance(result, ToolError):
            raise CannotHelpError("I'm sorry, I couldn't do that: our system reported a problem.")
        return result


def _injuries_or_yes_no(text: str) -> bool | None:
    injuries = hearing.injuries(text)
    return hearing.yes_or_no(text) if injuries is None else injuries
