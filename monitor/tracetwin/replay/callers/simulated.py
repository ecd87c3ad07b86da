"""The caller of a replay: a voice, and the branching, noise and report that all voices share."""

from collections import Counter
from collections.abc import Mapping, Sequence

from tracetwin.replay.callers.branching import BranchingVoice
from tracetwin.replay.callers.caller import (
    Branch,
    CallerEnding,
    CallerReport,
    CheckpointResult,
    Utterance,
)
from tracetwin.replay.callers.noise import Noise
from tracetwin.replay.callers.recorded import RecordedVoice
from tracetwin.replay.callers.roleplay import ModelVoice
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Checkpoint, Persona
from tracetwin_evaluators import TextModel
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.spelling import as_heard, mentions

_PATIENCE = 4
"""How often in a call the agent may repeat itself before the caller hangs up."""
_PATIENCE_OF_THE_IMPATIENT = 2


class SimulatedCaller:
    """The caller of one replay. `facts` and `similar` answer what the case itself cannot."""

    def __init__(
        self,
        case: Case,
        model: TextModel | None = None,
        facts: Mapping[str, str] | None = None,
        similar: Sequence[Conversation] = (),
        persona: Persona | None = None,
        noise: float | None = None,
        seed: int = 0,
        branch: Branch | None = None,
    ) -> None:
        profile = case.caller or CallerProfile()
        if persona:
            profile = profile.model_copy(update={"persona": persona})

        def recorded(case: Case) -> RecordedVoice:
            return RecordedVoice(case, case.caller or profile, facts or {}, similar)

        played = ModelVoice(case, profile, facts or {}, model) if model and case.caller else None
        self._branching = branch and BranchingVoice(case, branch, recorded, played)
        self._voice = self._branching or played or recorded(case)
        self._noise = Noise(
            profile.noise if noise is None else noise, f"{seed}/{case.id}", case.glossary()
        )
        self._profile = profile
        self._ending: CallerEnding | None = None if case.caller else "finished"
        self._utterances: list[Utterance] = []
        self._heard: Counter[str] = Counter()
        # The real caller sat through these repeats, so this one must too.
        self._tolerated = Counter(as_heard(turn.asked) for turn in case.turns)
        self._repeats = 0
        impatient = profile.persona == "impatient"
        self._patience = _PATIENCE_OF_THE_IMPATIENT if impatient else _PATIENCE
        # A real caller's words were transcribed once already.
        self._is_transcribed = case.channel == "voice" and not profile.turns and case.conversation

    async def reply(self, heard: str | None) -> str | None:
        """The answer to what the agent said, or the opening for None. None back hangs up."""
        if self._ending:
            return None
        reply = await self._next(heard)
        if not isinstance(reply, Utterance):
            self._ending = reply
            return None
        exact = reply.origin == "branch" or (reply.origin == "recorded" and self._is_transcribed)
        if not exact and (not self._branching or self._branching.has_branched):
            noisy = self._noise.apply(reply.text, len(self._utterances))
            if noisy != reply.text:
                reply = Utterance(noisy, reply.origin, intended=reply.text)
        self._utterances.append(reply)
        return reply.text

    async def _next(self, heard: str | None) -> Utterance | CallerEnding:
        words = as_heard(heard or "")
        self._heard[words] += 1
        self._repeats += self._heard[words] > max(self._tolerated[words], 1)
        if self._repeats >= self._patience:
            return "gave_up"
        return await self._voice.answer(heard)

    def report(self, replayed: Conversation) -> CallerReport:
        frustration = max(self._voice.frustration, min(self._repeats / self._patience, 1))
        return CallerReport(
            ending=self._ending or "cut_off",
            frustration=frustration,
            utterances=list(self._utterances),
            checkpoints=[self._judged(point, replayed) for point in self._profile.checkpoints],
            unanswered=list(self._voice.unanswered),
            guessed=list(dict.fromkeys(self._voice.guessed)),
        )

    def _judged(self, point: Checkpoint, replayed: Conversation) -> CheckpointResult:
        tests = []
        if point.gives:
            value = (self._profile.on_file | self._profile.facts)[point.gives]
            tests.append(any(mentions(u.intended or u.text, value) for u in self._utterances))
        if point.hears:
            heard = replayed.messages("assistant")
            tests.append(any(mentions(message.content, point.hears) for _, message in heard))
        if point.tool:
            tests.append(any(call.succeeded for _, call in replayed.calls(point.tool)))
        if not tests:  # Only a model can tell.
            if self._voice.reached is None:
                return CheckpointResult(point.name, point.required, "unknown")
            tests.append(point.name in self._voice.reached)
        return CheckpointResult(point.name, point.required, "reached" if all(tests) else "missed")
