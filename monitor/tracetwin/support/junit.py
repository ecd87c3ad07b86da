"""Writes JUnit XML, which CI systems show as test results."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from tracetwin_evaluators.errors import file_errors
from tracetwin_evaluators.verdict import Outcome, Report, Verdict

_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class JUnitCase(NamedTuple):
    group: str
    name: str
    outcome: Outcome
    message: str = ""
    output: str = ""
    """What a test that passed has to say."""


def cases_of(conversation_id: str, report: Report) -> list[JUnitCase]:
    """One test for each verdict. A check in shadow can't fail the build, so it shows as skipped."""
    return [_case(conversation_id, verdict) for verdict in report.verdicts]


def _case(conversation_id: str, verdict: Verdict) -> JUnitCase:
    message = verdict.reason if verdict.step is None else f"step {verdict.step}: {verdict.reason}"
    if verdict.shadow and verdict.outcome in ("fail", "error"):
        return JUnitCase(verdict.check, conversation_id, "skip", f"in shadow: {message}")
    return JUnitCase(verdict.check, conversation_id, verdict.outcome, message)


def write_junit(path: Path, cases: Iterable[JUnitCase]) -> None:
    """One test suite for each group."""
    groups: dict[str, list[JUnitCase]] = {}
    for case in cases:
        groups.setdefault(case.group, []).append(case)
    root = Element("testsuites", _totals(case for group in groups.values() for case in group))
    root.set("name", "tracetwin")
    for name, group in groups.items():
        suite = SubElement(root, "testsuite", _totals(group), name=_text(name))
        for case in group:
            test = SubElement(suite, "testcase", classname=_text(name), name=_text(case.name))
            if tag := _TAGS.get(case.outcome):
                SubElement(test, tag, message=_text(case.message)).text = _text(case.message)
            elif case.output:
                SubElement(test, "system-out").text = _text(case.output)
    indent(root)
    with file_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _totals(cases: Iterable[JUnitCase]) -> dict[str, str]:
    counts = Counter(case.outcome for case in cases)
    return {
        "tests": str(counts.total()),
        "failures": str(counts["fail"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skip"]),
    }


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
