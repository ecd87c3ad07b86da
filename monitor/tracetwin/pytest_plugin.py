"""The pytest plugin: holds conversations to the same suite that the daemon loads.

Pytest imports this in every run of any project where tracetwin is installed, so it imports the
rest only once a test asks for it.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tracetwin_evaluators import Check, Conversation, Report, Suite

_SUITE = pytest.StashKey["Suite"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    purpose = "The suite that conversations must pass."
    parser.getgroup("tracetwin").addoption("--tracetwin-suite", metavar="PATH", help=purpose)
    parser.addini("tracetwin_suite", purpose)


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
    """A file of conversations that is named on the command line becomes one test for each."""
    named = file_path.suffix.lower() in (".json", ".jsonl") and parent.session.isinitpath(file_path)
    if named and _suite_path(parent.config):
        return ConversationFile.from_parent(parent, path=file_path)
    return None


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
