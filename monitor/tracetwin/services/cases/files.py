"""Writes cases as a dataset that the gate runs as it is. No file that exists is overwritten."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tracetwin.config import Config, SourceConfig
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.replay.cases.case import Case, load_case
from tracetwin.replay.cases.dataset import CASES_FOLDER, DATASET_FILE
from tracetwin.replay.twin.snapshot import read_snapshot
from tracetwin.services.cases.export import pseudonymised, pseudonymised_examples
from tracetwin_evaluators import Suite, load_suite
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, OwnExamples
from tracetwin_evaluators.tools.effects import as_written
from tracetwin_evaluators.values import leaves
from tracetwin_evaluators.yaml_file import YamlFile
from tracetwin_evaluators.yaml_text import to_yaml

_SUITE_FILE = "suite.yaml"
_SNAPSHOT_FILE = "snapshot.json"
_SECRET_NAME = re.compile("key|token|secret|pass|credential", re.I)
_SECRET_IN_A_URL = re.compile(r"://\S*[@?]")
_NO_AGENTS = """\
# The gate needs an agent to replay the cases against. Pass --agent, or name one here:
# agents:
#   candidate: {python: "claims.agent:build", folder: ..}
"""


class MonitoredAgent(NamedTuple):
    """The monitored agent that a dataset's cases come from."""

    config: Config
    source: SourceConfig


@dataclass
class Written:
    folder: Path
    files: list[tuple[Case, Path, bool]] = field(default_factory=list)
    """Each case with its file, and whether that is new."""
    warnings: list[str] = field(default_factory=list)


def write_dataset(
    folder: Path,
    cases: Sequence[Case],
    suite: Suite,
    pseudonymiser: Pseudonymiser,
    origin: MonitoredAgent | None = None,
) -> Written:
    """`origin` adds the agents and the twin that the daemon would use."""
    snapshot = origin.source.twin.snapshot if origin else None
    tables = dict(read_snapshot(snapshot)) if snapshot else {}
    pseudonymiser.learn(tables)
    suite_file = folder / _SUITE_FILE
    files = pseudonymised([_without_copies(case) for case in cases], pseudonymiser)
    checks = pseudonymiser.replace([check.to_dict() for check in suite.checks], learn=False)
    tools = as_written(suite.tools)
    examples = pseudonymised_examples(suite.examples, pseudonymiser)
    if checks and not suite_file.exists():
        texts = {f"examples.{code}.txt": text for code, text in examples.as_written().items()}
        for name, text in texts.items():
            _create(folder / name, text)
        content = {"include": [*texts], "tools": tools, "checks": checks}
        _create(suite_file, to_yaml({key: value for key, value in content.items() if value}))
    _copy_modules([c.get("type") for c in checks], [file.parent for file in suite.files], folder)
    settings: dict[str, Any] = {"suite": _SUITE_FILE} if checks else {}
    if origin:
        settings |= _settings_of(*origin, folder, pseudonymiser)
    if tables:
        replaced = pseudonymiser.replace(tables, learn=False)
        _create(folder / _SNAPSHOT_FILE, msgspec.json.encode(replaced).decode())
    _create(folder / DATASET_FILE, to_yaml(settings) + ("" if "agents" in settings else _NO_AGENTS))

    written, exported = Written(folder), load_suite(suite_file) if checks else suite
    carried = _checks_to_carry(exported, suite, checks)
    in_file = exported.tools if checks else {}
    undeclared = {name: tool for name, tool in tools.items() if name not in in_file}
    is_taught = checks and exported.examples | examples == exported.examples
    untaught = NO_EXAMPLES if is_taught else examples
    for case, data in zip(cases, files, strict=True):
        path = case_path(folder, data["id"])
        own = {check["name"]: check for check in [*carried, *data.get("checks", [])]}
        extra = {"checks": [*own.values()], "tools": undeclared | data.get("tools", {})}
        extra["examples"] = (untaught | OwnExamples.parse(data.get("examples", {}))).as_written()
        is_new = _create(path, to_yaml(data | {key: v for key, v in extra.items() if v}))
        written.files.append((case, path, is_new))
        is_recording = is_new and case.kind != "freeform"
        if is_recording and (changed := _changed_verdicts(load_case(path), exported)):
            written.warnings.append(f"{path}: the verdict of {', '.join(changed)} has changed")
    return written


def _without_copies(case: Case) -> Case:
    """A recorded case's checks, tools and examples are the suite's, which the dataset has."""
    none = {"checks": [], "tools": {}, "examples": NO_EXAMPLES}
    return case if case.kind == "freeform" else case.model_copy(update=none)


def _checks_to_carry(exported: Suite, suite: Suite, checks: list[Any]) -> list[Any]:
    """The checks that new cases must carry, because the suite of an earlier export lacks them or
    names a person by another pseudonym."""
    earlier = {check.name: check.to_dict() for check in exported.checks}
    return [
        new
        for check, new in zip(suite.checks, checks, strict=True)
        if new["name"] not in earlier or new not in (check.to_dict(), earlier[new["name"]])
    ]


def case_path(folder: Path, case_id: str) -> Path:
    return folder / CASES_FOLDER / f"{case_id}.yaml"


def _create(path: Path, text: str) -> bool:
    if path.exists():
        return False
    # Renamed into place, because half a file would be kept as if it were the user's.
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    except OSError as error:
        raise InputError(f"can't be written: {error.strerror}", path) from None
    return True


def _changed_verdicts(case: Case, suite: Suite) -> list[str]:
    assert case.conversation is not None
    suite = suite.with_checks(case.checks).with_tools(case.tools).with_examples(case.examples)
    report = suite.run(case.conversation)
    judged = {check.name for check in suite.checks if check.deterministic}
    before = {failure.check for failure in case.failures} & judged
    return sorted(before ^ {verdict.check for verdict in report.failures})


def _settings_of(
    config: Config, source: SourceConfig, folder: Path, pseudonymiser: Pseudonymiser
) -> dict[str, Any]:
    # Taken from the file as written, where a secret is still the name of a variable.
    written = YamlFile.read(config.path).data
    own = written["sources"][[known.name for known in config.sources].index(source.name)]
    settings = {key: written[key] for key in ("replay", "model", "privacy") if written.get(key)}
    settings.get("replay", {}).pop("automatic", None)
    if config.replay.baseline not in source.agents:
        settings.get("replay", {}).pop("baseline", None)
    _withhold_secrets(settings.get("model", {}), "model")
    for name, spec in source.agents.items():
        agent = settings.setdefault("agents", {})[name] = dict(own["agents"][name])
        _withhold_secrets(agent, name)
        if spec.python or spec.langgraph or spec.openai_agents:
            agent["folder"] = _relative(spec.folder, folder)
        if spec.prompt:
            agent["prompt"] = _relative(spec.prompt, folder)
        if spec.prompts:
            agent["prompts"] = {key: _relative(path, folder) for key, path in spec.prompts.items()}
    if source.prompt_files:
        settings["prompt_files"] = [_relative(path, folder) for path in source.prompt_files]
    if source.cases.facts:
        settings["facts"] = pseudonymiser.replace(source.cases.facts, learn=False)
    if twin := pseudonymiser.replace(own.get("twin") or {}, learn=False):
        settings["twin"] = twin | ({"snapshot": _SNAPSHOT_FILE} if source.twin.snapshot else {})
        functions = [value for path, value in leaves(twin) if path.endswith(".python")]
        _copy_modules(functions, [config.path.parent], folder)
    return settings


def _withhold_secrets(settings: dict[str, Any], owner: str) -> None:
    """A dataset is committed, so a secret that the config spells out becomes a variable."""
    prefix = re.sub(r"[^A-Za-z0-9]", "_", owner)
    for holder, start in ((settings, f"{prefix}_"), (settings.get("env", {}), "")):
        for key, value in holder.items():
            is_secret = _SECRET_NAME.search(key) or _SECRET_IN_A_URL.search(str(value))
            if is_secret and isinstance(value, str) and "${" not in value:
                holder[key] = f"${{{(start + key).upper()}}}"


def _copy_modules(references: list[Any], homes: list[Path], folder: Path) -> None:
    """A `module:name` is looked for beside the file that names it, so the module goes along."""
    for module in {str(ref).partition(":")[0] for ref in references if ":" in str(ref)}:
        file = Path(*module.split(".")).with_suffix(".py")
        found = next((home / file for home in homes if (home / file).is_file()), None)
        if found and not (folder / file).exists():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(found, folder / file)


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
