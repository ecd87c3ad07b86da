"""The conversations that a command works on: from files, or from a configured source."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from tracetwin.cli.options import DEFAULT_CONFIG
from tracetwin.support.terminal import EXIT_BAD_INPUT, warn
from tracetwin_connectors import iter_conversations
from tracetwin_connectors.span import Reject
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.yaml_file import YamlFile

if TYPE_CHECKING:
    from tracetwin.config import Config, SourceConfig
    from tracetwin.privacy.settings import PrivacySettings
    from tracetwin_evaluators.context import TextModel
    from tracetwin_evaluators.suite import Suite

_REJECTS_SHOWN = 20
_MOST_IN_A_KEY = 1000


def configured_model(path: Path, loaded: "Config | None" = None) -> "TextModel | None":
    from tracetwin.config import load_config
    from tracetwin.models.model import Model
    from tracetwin.store.database import Database
    from tracetwin.store.model_budget import ModelRecords

    if not path.exists():
        return None
    config = loaded or load_config(path)
    if config.model is None:
        return None
    return Model(config.model, ModelRecords(Database(config.database)), config.privacy)


class Inputs:
    def __init__(
        self, files: list[Path] | None, source: str | None, config: Path, since: str | None = None
    ) -> None:
        if bool(files) == bool(source):
            raise InputError("give either files to read, or --source with a source of the config")
        if since and files:
            raise InputError("--since applies to a --source; files are read whole")
        self._files, self._config_path, self._rejected = files or [], config, 0
        self.config: Config | None = None
        self.source: SourceConfig | None = None
        if source:
            from tracetwin.config import load_config

            self.config = load_config(config, since)
            self.source = self.config.source(source)

    def conversations(self) -> Iterator[Conversation]:
        if self.source:
            return self._from_source(self.source)
        return iter_conversations(self._files, on_reject=self._set_aside)

    def redacted(self) -> Iterator[Conversation]:
        """As the daemon would store them. The same input gets the same tokens."""
        from tracetwin.privacy.pseudonyms import key_from
        from tracetwin.privacy.redaction import Redactor
        from tracetwin.privacy.settings import PrivacySettings

        privacy = privacy_settings(self._config_path) or PrivacySettings()
        rest = self.conversations()
        first = list(islice(rest, _MOST_IN_A_KEY))
        return map(Redactor(privacy, key_from(first)).conversation, chain(first, rest))

    def suite(self, path: Path | None) -> "Suite":
        from tracetwin_evaluators.suite import load_suite

        if self.source is None:
            if path is None:
                raise InputError("name a suite with --suite; `tracetwin learn` proposes one")
            return load_suite(path)
        # The source's tools and callers are what they are, whichever checks are run.
        own = self.source.suite
        return load_suite(path).with_tools(own.tools).with_examples(own.examples) if path else own

    def model(self) -> "TextModel | None":
        """The config's model, if there is a config, for checks that ask one."""
        return configured_model(self._config_path, self.config)

    def finish(self) -> None:
        """A result that leaves some input out must not pass for a whole one."""
        if self._rejected:
            warn(f"error: input set aside: {self._rejected:,}; the results cover the rest")
            raise typer.Exit(EXIT_BAD_INPUT)

    def _set_aside(self, reject: Reject) -> None:
        self._rejected += 1
        if self._rejected <= _REJECTS_SHOWN:
            warn(f"{reject.place}: {reject.reason}")

    def _from_source(self, source: "SourceConfig") -> Iterator[Conversation]:
        from tracetwin.cli.progress import progress_bars
        from tracetwin.services.onboarding.source_scan import SourceScan
        from tracetwin_connectors.source import SourceError

        found = 0
        try:
            with progress_bars() as show:
                survey = SourceScan(source.connector, self._set_aside, partial(show, source.name))
                for conversation in survey.conversations():
                    found += 1
                    yield conversation
        except SourceError as error:
            raise InputError(f"source {source.name}: {error}") from None
        if not found:
            raise InputError(
                f"source {source.name} gave no conversation; `tracetwin doctor` says why"
            )


def privacy_settings(path: Path) -> "PrivacySettings | None":
    """A config's personal fields hold for files too, though the rest of it isn't needed."""
    from tracetwin.privacy.settings import PrivacySettings

    file = YamlFile.read(path) if path != DEFAULT_CONFIG or path.exists() else None
    if file and isinstance(file.data, dict) and file.data.get("privacy"):
        return file.validate(PrivacySettings, ["privacy"])
    return None
