"""tracetwin.yaml: what to watch, where to keep it, and whom to tell."""

import re
from collections.abc import Iterable
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tracetwin.alerts.settings import AlertSettings
from tracetwin.config.auth import AuthSettings
from tracetwin.models.settings import ModelSettings
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.regression.settings import DetectionSettings
from tracetwin.replay.cases.settings import CaseSettings
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin.support.addresses import DatabaseUrl, Listen, PublicUrl
from tracetwin.support.variables import read_with_variables
from tracetwin_connectors.settings import SourceSettings, parse_since, source_type
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import (
    Duration,
    ExistingPath,
    Options,
    RelativePath,
    key_error,
    suggest,
)
from tracetwin_evaluators.suite import Suite, load_suite


def _name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise ValueError("expected up to 64 letters, digits, dots and dashes, with no spaces")
    return name


Name = Annotated[str, AfterValidator(_name)]


def _load_suite(path: object, info: ValidationInfo) -> object:
    if not isinstance(path, str):
        return path
    file = (info.context or {}).get("folder", Path()) / path
    if not file.is_file():
        raise ValueError(f"no such file: {file}")
    return load_suite(file)


def _require_known(key: str, noun: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise key_error(key, f'no {noun} is named "{name}"; {suggest(name, known)}')


class Settle(Options):
    """When a conversation is taken to be over."""

    idle: Duration = timedelta(minutes=2)
    max_age: Duration = timedelta(hours=6)
    """A session that never falls idle is judged this often."""


class Retention(Options):
    """How long things are kept, counted from when they were read."""

    conversations: Duration = timedelta(days=30)
    max_age: Duration = timedelta(days=180)
    """For conversations that a case or an incident needs, and for all other history."""

    @model_validator(mode="after")
    def _max_age_is_the_longer(self) -> Self:
        if self.max_age < self.conversations:
            raise ValueError("max_age must be at least as long as conversations")
        return self


class SourceConfig(Options):
    """One monitored agent. Its vendor's keys stand beside these, and end up in `connector`."""

    name: Name
    connector: SourceSettings
    suite: Annotated[InstanceOf[Suite], BeforeValidator(_load_suite)]
    agents: dict[Name, AgentSpec] = Field(default_factory=dict)
    settle: Settle = Field(default_factory=Settle)
    detection: DetectionSettings = Field(default_factory=DetectionSettings)
    cases: CaseSettings = Field(default_factory=CaseSettings)
    twin: TwinSettings = Field(default_factory=TwinSettings)
    flows: RelativePath | None = None
    """The flows file that the team has reviewed. Without one, flows are found afresh."""
    prompt_files: list[ExistingPath] = Field(default_factory=list)
    """Files and folders that hold the prompts and tool definitions, for a diagnosis to name."""

    @model_validator(mode="before")
    @classmethod
    def _gather_connector(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict) or isinstance(data.get("connector"), SourceSettings):
            return data
        if data.get("type") is None:
            raise ValueError('missing key "type"')
        try:
            vendor = source_type(str(data["type"]))
        except (InputError, ValueError) as error:
            raise key_error("type", str(error)) from None
        own = cls.model_fields.keys() - {"connector"}
        known = own | vendor.model_fields.keys()
        for key in data:
            if key not in known:
                raise key_error(key, f'unknown key "{key}"; {suggest(key, known)}')
        vendor_keys = {key: value for key, value in data.items() if key not in own}
        connector = vendor.model_validate(vendor_keys, context=info.context)
        return {key: data[key] for key in own & data.keys()} | {"connector": connector}

    @model_validator(mode="after")
    def _tell_the_suite_of_writes(self) -> Self:
        try:
            self.__dict__["suite"] = self.suite.with_tools(self.twin.declarations(self.suite.tools))
        except ValueError as error:
            raise key_error("twin", f"twin: {error}") from None
        return self

    @model_validator(mode="after")
    def _ceilings_name_checks(self) -> Self:
        checks = [check.name for check in self.suite.checks]
        _require_known("detection", "check", self.detection.ceilings, checks)
        return self


class Config(AlertSettings):
    sources: list[SourceConfig] = Field(min_length=1)
    database: DatabaseUrl = Field("sqlite:///tracetwin.db", validate_default=True, repr=False)
    listen: Listen = "127.0.0.1:8470"
    configured_url: PublicUrl | None = Field(None, alias="public_url")
    auth: AuthSettings = Field(default_factory=AuthSettings)
    model: ModelSettings | None = None
    replay: ReplaySettings = Field(default_factory=ReplaySettings)
    privacy: PrivacySettings = Field(default_factory=PrivacySettings)
    retention: Retention = Field(default_factory=Retention)
    heartbeat: Annotated[Duration, Field(ge=timedelta(milliseconds=100))] = timedelta(seconds=5)
    """A replica that misses five has its work taken over."""

    _path: Path = PrivateAttr(Path("tracetwin.yaml"))
    _since: str | None = PrivateAttr(None)

    @field_validator("sources")
    @classmethod
    def _names_are_unique(cls, sources: list[SourceConfig]) -> list[SourceConfig]:
        names = [source.name for source in sources]
        for index, name in enumerate(names):
            if name in names[:index]:
                raise key_error(index, f'there is already a source named "{name}"')
        return sources

    @model_validator(mode="after")
    def _what_is_named_exists(self) -> Self:
        sources = [source.name for source in self.sources]
        for key, entry in self.alert_entries():
            _require_known(key, "source", entry.sources, sources)
        agents = [name for source in self.sources for name in source.agents]
        if self.replay.baseline:
            _require_known("replay", "agent", [self.replay.baseline], agents)
        _require_known("auth", "source", self.auth.named_sources, sources)
        if self.replay.automatic:
            _require_known("replay", "agent", [self.replay.automatic.agent], agents)
        if self.model and not find_spec("litellm"):
            raise key_error("model", 'a model needs an extra: pip install "tracetwin[models]"')
        return self

    @property
    def path(self) -> Path:
        return self._path

    @property
    def files(self) -> list[Path]:
        """The files whose change calls for a reload."""
        return [self.path, *(file for source in self.sources for file in source.suite.files)]

    @property
    def host(self) -> str:
        return self.listen.rpartition(":")[0].strip("[]")

    @property
    def port(self) -> int:
        return int(self.listen.rpartition(":")[2])

    @property
    def public_url(self) -> str:
        """What links start with."""
        everywhere = self.host in ("0.0.0.0", "::")
        return self.configured_url or (
            f"http://localhost:{self.port}" if everywhere else f"http://{self.listen}"
        )

    def reloaded(self) -> "Config":
        return load_config(self._path, self._since)

    def source(self, name: str) -> SourceConfig:
        for source in self.sources:
            if source.name == name:
                return source
        names = [source.name for source in self.sources]
        raise InputError(f'no source is named "{name}"; {suggest(name, names)}', self.path)


def load_config(path: Path | str, since: str | None = None) -> Config:
    """Read a config and its suites, or raise `InputError` with the file, line and cause.

    `since`, from the command line, replaces that of every source.
    """
    path = Path(path)
    if not path.exists():
        raise InputError("no such file; `tracetwin init` writes one", path)
    file = read_with_variables(path.absolute())
    config = file.validate(Config)
    try:
        config.auth.require_safe(config.host)
    except InputError as error:
        raise file.error(("listen",), error.cause) from None
    if since:
        sources = [
            source.model_copy(update={"connector": reading_since(source.connector, since)})
            for source in config.sources
        ]
        config = config.model_copy(update={"sources": sources})
    config._path, config._since = file.path, since
    return config


def reading_since(connector: SourceSettings, since: str) -> SourceSettings:
    try:
        return connector.model_copy(update={"since": parse_since(since)})
    except ValueError as error:
        raise InputError(f"--since: {error}") from None
