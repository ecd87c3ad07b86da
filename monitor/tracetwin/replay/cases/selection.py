"""Chooses the few conversations that stand for many, one conversation at a time."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Generic, Protocol, TypeVar

from tracetwin.replay.cases.settings import CaseSettings
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.verdict import Report

CaseGroup = tuple[str, str]
"""A check, and the signature of one kind of its failures."""
GUARDS: CaseGroup = ("", "")
_REFRESH = timedelta(days=1)


class Kept(Protocol):
    check: str
    signature: str
    release: str | None
    route: str
    ended_at: datetime


K = TypeVar("K", bound=Kept)


@dataclass
class Vacancy(Generic[K]):
    group: CaseGroup
    replaces: K | None = None


def groups_of(
    conversation: Conversation, report: Report, wrong: Collection[str] = ()
) -> list[CaseGroup]:
    """The groups that a conversation could stand for. `wrong` are checks that misjudged it."""
    if failures := report.failures:
        return [(v.check, v.signature) for v in failures if v.check not in wrong]
    outcomes = {verdict.outcome for verdict in report.verdicts}
    # A suite may hold only checks that apply to few calls, and a fix must still serve the rest.
    is_served = "pass" in outcomes or any(call.succeeded for _, call in conversation.calls())
    sound = conversation.complete and is_served and outcomes <= {"pass", "skip"}
    return [GUARDS] if sound and conversation.user_turns else []


def route_of(conversation: Conversation) -> str:
    tools = sorted({call.tool for _, call in conversation.calls()})
    return hashlib.blake2b("\0".join(tools).encode(), digest_size=4).hexdigest()


class Selection(Generic[K]):
    """The cases that are held. Its choices depend only on the order of the conversations."""

    def __init__(self, settings: CaseSettings, held: Iterable[K] = (), past: Iterable[K] = ()):
        self._settings = settings
        self._held: defaultdict[str, list[K]] = defaultdict(list)
        self._releases = {(case.check, case.signature, case.release) for case in past}
        for case in held:
            self.add(case)

    def held(self) -> list[K]:
        return [case for cases in self._held.values() for case in cases]

    def add(self, case: K) -> None:
        self._held[case.check].append(case)
        self._releases.add((case.check, case.signature, case.release))

    def remove(self, case: K) -> None:
        self._held[case.check] = [held for held in self._held[case.check] if held is not case]

    def place(
        self,
        conversation: Conversation,
        report: Report,
        ended_at: datetime,
        wrong: Collection[str] = (),
    ) -> Vacancy[K] | None:
        """The group that has use for a conversation, trying first the one with fewest cases."""
        groups = sorted(groups_of(conversation, report, wrong), key=lambda g: len(self._members(g)))
        for group in groups:
            if self._has_room(group):
                return Vacancy(group)
        for group in groups:
            if outdone := self._outdone(group, conversation, ended_at):
                return Vacancy(group, outdone)
        return None

    def _members(self, group: CaseGroup) -> list[K]:
        return [case for case in self._held[group[0]] if case.signature == group[1]]

    def _has_room(self, group: CaseGroup) -> bool:
        limits, held = self._settings, len(self._members(group))
        if group == GUARDS:
            return held < limits.guards
        return held < limits.per_group and len(self._held[group[0]]) < limits.per_check

    def _outdone(
        self, group: CaseGroup, conversation: Conversation, ended_at: datetime
    ) -> K | None:
        """The case that says less than this conversation would."""
        members = self._members(group)
        if not members:
            # A new kind of failure takes a place from a kind that has several, or an old one.
            siblings = self._held[group[0]]
            stale = [case for case in siblings if ended_at - case.ended_at >= _REFRESH]
            return _oldest(_repeats(siblings, "signature") or stale)
        is_new_release = (*group, conversation.release) not in self._releases
        if is_new_release or ended_at - max(case.ended_at for case in members) >= _REFRESH:
            return _oldest(members)
        alike = _repeats(members, "route")
        if alike and route_of(conversation) not in {case.route for case in members}:
            return _oldest(alike)
        return None


def _repeats(cases: list[K], attribute: str) -> list[K]:
    counts = Counter(getattr(case, attribute) for case in cases)
    return [case for case in cases if counts[getattr(case, attribute)] > 1]


def _oldest(cases: list[K]) -> K | None:
    return min(cases, key=lambda case: case.ended_at, default=None)
