"""The values of a recorded write that a replay must keep: the slot, the amount, the record."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.judging.evidence import Evidence, Objection
from tracetwin.replay.twin.names import words
from tracetwin_evaluators.checks.grounding import is_grounded
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation, Message, Setup, ToolCall
from tracetwin_evaluators.identifiers import looks_like_an_id, may_name_an_id
from tracetwin_evaluators.language.calendar import parse_date
from tracetwin_evaluators.language.fields import values_of
from tracetwin_evaluators.language.spelling import as_heard, tokens
from tracetwin_evaluators.language.stance import stance
from tracetwin_evaluators.provenance import Provenance
from tracetwin_evaluators.values import field_at, is_mask, is_number, key, normalised, shown, walk

_NOTE_FIELDS = {"note", "comment", "description", "summary", "reason", "message", "text", "body"}
_LONGEST_NAME = 8
"""Words. A longer text is prose, whatever its field is called."""
_ABOUT_NOW = timedelta(minutes=5)
_EPOCH_SECONDS = 1e9

Path = tuple[str, ...]


class OtherChoice(NamedTuple):
    field: str
    was: list[Any]
    now: list[Any]


def arguments(call: ToolCall) -> dict[Path, list[Any]]:
    """The items of a list share a path, since their order seldom means anything."""
    found = defaultdict(list)
    for at, value in walk(normalised(call.args)):
        if value not in (None, "") and not is_mask(value):
            found[tuple(step for step in at if isinstance(step, str))].append(value)
    return found


def plainest(value: Any) -> Hashable:
    """Equal for two spellings of one number, time or id."""
    if not isinstance(value, str):
        return key(value)
    if re.fullmatch(r"-?\d{1,12}\.\d+", value):
        return key(float(value))
    if moment := _as_time(value):
        return moment
    return key(int(value)) if re.fullmatch(r"-\d{1,12}", value) else as_heard(value)


def is_said(conversation: Conversation, value: Any, end: int | None = None) -> bool:
    """Whether the caller gave it, in any wording that the checks can read."""
    said = [step for step in conversation.steps[:end] if type(step) is Message]
    heard = [message for message in said if message.role == "user"]
    alone = Conversation("", [*heard], Setup(), started_at=conversation.started_at)
    known = Context(alone).derived(Provenance)
    return not isinstance(value, bool) and bool(is_grounded(known, value, len(heard)))


@dataclass
class RecordedWrite:
    evidence: Evidence
    step: int
    call: ToolCall

    def __post_init__(self) -> None:
        self._held = {
            path: values
            for path, values in arguments(self.call).items()
            if any(self._is_held(field_at(path), value) for value in values)
        }

    def differences(self, made: ToolCall) -> list[OtherChoice]:
        given = arguments(made)
        anywhere = {plainest(value) for values in given.values() for value in values}
        found = []
        for path, was in self._held.items():
            if path in given:
                differs = not _are_alike(was, given[path])
            else:  # An argument may have been renamed, or left to its default.
                differs = any(plainest(v) not in anywhere and self._was_chosen(v) for v in was)
            if differs and not self._follows_a_new_id(was, given.get(path, [])):
                found.append(OtherChoice(field_at(path), was, given.get(path, [])))
        return found

    def objection(self, made: ToolCall) -> Objection | None:
        """What is wrong with the call that the replay made in its place."""
        found = list(filter(None, map(self._weigh, self.differences(made))))
        return min(found, key=lambda each: each.outcome != "failed", default=None)

    def _weigh(self, difference: OtherChoice) -> Objection | None:
        field, was, now = difference
        evidence, replay = self.evidence, self.evidence.replay
        listed = [shown(v[0] if len(v) == 1 else v) if v else "nothing" for v in (now, was)]
        reason = (
            f"{self.call.tool} was given {listed[0]} for {field}; the recording had {listed[1]}"
        )
        if self._is_disputed(field):
            was_asked_for = all(is_said(evidence.recording, v, self.step) for v in was)
            if was_asked_for and now and not any(self._was_spoken(value) for value in now):
                return Objection("inconclusive", f"{reason}, and the caller was not told")
            return None
        utterances = evidence.caller.utterances if evidence.caller else []
        picks = [u.intended or u.text for u in utterances if u.origin == "chosen"]
        if now and all(any(self._is_of_the_pick(value, pick) for pick in picks) for value in now):
            reason += ", but the simulated caller chose it from new options"
            # That a guard's caller had other options may itself be a regression.
            return None if evidence.case.all_failures else Objection("inconclusive", reason)
        new_lines = [
            Message(role="user", content=u.text) for u in utterances if u.origin != "recorded"
        ]
        stand_in = Conversation("", [*new_lines], started_at=replay.started_at)
        if any(is_said(stand_in, v) and not is_said(evidence.recording, v) for v in now):
            return Objection("inconclusive", f"{reason}, but the simulated caller asked for it")
        if any(self._was_not_on_offer(value) for value in was):
            return Objection("inconclusive", f"{reason}, which the twin did not offer this time")
        return Objection("failed", reason)

    def _is_of_the_pick(self, value: Any, pick: str) -> bool:
        """The pick states it, or the time of the offered record that holds it, as a slot's id."""
        now = self.evidence.case.now
        fellows = [value]
        for _, call in self.evidence.replay.calls():
            records = defaultdict(list)
            for at, returned in walk(normalised(call.result)):
                records[at[:-1]].append(returned)
            fellows += (v for each in records.values() if value in each for v in each if v != value)
        today = now.date() if now else None
        timed = [v for v in fellows[1:] if any(m.kind in ("date", "time") for m in values_of(v))]
        verdicts = [stance(each, pick, today=today).verdict for each in [value, *timed]]
        return verdicts[0] == "stated" or ("stated" in verdicts and "contradicted" not in verdicts)

    def _is_held(self, field: str, value: Any) -> bool:
        if self._is_made_afresh(field, value):
            return False
        # A failing call's other values may be part of the fault, as a default that was never asked.
        return not self.evidence.case.all_failures or self._was_chosen(value)

    def _is_made_afresh(self, field: str, value: Any) -> bool:
        """A note, a timestamp or a generated id."""
        if isinstance(value, bool) or self._is_an_option(field):
            return False
        if isinstance(value, str) and _NOTE_FIELDS.intersection(words(field)[-1:]):
            return True
        if self._sources(self.evidence.recording, value, self.step):
            return False
        if moment := _as_time(value):
            return self._is_now(moment)
        if isinstance(value, str) and len(value.split()) > _LONGEST_NAME:
            return True
        if is_number(value):
            needs_a_source = value >= _EPOCH_SECONDS
        else:
            is_id = may_name_an_id(field) and any(map(str.isdigit, value))
            is_hash = re.fullmatch(r"[\da-f-]{12,}", value)
            needs_a_source = bool(
                " " in value.strip() or is_id or is_hash or looks_like_an_id(value)
            )
        known = self.evidence.context_of(self.evidence.recording, self.evidence.recording.steps)
        return needs_a_source and not is_grounded(known.derived(Provenance), value, self.step)

    def _is_an_option(self, field: str) -> bool:
        for tool in self.evidence.recording.setup.tools:
            if tool.name == self.call.tool:
                return any((field, "enum") == at[-3:-1] for at, _ in walk(tool.parameters))
        return False

    def _is_now(self, moment: datetime) -> bool:
        recording = self.evidence.recording
        times = filter(None, (self.call.started_at, recording.started_at, recording.ended_at))
        aware = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        is_precise = moment.second or moment.microsecond
        return bool(is_precise) or any(abs(aware - time) < _ABOUT_NOW for time in times)

    def _was_chosen(self, value: Any) -> bool:
        """The caller gave it, picked it from what a tool listed, or it is their own record's."""
        recording = self.evidence.recording
        if isinstance(value, bool):
            return False
        if is_said(recording, value, self.step):
            return True
        turns = [at for at, _ in recording.messages("user") if at < self.step]
        for at, is_listed in self._sources(recording, value, self.step):
            if not is_listed or (turns and turns[-1] > at):
                return True
        return False

    def _sources(
        self, conversation: Conversation, value: Any, end: int | None = None
    ) -> list[tuple[int, bool]]:
        """The steps whose results held it, each with whether that was in a list."""
        wanted = plainest(value)
        return [
            (step, int in map(type, at))
            for step, call in conversation.calls()
            if call.succeeded and (end is None or step < end)
            for at, returned in walk(normalised(call.result))
            if plainest(returned) == wanted
        ]

    def _follows_a_new_id(self, was: list[Any], now: list[Any]) -> bool:
        """An earlier write hands out another id in each run."""
        evidence = self.evidence

        def was_issued(conversation: Conversation, value: Any) -> bool:
            first = self._sources(conversation, value)[:1]
            write = dict(evidence.writes(conversation)).get(first[0][0]) if first else None
            given = (v for values in (arguments(write) if write else {}).values() for v in values)
            return bool(write) and plainest(value) not in map(plainest, given)

        return (
            bool(now)
            and all(was_issued(evidence.recording, value) for value in was)
            and all(was_issued(evidence.replay, value) for value in now)
        )

    def _was_not_on_offer(self, value: Any) -> bool:
        evidence = self.evidence
        recorded = dict(evidence.recording.calls())
        tools = {recorded[at].tool for at, _ in self._sources(evidence.recording, value, self.step)}
        guessed = any(
            answer.source in ("library", "synthetic", "assumed")
            for at, call in evidence.replay.calls()
            if call.tool in tools and (answer := evidence.answers.get(at))
        )
        return guessed and not self._sources(evidence.replay, value)

    def _was_spoken(self, value: Any) -> bool:
        replay = self.evidence.replay
        spoken = [Message(role="user", content=said.content) for _, said in replay.messages()]
        return is_said(Conversation("", [*spoken], started_at=replay.started_at), value)

    def _is_disputed(self, field: str) -> bool:
        """Whether a check that the recording failed may have objected to this very argument."""
        return any(field in re.findall(r"\w+", text) for text in self._complaints())

    def _complaints(self) -> Iterator[str]:
        for check in self.evidence.failed_checks:
            if check.judges_arguments:
                yield key(check.model_dump(mode="json", exclude={"name", "description", "policy"}))
            elif check.built_in and check.deterministic:
                failures = self.evidence.case.all_failures
                yield from (failure.reason for failure in failures if failure.check == check.name)
            else:
                yield key(self.call.args)


def holds_values(case: Case) -> bool:
    """Not where someone has said what should happen, or what the caller wants."""
    return not (case.kind == "freeform" or case.end_state or (case.caller and case.caller.turns))


def wrong_values_at(evidence: Evidence, step: int | None) -> Objection | None:
    """For a write that the twin could not answer. What it was given is still the agent's doing."""
    made = next((call for at, call in evidence.replay.calls() if at == step), None)
    if made is None or not holds_values(evidence.case):
        return None
    recorded = (
        write for write in evidence.writes(evidence.recording) if write[1].tool == made.tool
    )
    found = [RecordedWrite(evidence, *write).objection(made) for write in recorded]
    return found[0] if found and all(each and each.outcome == "failed" for each in found) else None


def _are_alike(was: list[Any], now: list[Any]) -> bool:
    if Counter(map(plainest, was)) == Counter(map(plainest, now)):
        return True
    return len(was) == len(now) == 1 and _is_reworded(was[0], now[0])


def _is_reworded(was: Any, now: Any) -> bool:
    """As "12 Oak Street" and "12 Oak St, Leeds"."""
    if not (isinstance(was, str) and isinstance(now, str)) or _as_time(was) or " " not in was + now:
        return False
    fewer, more = sorted((tokens(was), tokens(now)), key=len)
    return bool(fewer) and all(
        any(a == b or (a.isalpha() and (a.startswith(b) or b.startswith(a))) for b in more)
        for a in fewer
    )


def _as_time(value: Any) -> datetime | None:
    if isinstance(value, str) and parse_date(value):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    return None
