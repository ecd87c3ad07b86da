"""The pytest plugin: holds conversations to the daemon's suite, and agents to their cases.

Pytest imports this in every run of any project where tracetwin is installed, so it imports the
rest only once a test asks for it.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tracetwin.replay.cases.case import Case
    from tracetwin.replay.cases.dataset import Dataset
    from tracetwin.replay.runs.results import CaseResult
    from tracetwin.replay.runs.setup import RunSetup
    from tracetwin_evaluators import Check, Conversation, Report, Suite

_SUITE = pytest.StashKey["Suite"]()
_REPLAYS = pytest.StashKey[dict[Path, "_Replays"]]()
_DATASET_FILE = "dataset.yaml"
_TRACE_SUFFIXES = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet"}
_CASE_KEYS = re.compile(rb"^\W{0,3}(caller|conversation|trigger)\W? *:", re.M)


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "The suite that conversations must pass."
    parser.getgroup("tracetwin").addoption("--tracetwin-suite", metavar="PATH", help=purpose)
    parser.addini("tracetwin_suite", purpose)
    purpose = "The agent that cases are replayed against, as for `tracetwin gate --agent`."
    parser.getgroup("tracetwin").addoption("--tracetwin-agent", metavar="AGENT", help=purpose)
    parser.addini("tracetwin_agent", purpose)


@pytest.fixture(scope="session")
def tracetwin_suite(pytestconfig: pytest.Config) -> "Suite":
    """The configured suite. Override this fixture to build one in Python."""
    return _suite(pytestconfig)


@pytest.fixture
def assert_passes(tracetwin_suite: "Suite") -> Callable[..., "Report"]:
    """Fails the test unless a conversation, or a list of chat messages, passes the suite.

    Further arguments are more checks, for this conversation alone.
    """

    def check(conversation: "Conversation | list[Any]", *extra: "Check") -> "Report":
        __tracebackhide__ = True
        if isinstance(conversation, list):
            from tracetwin_connectors import conversation_from_messages

            conversation = conversation_from_messages({"messages": conversation})
        return _judge(tracetwin_suite.with_checks(extra), conversation)

    return check


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """Conversations, cases and datasets become tests where the command line names them."""
    is_named = parent.session.isinitpath
    if file_path.suffix.lower() in (".yaml", ".yml"):
        is_asked_for = _names_cases(file_path, is_named, parent.config)
        return CaseFile.from_parent(parent, path=file_path) if is_asked_for else None
    is_traces = not _TRACE_SUFFIXES.isdisjoint(suffix.lower() for suffix in file_path.suffixes)
    if is_traces and is_named(file_path) and _suite_path(parent.config):
        return ConversationFile.from_parent(parent, path=file_path)
    return None


def _names_cases(path: Path, is_named: Callable[[Path], bool], config: pytest.Config) -> bool:
    """Replays can cost money, so a dataset that pytest merely comes across is left alone."""
    if config.args_source == pytest.Config.ArgsSource.INVOCATION_DIR:
        return False
    if path.name == _DATASET_FILE:
        return is_named(path) or is_named(path.parent)
    home = next((up for up in path.parents if (up / _DATASET_FILE).is_file()), None)
    if home and (is_named(home) or is_named(home / _DATASET_FILE)):
        return False  # The dataset lists it.
    if home:
        is_in_named = any(is_named(up) for up in path.parents if up.is_relative_to(home))
    else:  # Without a dataset, only an agent shows that a folder's YAML files are meant.
        is_in_named = bool(_agent(config)) and any(map(is_named, path.parents))
    return (is_named(path) or is_in_named) and bool(_CASE_KEYS.search(path.read_bytes()))


def _agent(config: pytest.Config) -> str | None:
    return config.getoption("tracetwin_agent") or config.getini("tracetwin_agent") or None


@dataclass
class _Replays:
    """The selected cases of one dataset run together, as in `gate`, and so share their runs."""

    setup: "RunSetup"
    results: "dict[str, CaseResult]" = field(default_factory=dict)

    def result_of(self, item: "CaseItem") -> "CaseResult":
        import asyncio

        from tracetwin.replay.runs.runner import run_cases

        if item.case.id not in self.results:
            # A worker of xdist collects every item, and is given only some.
            items = [item] if hasattr(item.config, "workerinput") else item.session.items
            cases = {i.case.id: i.case for i in items if type(i) is CaseItem and i.replays is self}
            for result in asyncio.run(run_cases([*cases.values()], self.setup)):
                self.results[result.case] = result
        return self.results[item.case.id]


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from tracetwin.replay.cases.dataset import load_dataset
        from tracetwin_evaluators.errors import InputError

        shared = self.config.stash.setdefault(_REPLAYS, {})
        try:
            dataset = load_dataset(self.path)
            if dataset.path not in shared:
                shared[dataset.path] = _Replays(self._setup(dataset))
        except (InputError, pytest.fail.Exception) as error:
            raise self.CollectError(str(error)) from None
        for case in dataset.cases:
            item = CaseItem.from_parent(self, name=case.id)
            item.case, item.replays = case, shared[dataset.path]
            yield item

    def _setup(self, named: "Dataset") -> "RunSetup":
        from dataclasses import replace

        from tracetwin.replay.runs.history import History
        from tracetwin.services.replays.setup import choose_agent, dataset_setup
        from tracetwin_evaluators.errors import InputError

        dataset = named.whole()
        settings = dataset.settings
        if not settings.suite and _suite_path(self.config):
            dataset = replace(dataset, suite=_suite(self.config))
        agent = choose_agent(settings.agents, _agent(self.config), settings.replay.baseline)
        if agent is None:
            cause = 'there is no agent to test; add one under "agents", or pass --tracetwin-agent'
            raise InputError(cause, dataset.path)
        return dataset_setup(dataset, agent, History(self.config.rootpath / ".tracetwin"))


class CaseItem(pytest.Item):
    case: "Case"
    replays: _Replays

    def runtest(self) -> None:
        from tracetwin.replay.runs.proof import is_green
        from tracetwin.support.terminal import printable
        from tracetwin_evaluators.errors import InputError

        try:
            result = self.replays.result_of(self)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        message, together = printable(f"{result.status}: {result.reason}"), self.replays.results
        # As in the gate, a run in which nothing could be tested is no pass.
        others_decide = is_green([*together.values()]) or any(
            each.testable and not (each.green or each.shadow) for each in together.values()
        )
        if result.shadow or (not result.testable and others_decide):
            pytest.skip(message)
        if not result.green:
            pytest.fail(message, pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"case {self.name}"


class ConversationFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from tracetwin_connectors import read_conversations
        from tracetwin_evaluators.errors import InputError

        try:
            _suite(self.config)
            conversations = read_conversations(self.path)
        except (InputError, pytest.fail.Exception) as error:
            raise self.CollectError(str(error)) from None
        for conversation in conversations:
            item = ConversationItem.from_parent(self, name=conversation.id)
            item.conversation = conversation
            yield item


class ConversationItem(pytest.Item):
    conversation: "Conversation"

    def runtest(self) -> None:
        report = _judge(_suite(self.config), self.conversation)
        if all(verdict.outcome == "skip" for verdict in report.verdicts):
            pytest.skip("no check applies")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"conversation {self.name}"


def _judge(suite: "Suite", conversation: "Conversation") -> "Report":
    __tracebackhide__ = True
    from tracetwin.cli.check_report import describe
    from tracetwin.support.terminal import printable

    report = suite.run(conversation)
    faults = [v for v in report.verdicts if v.outcome in ("fail", "error") and not v.shadow]
    if faults:
        pytest.fail(printable("\n".join(map(describe, faults))), pytrace=False)
    return report


def _suite_path(config: pytest.Config) -> Path | None:
    if given := config.getoption("tracetwin_suite"):
        return Path(config.invocation_params.dir, given)
    if configured := config.getini("tracetwin_suite"):
        return Path(config.inipath.parent if config.inipath else config.rootpath, configured)
    return None


def _suite(config: pytest.Config) -> "Suite":
    from tracetwin_evaluators.errors import InputError
    from tracetwin_evaluators.suite import load_suite

    if _SUITE not in config.stash:
        try:
            if (path := _suite_path(config)) is None:
                raise InputError("no suite: set tracetwin_suite, or pass --tracetwin-suite")
            config.stash[_SUITE] = load_suite(path)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
    return config.stash[_SUITE]
