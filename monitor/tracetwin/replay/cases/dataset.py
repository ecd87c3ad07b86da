"""A dataset: cases, and what it takes to run them."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from tracetwin.models.settings import ModelSettings
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.replay.cases.case import Case, read_case
from tracetwin.replay.cases.quick_yaml import read_yaml
from tracetwin.replay.cases.settings import Facts
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin.support.variables import read_with_variables
from tracetwin_evaluators import Suite, load_suite
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import ExistingPath, Options, RelativePath
from tracetwin_evaluators.yaml_file import YamlFile

DATASET_FILE = "dataset.yaml"
CASES_FOLDER = "cases"
_SUFFIXES = (".yaml", ".yml")


class DatasetSettings(Options):
    """What dataset.yaml holds."""

    cases: list[RelativePath] = Field(default=[Path(CASES_FOLDER)], validate_default=True)
    """Case files, and folders of them."""
    suite: RelativePath | None = None
    agents: dict[str, AgentSpec] = Field(default_factory=dict)
    facts: Facts = Field(default_factory=dict)
    """What callers answer when their own case doesn't say."""
    twin: TwinSettings = Field(default_factory=TwinSettings)
    library: list[RelativePath] = Field(default_factory=list)
    """Files of other conversations, from which the twin learns."""
    prompt_files: list[ExistingPath] = Field(default_factory=list)
    """Files and folders that hold the prompts and tool definitions, for a diagnosis to name."""
    replay: ReplaySettings = Field(default_factory=ReplaySettings)
    model: ModelSettings | None = None
    privacy: PrivacySettings = Field(default_factory=PrivacySettings)


@dataclass(frozen=True)
class Dataset:
    path: Path
    """Its dataset.yaml, or the folder or case file that was loaded without one."""
    cases: list[Case]
    suite: Suite
    settings: DatasetSettings
    is_part: bool = False
    """Its `cases` are only those that were named."""

    def whole(self) -> "Dataset":
        """With all its cases, which the twin learns from whichever of them are run."""
        return load_dataset(self.path) if self.is_part else self


def load_dataset(path: Path | str) -> Dataset:
    """Reads a dataset.yaml or its folder; or cases, with the dataset that they belong to."""
    path = Path(path)
    if (path / DATASET_FILE).is_file():
        path /= DATASET_FILE
    file = None if path.is_dir() else read_yaml(path)
    owner = None
    if file and _is_dataset(file):
        settings = _settings(path)
        places = settings.cases
    else:
        places = [path]
        above = (folder / DATASET_FILE for folder in path.absolute().parents)
        owner = next((found for found in above if found.is_file()), None)
        settings = _settings(owner) if owner else DatasetSettings()
        if not any(path.resolve().is_relative_to(place.resolve()) for place in settings.cases):
            settings, owner = DatasetSettings(), None
        path = owner or path
    suite = load_suite(settings.suite) if settings.suite else Suite([])
    try:
        suite = suite.with_tools(settings.twin.declarations(suite.tools))
    except ValueError as error:
        raise YamlFile.read(path).error(("twin",), f"twin: {error}") from None
    return Dataset(path, _load_cases(places, path, settings, suite), suite, settings, bool(owner))


def _settings(path: Path) -> DatasetSettings:
    file = read_with_variables(path)
    file.data = {} if file.data is None else file.data
    return file.validate(DatasetSettings)


def _is_dataset(file: YamlFile) -> bool:
    own_keys = DatasetSettings.model_fields.keys() - {"facts"}
    return file.path.name == DATASET_FILE or (
        isinstance(file.data, dict)
        and bool(file.data.keys() & own_keys)
        and not file.data.keys() & {"caller", "conversation", "trigger"}
    )


def _load_cases(
    places: list[Path], dataset: Path, settings: DatasetSettings, suite: Suite
) -> list[Case]:
    cases: dict[str, tuple[Case, Path]] = {}
    for path in dict.fromkeys(found for place in places for found in _case_files(place)):
        if path.name == DATASET_FILE or path == settings.suite:
            continue
        file = read_yaml(path)
        case = read_case(file, suite)
        if case.id in cases:
            raise file.error(("id",), f'the id "{case.id}" is also that of {cases[case.id][1]}')
        cases[case.id] = case, path
    if not cases:
        raise InputError("holds no cases", dataset)
    return [case for case, _ in cases.values()]


def _case_files(place: Path) -> list[Path]:
    if not place.is_dir():
        return [place]
    return sorted(
        path
        for path in place.rglob("*")
        if path.suffix.lower() in _SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(place).parts)
    )
