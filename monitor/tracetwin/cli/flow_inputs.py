"""The traffic that the options of `flows` and `scenarios` describe."""

from collections.abc import Iterator
from pathlib import Path

from tracetwin.cli.inputs import Inputs
from tracetwin.flows.map_file import load_map
from tracetwin.flows.survey import Survey, failed_by
from tracetwin_evaluators import Conversation, Suite, load_suite
from tracetwin_evaluators.errors import InputError


class FlowInputs:
    """Files, a source, a source's stored conversations, or none of these."""

    def __init__(
        self,
        files: list[Path] | None,
        source: str | None,
        config: Path,
        since: str | None,
        stored: bool,
        suite: Path | None,
        map_path: Path | None,
        must_exist: bool = False,
    ) -> None:
        if stored and (since or not source):
            raise InputError("--stored reads all that is stored of a --source, with no --since")
        self._stored, self._own_suite = stored, suite is not None
        self.inputs = Inputs(files, source, config, since) if files or source else None
        self.config = self.inputs.config if self.inputs else None
        self.source = self.inputs.source if self.inputs else None
        self.suite = self.source.suite if self.source else Suite([])
        if suite:
            self.suite = load_suite(suite).with_tools(self.suite.tools)
        self.map_path = map_path or (self.source.flows if self.source else None)
        self.reviewed = None
        if self.map_path and (self.map_path.exists() or (map_path and must_exist)):
            self.reviewed = load_map(self.map_path)

    def survey(self, outcomes: Path | None) -> Survey:
        from tracetwin.replay.runs.history import read_tallies

        if outcomes is None:
            return Survey(self._judged(by_suite=bool(self.suite.checks)), self.suite.tools)
        failed = {id: not tally.passed for id, tally in read_tallies(outcomes).items()}
        judged = ((each, failed.get(each.id)) for each, _ in self._judged(by_suite=False))
        survey = Survey(judged, self.suite.tools)
        if all(outline.failed is None for outline in survey.outlines):
            raise InputError("none of its ids is that of a conversation", outcomes)
        return survey

    def finish(self) -> None:
        if self.inputs:
            self.inputs.finish()

    def _judged(self, by_suite: bool) -> Iterator[tuple[Conversation, bool | None]]:
        if self.config and self.source and self._stored:
            from tracetwin.store.conversations import history
            from tracetwin.store.database import Database

            for judged in history(Database(self.config.database), self.source.name):
                each = judged.conversation
                report = self.suite.run(each) if self._own_suite else judged.report
                yield each, failed_by(each, report)
        elif self.inputs:
            for each in self.inputs.redacted():
                yield each, failed_by(each, self.suite.run(each)) if by_suite else None
