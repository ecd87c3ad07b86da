"""The diagnosis of a gate's run, and its report."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import indent

from msgspec import Struct
from msgspec.structs import replace

from tracetwin.diagnosis.explaining import Diagnosis, Symptom, diagnose
from tracetwin.diagnosis.files import PromptFiles
from tracetwin.diagnosis.fixing import Trial, propose
from tracetwin.replay.agents.chat import read_prompt
from tracetwin.replay.cases.case import Case
from tracetwin.replay.runs.proof import checks_of
from tracetwin.replay.runs.results import CaseResult
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.runs.summary import code
from tracetwin.support.terminal import printable
from tracetwin_evaluators.conversation import Prompt, Setup
from tracetwin_evaluators.verdict import Verdict

_MOST_GROUPS = 20
_CASES_NAMED = 3


class Group(Struct):
    check: str
    signature: str
    cases: list[str]
    diagnosis: Diagnosis


def diagnose_run(
    cases: Sequence[Case], results: Sequence[CaseResult], setup: RunSetup, ask_model: bool
) -> list[Group]:
    """The largest groups first."""
    files = PromptFiles(_prompt_files(setup), Path.cwd())
    ran = list(zip(cases, results, strict=True))
    alike = defaultdict(list)
    for case, result in ran:
        guarded = {failure.check for failure in case.failures}
        for verdict in (
            result.worst_attempt.report.verdicts if result.worst_attempt.outcome == "failed" else ()
        ):
            if verdict.outcome == "fail" and (not verdict.shadow or verdict.check in guarded):
                alike[verdict.check, verdict.signature].append((case, result, verdict))
    passing = [case for case, result in ran if result.green]
    groups = []
    largest = sorted(alike.items(), key=lambda entry: -len(entry[1]))[:_MOST_GROUPS]
    for (check, signature), members in largest:
        # A case that was made for this failure has the prompt under which it happened.
        members.sort(key=lambda member: all(f.check != check for f in member[0].failures))
        symptom = _symptom(*members[0], cases, setup, files)
        diagnosis, failing = diagnose(symptom, files), [case for case, _, _ in members]
        if ask_model:
            guards = [case for case in passing if check not in checks_of(case)]
            diagnosis.proposed = propose(symptom, files, Trial(setup, failing, guards))
        groups.append(Group(check, signature, [case.id for case in failing], diagnosis))
    return groups


def _prompt_files(setup: RunSetup) -> list[Path]:
    own = [setup.agent.prompt, *setup.agent.prompts.values()] if setup.agent else []
    return [*filter(None, own), *setup.prompt_files]


def _symptom(
    case: Case,
    result: CaseResult,
    verdict: Verdict,
    cases: Sequence[Case],
    setup: RunSetup,
    files: PromptFiles,
) -> Symptom:
    checks = {check.name: check for check in (*case.checks, *setup.suite.checks)}
    recorded = case.conversation.setup if case.conversation else Setup()
    prompts = [replace(prompt, text=files.current(prompt.text)) for prompt in recorded.prompts]
    if agent := setup.agent:
        given = {name: read_prompt(path) for name, path in agent.prompts.items()}
        prompts = [replace(p, text=given.get(p.agent or "", p.text)) for p in prompts]
        if agent.prompt:
            prompts[:1] = [Prompt(read_prompt(agent.prompt), prompts[0].agent if prompts else None)]
    conversation = replace(
        result.worst_attempt.conversation, setup=replace(recorded, prompts=prompts)
    )
    check = checks.get(verdict.check)
    held = (
        recording.setup
        for each in (case, *cases)
        if (recording := each.conversation) and check and check.deterministic
        if check.run(recording).outcome == "pass"
    )
    others = [each.conversation.setup for each in cases if each.conversation]
    return Symptom(check, verdict, conversation, next(held, None), others=others)


def as_text(groups: Sequence[Group]) -> str:
    lines = []
    for group in groups:
        lines += ["", _title(group)]
        for label, line, block in _parts(group):
            lines.append(f"  {label:<8}{' '.join(line.split())}")
            lines += [indent(block.rstrip("\n"), " " * 10)] if block else []
    return printable("".join(f"{line}\n" for line in lines))


def as_markdown(groups: Sequence[Group]) -> str:
    lines = []
    for group in groups:
        lines += ["", f"### {code(_title(group))}"]
        for label, line, block in _parts(group):
            lines += ["", f"**{label}** {code(line, len(line))}"]
            if block:
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block))])
                kind = "text" if label == "Where" else "diff"
                lines += ["", fence + kind, printable(block.rstrip("\n")), fence]
    return "".join(f"{line}\n" for line in lines)


def _title(group: Group) -> str:
    signature = "" if group.signature == group.check else f": {group.signature}"
    return f"{group.check}{signature}"


def _parts(group: Group) -> Iterator[tuple[str, str, str]]:
    """A label, a line, and what is quoted under it."""
    diagnosis = group.diagnosis
    yield "Why", diagnosis.why, ""
    if where := diagnosis.where:
        yield "Where", f"{where} ({where.change})" if where.change else str(where), where.text
    if fix := diagnosis.restoring:
        yield "Fix", fix.note, fix.diff
    if fix := diagnosis.proposed:
        yield "Model", f"{fix.status.capitalize()}. {fix.note}", fix.diff
    more = len(group.cases) - _CASES_NAMED
    named = ", ".join(group.cases[:_CASES_NAMED])
    yield "Guard", f"{named} and {more} more" if more > 0 else named, ""
