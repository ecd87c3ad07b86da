"""Writes cases as a dataset that the gate runs as it is. No file that exists is overwritten."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tracetwin.config import Config, SourceConfig
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.dataset import CASES_FOLDER, DATASET_FILE
from tracetwin.replay.settings import CHILD_ADAPTERS
from tracetwin.replay.twin.samples import SampleCollector
from tracetwin.replay.twin.snapshot import read_snapshot
from tracetwin.services.cases.export import Exporter, NotExportableError, Surroundings
from tracetwin.services.cases.masks import Mask, Masks
from tracetwin.services.cases.samples import MaskedSamples
from tracetwin_evaluators import Suite, load_suite
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.tools.effects import as_written
from tracetwin_evaluators.values import leaves
from tracetwin_evaluators.verdict import Report
from tracetwin_evaluators.yaml_file import YamlFile
from tracetwin_evaluators.yaml_text import data_to_yaml, to_yaml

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
    refused: list[tuple[Case, str]] = field(default_factory=list)
    """Each case that was not written, with the reason."""
    warnings: list[str] = field(default_factory=list)


def surroundings_of(suite: Suite, source: SourceConfig | None) -> Surroundings:
    if source is None:
        return Surroundings(suite)
    tables = read_snapshot(source.twin.snapshot) if source.twin.snapshot else {}
    return Surroundings(suite, tables, source.cases.facts, source.twin)


def write_dataset(
    folder: Path,
    cases: Sequence[Case],
    suite: Suite,
    masks: Masks,
    origin: MonitoredAgent | None = None,
    reports: Mapping[str, Report] | None = None,
    traffic: SampleCollector | None = None,
) -> Written:
    """`origin` adds the daemon's agents and twin. `reports` has verdicts at hand, by case."""
    real = surroundings_of(suite, origin.source if origin else None)
    exporter = Exporter(masks, real)
    exporter.mask.learn(dict(real.tables))
    exporter.learn(cases)
    there, written = _write_surroundings(folder, exporter, real, origin), Written(folder)
    samples = MaskedSamples(traffic or SampleCollector({}), masks)
    for case in cases:
        path = case_path(folder, case.id)
        try:
            if is_new := not path.exists():
                data = exporter.file(case, there, (reports or {}).get(case.id))
                is_new = _create(path, data_to_yaml(samples.added_to(data, case)))
        except NotExportableError as error:
            written.refused.append((case, error.cause))
        else:
            written.files.append((case, path, is_new))
    return written


def _write_surroundings(
    folder: Path, exporter: Exporter, real: Surroundings, origin: MonitoredAgent | None
) -> Surroundings:
    """Returns what the folder then holds, which may be from an earlier export."""
    suite, suite_file, checks = real.suite, folder / _SUITE_FILE, exporter.checks()
    there = Surroundings(Suite([]), facts=exporter.mask.replace(dict(real.facts), learn=False))
    if real.tables:
        _create(folder / _SNAPSHOT_FILE, msgspec.json.encode(exporter.tables).decode())
        tables = read_snapshot(folder / _SNAPSHOT_FILE)
        there = replace(there, tables=tables, is_in_step=tables == exporter.tables)
    if checks and not suite_file.exists():
        examples = exporter.examples(suite.examples).as_written()
        texts = {f"examples.{code}.txt": text for code, text in examples.items()}
        for name, text in texts.items():
            _create(folder / name, text)
        content = {"include": [*texts], "tools": as_written(suite.tools), "checks": checks}
        _create(suite_file, to_yaml({key: value for key, value in content.items() if value}))
    _copy_modules([c.get("type") for c in checks], [file.parent for file in suite.files], folder)
    settings: dict[str, Any] = {"suite": _SUITE_FILE} if checks else {}
    if origin:
        settings |= _settings_of(*origin, folder, exporter.mask)
    _create(folder / DATASET_FILE, to_yaml(settings) + ("" if "agents" in settings else _NO_AGENTS))
    return replace(there, suite=load_suite(suite_file)) if checks else there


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


def _settings_of(config: Config, source: SourceConfig, folder: Path, mask: Mask) -> dict[str, Any]:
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
        if spec.adapter in CHILD_ADAPTERS:
            agent["folder"] = _relative(spec.folder, folder)
        if spec.interpreter:  # Its link is not followed, or it would leave its environment.
            beside = _relative(spec.interpreter.parent, folder)
            agent["interpreter"] = f"{beside}/{spec.interpreter.name}"
        if spec.prompt:
            agent["prompt"] = _relative(spec.prompt, folder)
        if spec.prompts:
            agent["prompts"] = {key: _relative(path, folder) for key, path in spec.prompts.items()}
    if source.prompt_files:
        settings["prompt_files"] = [_relative(path, folder) for path in source.prompt_files]
    if source.cases.facts:
        settings["facts"] = mask.replace(source.cases.facts, learn=False)
    if twin := mask.replace(own.get("twin") or {}, learn=False):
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
