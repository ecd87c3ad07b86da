"""Cases as they leave: masked, with no link back to their traces, and checked to be the same."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import msgspec
from pydantic import ValidationError

from tracetwin.replay.cases.case import Case, case_data, case_from_conversation
from tracetwin.replay.runs.judging.evidence import suite_for
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin.replay.twin.snapshot import Tables
from tracetwin.services.cases.masks import Mask, Masks, SecretsOnly
from tracetwin.services.cases.related import Related
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, OwnExamples
from tracetwin_evaluators.registry import parse_check
from tracetwin_evaluators.tools.effects import as_written
from tracetwin_evaluators.verdict import Report

_ATTEMPTS = 32
"""A made-up birth date may cross a rule's limit of age as often as not."""

T = TypeVar("T")


class NotExportableError(InputError):
    """Its cause names a check, or a kind of value and its place, and never the value."""


class VerdictsChangedError(NotExportableError):
    pass


@dataclass
class Surroundings:
    """What a case is run with besides its own file."""

    suite: Suite
    tables: Tables = field(default_factory=dict)
    facts: Mapping[str, str] = field(default_factory=dict)
    twin: TwinSettings = field(default_factory=TwinSettings)
    is_in_step: bool = False
    """Its tables are the real ones, whole, under this export's pseudonyms."""

    @cached_property
    def related(self) -> Related:
        return Related(self.tables)


class Exporter:
    """Turns cases that ran in the `real` surroundings into the data of their files."""

    def __init__(self, masks: Masks, real: Surroundings) -> None:
        self._masks, self._real = masks, real
        self.mask = masks.new()
        self._checks: dict[Mask, list[dict[str, Any]]] = {}

    def learn(self, cases: Iterable[Case]) -> None:
        """What any of them reveals is replaced in all."""
        self.mask.learn([_evidence(_plain(case)) for case in cases])

    def checks(self, mask: Mask | None = None) -> list[dict[str, Any]]:
        mask = mask or self.mask
        if mask not in self._checks:
            self._checks[mask] = masked_checks(self._real.suite, mask)
        return self._checks[mask]

    def examples(self, examples: OwnExamples, mask: Mask | None = None) -> OwnExamples:
        """A sentence that was taken from a call must still be that call's sentence."""
        return examples.rewritten(lambda text: (mask or self.mask).replace(text, learn=False))

    def alone(self, case: Case) -> dict[str, Any]:
        """For one case that will be run in the real surroundings, or in none."""
        self._learn_about(case, self.mask)
        return self.file(case, self._real)

    def file(self, case: Case, there: Surroundings, report: Report | None = None) -> dict[str, Any]:
        """For a case that was learned and will be run `there`. Raises `NotExportableError`.

        `report` has its verdicts, if they are at hand.
        """
        if case.conversation and not report:
            report = suite_for(case, self._real.suite).run(case.conversation)

        def attempt(number: int) -> dict[str, Any]:
            mask = self._masks.new(number) if number else self.mask
            if number:
                self._learn_about(case, mask)
            return self._verified(case, self._masked(case, mask, there), mask, there, report)

        return until_verdicts_hold(attempt, self._masks)

    def _learn_about(self, case: Case, mask: Mask) -> None:
        plain = _plain(case)
        mask.learn([_evidence(plain), self._real.related.to(plain)])

    def _masked(self, case: Case, mask: Mask, there: Surroundings) -> dict[str, Any]:
        if isinstance(mask, SecretsOnly):
            case = self._redacted(case, mask)
        plain = _plain(case)
        extras = self._extras(plain, mask, there)
        data: dict[str, Any] = mask.replace(plain, learn=False)
        data["id"] = case.id
        if case.conversation:
            data["conversation"]["id"] = case.id
        for failure, written in zip(case.failures, data.get("failures", ()), strict=True):
            written["check"] = failure.check
        for table, records in extras.pop("state").items():
            own = data.setdefault("state", {})
            own[table] = records | own[table] if isinstance(own.get(table), dict) else records
        if (facts := extras.pop("facts")) and "caller" in data:
            data["caller"]["facts"] = facts | data["caller"].get("facts", {})
        extras = {key: [*data.get(key, ()), *items] for key, items in extras.items()}
        extras |= self._what_the_suite_lacks(case, data, mask, there.suite)
        conversation = {"conversation": data.pop("conversation")} if case.conversation else {}
        return data | {key: value for key, value in extras.items() if value} | conversation

    def _redacted(self, case: Case, mask: SecretsOnly) -> Case:
        """Its profile and reasons quote the conversation, so they are made anew."""
        if (
            not case.conversation
            or (new := mask.conversation(case.conversation)) == case.conversation
        ):
            return case
        made = case_from_conversation(new, self._real.suite.run(new))
        changed = {"conversation": new, "caller": made.caller, "failures": made.failures}
        return case.model_copy(update=changed)

    def _extras(self, plain: Any, mask: Mask, there: Surroundings) -> dict[str, Any]:
        """Of the surroundings, what the case needs and would not find under its pseudonyms."""
        real = self._real
        related = {} if there.is_in_step and mask is self.mask else real.related.to(plain)
        state = {
            table: changed
            for table, records in mask.replace(related, learn=False).items()
            if (changed := _differing(records, there.tables.get(table, {})))
        }
        facts = mask.replace(dict(real.facts), learn=False) if real.facts else {}
        extras: dict[str, Any] = {"state": state, "facts": _differing(facts, there.facts)}
        for key in ("mocks", "faults") if mask is not self.mask or there is real else ():
            written = [
                each.model_dump(mode="json", exclude_defaults=True)
                for each in getattr(real.twin, key)
                if not getattr(each, "python", None)
            ]
            new = mask.replace(written, learn=False) if written else []
            extras[key] = [each for each in new if each not in written]
        return extras

    @cached_property
    def tables(self) -> dict[str, Any]:
        """The whole snapshot, which must have been learned."""
        tables: dict[str, Any] = self.mask.replace(dict(self._real.tables), learn=False)
        if left := self.mask.leftover(tables):
            raise NotExportableError(f"{left.what} would be left in the snapshot")
        return tables

    def _what_the_suite_lacks(
        self, case: Case, data: dict[str, Any], mask: Mask, suite: Suite
    ) -> dict[str, Any]:
        """An earlier export's may lack a check, or name a person by another pseudonym."""
        real = self._real.suite
        earlier = {check.name: check.to_dict() for check in suite.checks}
        checks = {
            new["name"]: new
            for check, new in zip(real.checks, self.checks(mask), strict=True)
            if check.name not in earlier
            or new not in (check.to_dict(), earlier[check.name])
            or (suite is real and any(check.name == failure.check for failure in case.failures))
        }
        tools = {name: tool for name, tool in real.tools.items() if name not in suite.tools}
        examples = self.examples(real.examples, mask)
        is_taught = suite is not real and suite.examples | examples == suite.examples
        own = self.examples(case.examples, mask) if case.kind == "freeform" else NO_EXAMPLES
        return {
            "checks": [*(checks | {c["name"]: c for c in data.get("checks", ())}).values()],
            "tools": as_written(real.tools if suite is real else tools) | data.get("tools", {}),
            "examples": (own if is_taught else examples | own).as_written(),
        }

    def _verified(
        self,
        case: Case,
        data: dict[str, Any],
        mask: Mask,
        there: Surroundings,
        report: Report | None,
    ) -> dict[str, Any]:
        unchecked = ("checks", "examples")
        refuse_leftovers(mask, {key: value for key, value in data.items() if key not in unchecked})
        try:
            new = Case.model_validate(data | {"checks": []})
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"][:1]))
            raise NotExportableError(f"its {place or 'file'} would not be valid") from None
        if report and new.conversation:
            carried = [self._parsed(check) for check in data.get("checks", ())]
            suite = suite_for(new.model_copy(update={"checks": carried}), there.suite)
            same = self._as_real(there.suite)
            refuse_other_verdicts(report, suite.run(new.conversation), among=same)
        return data

    def _parsed(self, written: dict[str, Any]) -> Any:
        """A check of the user's own can't be found by its name alone, so it is copied."""
        for check in self._real.suite.checks:
            if check.name == written["name"]:
                return type(check).model_validate(written)
        return parse_check(written)

    def _as_real(self, suite: Suite) -> set[str]:
        """The checks by which a case is verified: not those that the user has since edited."""
        there = {check.name: check.to_dict() for check in suite.checks}
        return {
            check.name
            for check, masked in zip(self._real.suite.checks, self.checks(), strict=True)
            if check.deterministic
            and (there.get(check.name, masked) == masked or masked != check.to_dict())
        }


def until_verdicts_hold(attempt: Callable[[int], T], masks: Masks) -> T:
    """A pseudonym may change a verdict by chance, so each attempt has others."""
    last = _ATTEMPTS - 1 if masks.pseudonyms else 0
    for number in range(last):
        with suppress(VerdictsChangedError):
            return attempt(number)
    return attempt(last)


def verified_conversation(
    conversation: Conversation, before: Report, suite: Suite, masks: Masks
) -> tuple[Conversation, Report]:
    """Masked, with its report, whose verdicts are the same. Raises `NotExportableError`."""

    def attempt(number: int) -> tuple[Conversation, Report]:
        mask = masks.new(number)
        masked = mask.conversation(conversation)
        refuse_leftovers(mask, {"conversation": msgspec.to_builtins(masked)})
        own = [
            type(old).model_validate(new)
            for old, new in zip(suite.checks, masked_checks(suite, mask), strict=True)
            if new != old.to_dict()
        ]
        after = (suite.with_checks(own) if own else suite).run(masked)
        refuse_other_verdicts(before, after, {c.name for c in suite.checks if c.deterministic})
        return masked, after

    return until_verdicts_hold(attempt, masks)


def masked_checks(suite: Suite, mask: Mask) -> list[dict[str, Any]]:
    """They change only where they name a caller."""
    checks = [check.to_dict() for check in suite.checks]
    new = checks if isinstance(mask, SecretsOnly) else mask.replace(checks, learn=False)
    return [
        changed | {key: check[key] for key in ("name", "type")}
        for check, changed in zip(checks, new, strict=True)
    ]


def refuse_leftovers(mask: Mask, data: Any) -> None:
    if left := mask.leftover(data):
        # A key may itself be personal, so the place ends at a step's number.
        at = left.at[:3] if left.at[:2] == ("conversation", "steps") else left.at[:1]
        place = f"step {at[2]}" if len(at) == 3 else f"its {at[-1]}" if at else "it"
        raise NotExportableError(f"{left.what} would be left in {place}")


def refuse_other_verdicts(before: Report, after: Report, among: set[str]) -> None:
    old, new = (
        {(v.check, v.outcome, v.step) for v in report.verdicts if v.check in among}
        for report in (before, after)
    )
    if changed := sorted({check for check, _, _ in old ^ new}):
        raise VerdictsChangedError(f"the verdict of {', '.join(changed)} would change")


def unlinked(conversation: Conversation, name: str) -> Conversation:
    """Without the ids and links that lead back to the real trace."""
    replace = msgspec.structs.replace
    steps = [
        replace(step, span_id=None, call_id=None)
        if isinstance(step, ToolCall)
        else replace(step, span_id=None)
        for step in conversation.steps
    ]
    return replace(conversation, id=name, steps=steps, session_id=None, trace_ids=[], url=None)


def _plain(case: Case) -> dict[str, Any]:
    """A recorded case's checks, tools and examples are the suite's, and are added afterwards."""
    changes: dict[str, Any] = {"examples": NO_EXAMPLES}
    if case.kind != "freeform":
        changes |= {"checks": [], "tools": {}}
    if case.conversation:
        changes["conversation"] = unlinked(case.conversation, "")
    return case_data(case.model_copy(update=changes))


def _evidence(plain: dict[str, Any]) -> dict[str, Any]:
    """Reasons quote the suite too, and the date in a rule on age is nobody's birth date."""
    return {key: value for key, value in plain.items() if key != "failures"}


def _differing(new: Mapping[Any, Any], old: Mapping[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in new.items() if old.get(key) != value}
