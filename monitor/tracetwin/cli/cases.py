"""tracetwin cases: make, inspect, export and retire replay cases."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table

from tracetwin.cli import options
from tracetwin.cli.inputs import Inputs, privacy_settings
from tracetwin.config import Config, load_config
from tracetwin.privacy.conversation_ids import is_personal
from tracetwin.replay.cases.case import Case, case_data, load_case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.cases.settings import CaseSettings
from tracetwin.replay.cases.staleness import read_tools, stale_against
from tracetwin.services.cases import finetuning
from tracetwin.services.cases.build import export_dataset, exported_data, make_dataset
from tracetwin.services.cases.files import MonitoredAgent, Written
from tracetwin.store import audit
from tracetwin.store.cases import (
    case_row,
    current_tools,
    list_cases,
    load_cases,
    restore_case,
    retire_case,
    reviewed_history,
)
from tracetwin.store.database import Database
from tracetwin.support.terminal import EXIT_FAILED, console, print_json, printable, warn
from tracetwin_evaluators.conversation import ToolSchema
from tracetwin_evaluators.errors import InputError, file_errors
from tracetwin_evaluators.yaml_text import data_to_yaml

cases = typer.Typer(no_args_is_help=True)

_Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder of the dataset.")]
_OnlySource = Annotated[str | None, typer.Option("--source", help="Only those of this source.")]
_OnlyCheck = Annotated[str | None, typer.Option("--check", help="Only those kept for this check.")]
_Refine = Annotated[
    bool, typer.Option("--refine/--no-refine", help="Use the config's model on the profiles.")
]
_Pseudonyms = Annotated[
    bool,
    typer.Option(
        "--pseudonyms/--no-pseudonyms",
        help="Without them, for a private repository, only secrets are hidden.",
    ),
]


@cases.command("list")
def list_(
    dataset: Annotated[
        Path | None, typer.Argument(help="A dataset or case file. Left out, the daemon's cases.")
    ] = None,
    source: _OnlySource = None,
    check: _OnlyCheck = None,
    retired: Annotated[bool, typer.Option("--retired", help="List retired cases too.")] = False,
    tools: Annotated[
        Path | None, typer.Option(help="Today's tool schemas as JSON, to find stale cases by.")
    ] = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    """List cases, and mark those that a change to a tool has made stale."""
    schemas = read_tools(tools) if tools else []
    if dataset:
        lines = [_line(case.id, case, schemas) for case in load_dataset(dataset).cases]
        lines = [
            x for x in lines if source in (None, x["source"]) and check in (None, *x["checks"])
        ]
    else:
        with _store(config, source)[1].read() as session:
            rows = list_cases(session, source, check, retired=retired)
            offered = {s: schemas or current_tools(session, s) for s in {r.source for r in rows}}
            lines = [
                _line(row.id, case, offered[row.source], row.retired_reason)
                for row, case in load_cases(session, rows)
            ]
    if as_json:
        for line in lines:
            print_json(line)
    elif lines:
        _print_table(lines)
    else:
        print("No cases.")


@cases.command()
def show(
    case: Annotated[str, typer.Argument(help="The number of a stored case, or a case file.")],
    pseudonyms: _Pseudonyms = True,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    """Print a case as its file would be. A stored one is pseudonymised first."""
    if case.isdecimal():
        settings, database = _store(config)
        data = exported_data(database, settings, int(case), pseudonyms)
        _record_exports(database, [f"case {int(case)}"])
    else:
        data = case_data(load_case(case))
    if as_json:
        print_json(data)
    else:
        print(data_to_yaml(data), end="")


@cases.command()
def make(
    files: options.Files = None,
    suite: options.SuitePath = None,
    out: _Folder = Path("dataset"),
    per_group: Annotated[
        int | None, typer.Option(min=0, help="The most cases of one kind of failure: 5 if unset.")
    ] = None,
    guards: Annotated[
        int | None, typer.Option(min=0, help="The most passing conversations: 10 if unset.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Lift every cap.")] = False,
    source: options.SourceName = None,
    since: options.Since = None,
    refine: _Refine = True,
    pseudonyms: _Pseudonyms = True,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    """Make a pseudonymised dataset from files or a source, with no daemon."""
    inputs = Inputs(files, source, config, since)
    limits = inputs.source.cases if inputs.source else CaseSettings()
    caps = {"per_group": per_group, "guards": guards}
    if per_group:
        caps["per_check"] = max(per_group, limits.per_check)
    limits = limits.model_copy(update={k: cap for k, cap in caps.items() if cap is not None})
    origin = (
        MonitoredAgent(inputs.config, inputs.source) if inputs.config and inputs.source else None
    )
    checks = inputs.suite(suite)
    conversations = inputs.redacted()
    chosen = None if everything else limits
    privacy = privacy_settings(config)
    written = make_dataset(out, conversations, checks, chosen, origin, refine, privacy, pseudonyms)
    _report(written, as_json)
    inputs.finish()
    exit_if_refused([(_name_of(case), why) for case, why in written.refused])


@cases.command()
def export(
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[CASE]...", help="Left out, all in use.")
    ] = None,
    out: _Folder = Path("dataset"),
    source: _OnlySource = None,
    check: _OnlyCheck = None,
    refine: _Refine = True,
    pseudonyms: _Pseudonyms = True,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    as_json: options.AsJson = False,
) -> None:
    """Write the daemon's cases as a pseudonymised dataset, or one for each source."""
    settings, database = _store(config, source)
    with database.read() as session:
        rows = [case_row(session, number) for number in dict.fromkeys(numbers or ())]
        rows = rows or list_cases(session, source, check)
    if not rows:
        raise InputError("there are no cases to export; `tracetwin cases list` shows them")
    names = dict.fromkeys(row.source for row in rows)
    refused = []
    for name in names:
        own = [row for row in rows if row.source == name]
        folder = out / name if len(names) > 1 else out
        origin = MonitoredAgent(settings, settings.source(name))
        written, stored = export_dataset(folder, database, own, origin, refine, pseudonyms)
        new = (f"case {stored[case.id]}" for case, _, is_new in written.files if is_new)
        _record_exports(database, new)
        _report(written, as_json)
        refused += [(f"case {stored[case.id]}", why) for case, why in written.refused]
    exit_if_refused(refused)


@cases.command()
def finetune(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE...", help="Left out, the daemon's conversations."),
    ] = None,
    suite: options.SuitePath = None,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file. Left out, standard output.")
    ] = None,
    failures: Annotated[
        bool, typer.Option("--failures", help="Add failing ones, weighted 0 from the failure on.")
    ] = False,
    source: _OnlySource = None,
    pseudonyms: _Pseudonyms = True,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Write judged conversations as pseudonymised JSON Lines for fine-tuning."""
    inputs = Inputs(files, source, config, None) if files else None
    if inputs:
        checks = inputs.suite(suite)
        judged = ((found, checks.run(found)) for found in inputs.redacted())
        examples = finetuning.Examples(failures, privacy_settings(config), pseudonyms)
        lines: Iterable[bytes] = examples.lines(judged, checks)
    else:
        settings, database = _store(config, source)
        sources = [settings.source(source)] if source else settings.sources
        _record_exports(database, (f"source {each.name}" for each in sources))
        examples = finetuning.Examples(failures, settings.privacy, pseudonyms)
        lines = chain.from_iterable(
            examples.lines(reviewed_history(database, each.name), each.suite) for each in sources
        )
    with file_errors(out), out.open("xb") if out else nullcontext(sys.stdout.buffer) as file:
        file.writelines(lines)
    warn(examples.summary())
    if inputs:
        inputs.finish()
    exit_if_refused(examples.refused)


@cases.command()
def retire(
    numbers: Annotated[list[int], typer.Argument(metavar="CASE...")],
    reason: Annotated[str, typer.Option(help="Why, for whoever looks later.")] = "no longer wanted",
    undo: Annotated[bool, typer.Option("--undo", help="Put them back in use.")] = False,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
) -> None:
    """Take stored cases out of lists, exports and automatic replays."""
    database = _store(config)[1]
    with database.write() as session:
        for number in numbers:
            if undo:
                restore_case(session, number)
            else:
                retire_case(session, number, reason, database.now(session))
    print(f"{'Restored' if undo else 'Retired'} {', '.join(map(str, numbers))}.")


def _store(path: Path, source: str | None = None) -> tuple[Config, Database]:
    config = load_config(path)
    if source:
        config.source(source)
    return config, Database(config.database)


def exit_if_refused(refused: list[tuple[str, str]]) -> None:
    for name, why in refused:
        warn(printable(f"not written: {name}: {why}"))
    if refused:
        warn(
            f"{len(refused)} could not be exported. If a check relies on a name of your business, "
            "add it to privacy.keep_names. For a private repository, there is --no-pseudonyms."
        )
        raise typer.Exit(EXIT_FAILED)


def _record_exports(database: Database, targets: Iterable[str]) -> None:
    with database.write() as session:
        for target in targets:
            audit.record(session, audit.command_user(), "export", target, database.now(session))


def _name_of(case: Case) -> str:
    """Its id, and that of its conversation unless that would give the caller away."""
    call = case.conversation
    return f"{case.id} ({call.id})" if call and not is_personal(call.id, call) else case.id


def _line(
    id: object, case: Case, tools: list[ToolSchema], retired: str | None = None
) -> dict[str, Any]:
    line = {"id": id, "kind": case.kind, "source": case.source}
    checks = [failure.check for failure in case.failures]
    return line | {"checks": checks, "stale": stale_against(case, tools), "retired": retired}


def _print_table(lines: list[dict[str, Any]]) -> None:
    table = Table(box=None, pad_edge=False)
    for title in ("Case", "Kind", "Source", "Fails", "Note"):
        table.add_column(title, overflow="fold")
    for line in lines:
        notes = [f"stale: {reason}" for reason in line["stale"]]
        notes += [f"retired: {line['retired']}"] if line["retired"] else []
        cells = (line["id"], line["kind"], line["source"] or "", ", ".join(line["checks"]))
        table.add_row(*map(printable, (*cells, "; ".join(notes))))
    console().print(table)


def _report(written: Written, as_json: bool) -> None:
    for warning in written.warnings:
        warn(f"warning: {warning}")
    if as_json:
        for case, path, is_new in written.files:
            checks = [failure.check for failure in case.failures]
            line = {"id": path.stem, "kind": case.kind, "checks": checks, "path": str(path)}
            print_json(line | {"new": is_new})
        return
    kinds = [case.kind for case, _, _ in written.files]
    kept = sum(not is_new for _, _, is_new in written.files)
    print(
        f"{written.folder}: {kinds.count('failing')} failing, {kinds.count('guard')} guards"
        + (f" ({kept} were there already, and are unchanged)" if kept else "")
    )
    if kinds:
        print(f"Run them with: tracetwin gate {written.folder}")
