"""A healthy day, a bad release, the alert, the proof of the fix, and the gate."""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import cycle
from queue import SimpleQueue
from typing import Any, TypeVar

from opentelemetry.sdk.trace import TracerProvider
from rich.console import Console
from rich.text import Text

from tracetwin.demo import terminal
from tracetwin.demo.agent import BAD, FIXED, GOOD
from tracetwin.demo.traffic import SampleTraffic
from tracetwin.replay.runs.results import CaseResult
from tracetwin.services.runtime import Runtime
from tracetwin.store.evidence import best_example
from tracetwin.store.incidents import list_incidents
from tracetwin.store.packing import unpack
from tracetwin.store.rows import fetch
from tracetwin.store.tables.replays import OPEN, ReplayRow
from tracetwin.store.totals import count_totals

T = TypeVar("T")
SlackMessages = SimpleQueue[dict[str, Any]]

_HEALTHY_CALLS = 240
_HISTORY = timedelta(hours=12)
_LONGEST_CALL = timedelta(minutes=1)
_PATIENCE_SECONDS = 300


class InterruptedStoryError(Exception):
    """The user stopped the demo, or something that it waited for never came."""


@dataclass
class DemoStory:
    runtime: Runtime
    provider: TracerProvider
    slack: SlackMessages
    console: Console
    seed: int = 0

    def __post_init__(self) -> None:
        self._traffic = SampleTraffic(self.provider.get_tracer("tracetwin.demo"), self.seed)
        self._lapsed = cycle((False, True, False))

    def tell(self) -> None:
        self._healthy_day()
        self._bad_release()
        self._locate(self._prove_the_fix())
        self._gate()

    def linger(self, seconds: float | None) -> None:
        """Keep calls coming while the user looks around."""
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while time.monotonic() < deadline and not self.runtime.stopping.wait(2):
            self._live_call()

    def _healthy_day(self) -> None:
        self._chapter(1, f"Release {GOOD} has been taking calls for twelve hours")
        start = datetime.now(UTC) - _HISTORY - _LONGEST_CALL
        for number in range(_HEALTHY_CALLS):
            self._traffic.call(GOOD, start + _HISTORY * number / _HEALTHY_CALLS)
        self.provider.force_flush()
        database = self.runtime.database
        self._wait("the calls", lambda: count_totals(database).conversations >= _HEALTHY_CALLS)
        totals = count_totals(database)
        self._say(
            f"{totals.conversations} conversations checked: {totals.failed} failed, "
            f"{totals.incidents} incidents."
        )

    def _bad_release(self) -> None:
        self._chapter(2, f"Release {BAD} lands, with a prompt edited to keep calls short")

        def call_and_listen() -> dict[str, Any] | None:
            self._live_call()
            return None if self.slack.empty() else self.slack.get()

        message = self._wait("an alert", call_and_listen)
        self._say("This is what Slack would show:")
        self.console.print(terminal.render(message))

    def _prove_the_fix(self) -> int:
        with self.runtime.database.read() as session:
            incidents = reversed(list_incidents(session, only_open=True))
            examples = [best_example(session, incident) for incident in incidents]
        case_id = next(example[1] for example in examples if example and example[1])
        self._chapter(3, f"Case {case_id} is replayed against a twin of the tools")
        for agent, release in (("production", BAD), ("candidate", FIXED)):
            replay_id = self.runtime.replays.submit(case_id, agent)
            status, reason = self._wait("the replay", partial(self._outcome, replay_id))
            colour = "green" if status == "fixed" else "red"
            self._say(Text.assemble(f"{agent} ({release}): ", (status, f"bold {colour}")))
            self._say(f"  {reason or 'every check passes'}")
            self._say(f"  {self.runtime.config.public_url}/replays/{replay_id}")
        return case_id

    def _locate(self, case_id: int) -> None:
        self._chapter(4, f"{BAD} errs only some of the time, so it is sampled step by step")
        self._run(f"replay {case_id} --agent production --locate", lambda line: True)

    def _gate(self) -> None:
        self._chapter(
            5, "Exported with their personal data replaced, all cases gate releases in CI"
        )
        self._run("cases export", lambda line: True)
        self._run(
            "gate dataset --agent candidate --baseline production",
            lambda line: not line.startswith(("fixed", "passed")),
        )

    def _run(self, command: str, is_shown: Callable[[str], bool]) -> None:
        self._say(f"$ tracetwin {command}")
        result = subprocess.run(
            [sys.executable, "-m", "tracetwin", *command.split()],
            cwd=self.runtime.config.path.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for line in result.stdout.splitlines():
            if line and is_shown(line):
                self._say(f"  {line}")

    def _outcome(self, replay_id: int) -> tuple[str, str] | None:
        with self.runtime.database.read() as session:
            row = fetch(session, ReplayRow, replay_id)
        if row.status in OPEN:
            return None
        return row.status, unpack(row.result, CaseResult).reason if row.result else row.error or ""

    def _live_call(self) -> None:
        # Enough callers have lapsed policies that even a short demo files a claim on one.
        self._traffic.call(BAD, datetime.now(UTC) - _LONGEST_CALL, next(self._lapsed))
        self.provider.force_flush()

    def _wait(self, what: str, look: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := look()):
            if self.runtime.stopping.wait(0.2):
                raise InterruptedStoryError
            if time.monotonic() > deadline:
                raise InterruptedStoryError(f"gave up waiting for {what}")
        return found

    def _chapter(self, number: int, title: str) -> None:
        self.console.print(f"\n{number}. {title}", style="bold")

    def _say(self, text: str | Text) -> None:
        self.console.print(Text.assemble("   ", text), soft_wrap=True)
