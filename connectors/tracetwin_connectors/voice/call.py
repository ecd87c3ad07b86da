"""Adds what a call's audio side recorded to the steps that its models' spans gave."""

from datetime import datetime
from itertools import pairwise

from tracetwin_connectors.voice import livekit, pipecat
from tracetwin_connectors.voice.pauses import Sound, mark_silences, seconds_between
from tracetwin_connectors.voice.speech import CallSpan, CallTree, HeardUtterance
from tracetwin_connectors.voice.waits import Spoken, mark_waits
from tracetwin_connectors.voice.weaving import Woven, weave
from tracetwin_evaluators.conversation import Handoff, Message, Step

NO_CALLER = "what the caller said was not transcribed, or only in part"
NO_AGENT = "the agent spoke, and its words were not recorded"
NO_CALL = "a model asked for a tool call that was not recorded"
NO_MODEL = "the agent acted, and the model call behind that was not recorded"
MAY_HIDE_A_CALL = "the last model call may have asked for a tool, which Pipecat doesn't record"

_AUDIO = ("caller_turn", "caller_sound", "agent_sound", "synthesis", "turn", "transcript", "line")


class SpokenCall:
    def __init__(self, spans: list[CallSpan]) -> None:
        self.tree = tree = CallTree(spans)
        self._is_realtime = any(span.speech.is_realtime for span in spans)
        self._is_pipecat = any(span.part in ("turn", "transcript", "line") for span in spans)
        self.is_spoken = self._is_realtime or any(
            span.part in _AUDIO or span.speech.wait for span in spans
        )
        self.end_reason = next((span.speech.reason for span in tree.all("close")[::-1]), None)
        self.gaps: set[str] = set()
        self.final_silence: float | None = None
        self.cues: list[str] = []
        """Instructions in the caller's role, by which the model was made to open the call."""
        self.unheard: set[CallSpan] = set()
        """Model spans whose output is no part of the conversation."""
        self.cancelled = set(pipecat.cancelled(tree))
        """Model spans that have no output because they were stopped."""
        for model in livekit.unheard(tree):
            layers = [model, *tree.inside(model)]
            has_output = any(span.has_output for span in layers)
            (self.unheard if has_output else self.cancelled).update(layers)

    def hear(self, steps: list[Step]) -> list[Step]:
        """The steps with what else was said, and with their times, waits and silences."""
        tree = self.tree
        utterances = livekit.utterances(tree, self.unheard) + pipecat.utterances(tree)
        steps = pipecat.without_verdicts(steps) if self._is_pipecat else steps
        woven = weave(steps, utterances, tree, self._is_realtime)
        if pipecat.opens_unasked(tree):
            woven = self._without_cues(woven)
        messages = [(step, said) for step, said in woven if type(step) is Message]
        self._mark_interruptions(messages)
        self._find_gaps(woven, messages)
        if self.is_spoken:
            mark_waits(messages, tree)
            self.final_silence = mark_silences(map(_sound, messages), self._ended_at())
            for message, said in messages:
                if said:
                    _set_times(message, said)
        _name_agents(woven)
        return [step for step, said in woven if not (said and _is_wordless(step))]

    def _without_cues(self, woven: Woven) -> Woven:
        """What stands in the caller's role before the first reply, and nobody was heard to say."""
        for position, (step, said) in enumerate(woven):
            if said or type(step) is not Message or step.role != "user":
                return woven[position:]
            self.cues.append(step.content)
        return []

    def _ended_at(self) -> datetime | None:
        """LiveKit's session outlasts the call, so only its closing or a reply cut off tells."""
        if self._is_pipecat:
            return max(span.end for span in self.tree.spans)
        if closes := self.tree.all("close"):
            return closes[-1].start
        last = self.tree.all("agent_turn")[-1:]
        return last[0].end if last and last[0].speech.interrupted and not last[0].said else None

    def _mark_interruptions(self, messages: list[Spoken]) -> None:
        tree = self.tree
        last_of_turn = {}
        for message, said in messages:
            message.interrupted |= bool(said and said.interrupted)
            if said and said.interrupted and said.turn:
                message.interrupted_by = said.turn.speech.reason
            if message.role == "assistant":
                last_of_turn[tree.nearest(message.span_id, "turn")] = message, said
        # With no spans of the synthesiser, a turn's last reply was the one being spoken.
        for turn in pipecat.interrupted_turns(tree) & last_of_turn.keys():
            last_of_turn[turn][0].interrupted = True

    def _find_gaps(self, woven: Woven, messages: list[Spoken]) -> None:
        tree = self.tree
        for message, said in messages:
            if said and _is_wordless(message):
                self.gaps.add(NO_CALLER if message.role == "user" else NO_AGENT)
        for role, gap in (("user", NO_CALLER), ("assistant", NO_AGENT)):
            if pipecat.lacks_words(tree, role, [message for message, _ in messages]):
                self.gaps.add(gap)
        if self._is_pipecat and not self._is_realtime and pipecat.lacks_a_model(tree):
            self.gaps.add(NO_MODEL)
        if self._is_realtime and not self._has_the_caller(woven):
            self.gaps.add(NO_CALLER)
        asked = sum(span.speech.calls for span in tree.spans if span.part != "agent_turn")
        if asked > len(woven) - len(messages) or livekit.lacks_a_tool(tree):
            self.gaps.add(NO_CALL)
        if self._is_pipecat and pipecat.may_hide_a_call(tree):
            self.gaps.add(MAY_HIDE_A_CALL)

    def _has_the_caller(self, woven: Woven) -> bool:
        """Where no span marks the caller, two replies in a row have lost what was between."""
        roles = [step.role if type(step) is Message else None for step, _ in woven]
        if any(span.part in ("caller_turn", "caller_sound", "turn") for span in self.tree.spans):
            return "user" in roles
        return "user" in roles and ("assistant", "assistant") not in pairwise(roles)


def _is_wordless(step: Step) -> bool:
    return type(step) is Message and not step.content


def _sound(spoken: Spoken) -> Sound:
    message, said = spoken
    if said is None:
        return message, None, None
    start = said.start if said.start_margin == 0 else None
    return message, start, said.end if said.end_margin == 0 else None


def _set_times(message: Message, said: HeardUtterance) -> None:
    _, start, end = _sound((message, said))
    message.started_at = said.start
    message.seconds = seconds_between(start, end) if start and end else None
    if message.role == "user":
        message.span_id, message.confidence = said.span.id, said.span.speech.confidence


def _name_agents(woven: Woven) -> None:
    """A line that no model wrote is said by the agent whose turn it is."""
    active = None
    for step, said in woven:
        if type(step) is Message and step.role == "assistant" and said and not step.agent:
            step.agent = said.span.agent or active
        active = step.to_agent if type(step) is Handoff else step.agent or active
