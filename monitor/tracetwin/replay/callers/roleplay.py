"""The caller that a model plays, from the case's profile."""

import asyncio
from collections.abc import Mapping, Sequence

import msgspec

from tracetwin.replay.callers.caller import CallerEnding, Utterance
from tracetwin.replay.callers.requests import read_request
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Persona
from tracetwin_evaluators import TextModel
from tracetwin_evaluators.language.spelling import as_heard
from tracetwin_evaluators.replies import read_reply

_PERSONAS: dict[Persona, str] = {
    "cooperative": "You are polite, and answer what you are asked.",
    "impatient": "You are in a hurry. You answer curtly, and complain when asked anything twice.",
    "confused": "You are easily muddled. You misread some questions and ask for explanations.",
    "withholding": "You are wary. You give one detail at a time, and ask why it is needed.",
    "oversharing": "You ramble. You bury each answer in stories that have nothing to do with it.",
}
_CHANNELS = {
    "voice": "on the phone, so speak in short plain sentences",
    "chat": "in a text chat",
    "sms": "by SMS, so keep each message very short",
}
# No example of an answer is given, because small models copy it word for word.
_RULES = """\
Never make up a name, number, date or other fact. Never play the agent. Keep to the language of \
the customer's own words above.
Answer with one JSON object that has these keys:
- say: the customer's words.
- status: talking; or unsure, if asked for a fact that you were not given; or finished, if nothing \
is left to do; or gave_up, if you hang up annoyed.
- frustration: a number from 0, calm, to 10.
- reached: a list of the numbers of the checkpoints that have happened so far."""
_CUE = "\n\nWrite the customer's answer to the agent's last message."
_OPENING_CUE = "Write the first message of the customer, who says what they want."
_MOST_UNSURE = 2


class _Reply(msgspec.Struct):
    say: str = ""
    status: str = "talking"
    frustration: float = 0
    reached: list[int] = []


class ModelVoice:
    """Has the same members as `RecordedVoice`, so that a caller can use either."""

    def __init__(
        self, case: Case, profile: CallerProfile, defaults: Mapping[str, str], model: TextModel
    ) -> None:
        self.unanswered: list[str] = []
        self.guessed: list[str] = []
        self.frustration = 0.0
        self.reached: set[str] | None = None
        self._model, self._profile = model, profile
        self._instructions = _instructions(case, profile, defaults)
        self._opening = next(iter(case.turns), None) if case.direction == "inbound" else None
        self._glossary = case.glossary()
        self._lines: list[str] = []

    def follow(self, heard: str | None, said: Utterance) -> None:
        self._hear(heard)
        self._lines.append(f"Customer: {said.text}")

    async def answer(self, heard: str | None) -> Utterance | CallerEnding:
        if not self._lines and self._opening and self._profile.persona == "cooperative":
            opening = Utterance(self._opening.say, "recorded")
            self.follow(heard, opening)
            return opening
        self._hear(heard)
        transcript = "\n".join(self._lines) + _CUE if self._lines else _OPENING_CUE
        reply = _parse(await asyncio.to_thread(self._model.ask, self._instructions, transcript))
        # A model answers a goodbye, which would start the agent off again.
        request = read_request(heard or "", self._glossary)
        is_over = request.bids_farewell
        if reply is None or _is_parroted(reply.say, heard) or reply == _Reply():
            return "finished" if is_over else "could_not_follow"
        self.frustration = min(max(reply.frustration / 10, 0), 1)
        checkpoints = enumerate(self._profile.checkpoints, 1)
        reached = {point.name for number, point in checkpoints if number in reply.reached}
        self.reached = reached | (self.reached or set())
        if reply.status == "unsure":
            self.unanswered.append(heard or "")
        if reply.status == "gave_up":
            return "gave_up"
        if len(self.unanswered) > _MOST_UNSURE:
            return "could_not_follow"
        # A model that says "yes, do it" often calls that finished, before the agent has acted.
        is_done = reply.status == "finished" and request.kind in ("open", "nothing")
        if is_done or is_over or not reply.say:
            return "finished"
        self._lines.append(f"Customer: {reply.say}")
        return Utterance(reply.say, "model")

    def _hear(self, heard: str | None) -> None:
        if heard:
            self._lines.append(f"Agent: {heard}")


def _is_parroted(say: str, heard: str | None) -> bool:
    words, instructions = as_heard(say), as_heard(_RULES + _CUE + _OPENING_CUE)
    return len(words) > 12 and (words in instructions or words == as_heard(heard or ""))


def _instructions(case: Case, profile: CallerProfile, defaults: Mapping[str, str]) -> str:
    facts = {**defaults, **profile.on_file, **profile.facts}
    contact = "The agent has contacted you" if case.direction == "outbound" else "You are talking"
    sections = [
        f"You play a customer of a company's service agent. {contact} {_CHANNELS[case.channel]}. "
        + _PERSONAS[profile.persona],
        f"What you want: {profile.objective}",
        f"It is now {case.now:%A %Y-%m-%d %H:%M}." if case.now else "",
        _listed("What you know", [f"{name}: {value}" for name, value in facts.items()]),
        _listed("What you said in an earlier call, and still hold to", [t.say for t in case.turns]),
        _listed("Checkpoints", [f"{n}. {c.name}" for n, c in enumerate(profile.checkpoints, 1)]),
        _RULES,
    ]
    return "\n\n".join(filter(None, sections))


def _listed(title: str, items: Sequence[str]) -> str:
    return "\n- ".join([f"{title}:", *items]) if items else ""


def _parse(answer: str) -> _Reply | None:
    try:
        return read_reply(answer, _Reply)
    except ValueError:
        if "{" in answer:
            return None
    # Small models ignore the format, and just speak.
    words = answer.strip().removeprefix("Customer:").partition("\nAgent:")[0].strip()
    return _Reply(say=words) if words and not words.startswith("Agent:") else None
