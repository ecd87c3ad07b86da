"""What the daemon's jobs, its replays and its pages share."""

import socket
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from secrets import token_hex
from threading import Event
from typing import TYPE_CHECKING

from tracetwin.config import Config
from tracetwin.services.metrics.counters import Metrics
from tracetwin.services.replays.queue import ReplayQueue
from tracetwin.store.database import Database
from tracetwin.store.languages import fill_languages
from tracetwin.store.model_budget import ModelRecords
from tracetwin.store.request_budget import SharedBudget
from tracetwin.store.retention import apply_retention

if TYPE_CHECKING:
    from tracetwin.models.model import Model


@dataclass
class Runtime:
    config: Config
    """Replaced whole by a reload: read it anew for each job or request."""
    database: Database
    replica: str = field(default_factory=lambda: f"{socket.gethostname()}-{token_hex(3)}")
    stopping: Event = field(default_factory=Event)
    problems: dict[str, str] = field(default_factory=dict)
    """What is wrong with this replica now, by the job that found it. The database may be down."""

    def __post_init__(self) -> None:
        self.metrics = Metrics(self.database, self.config)
        self.request_budget = SharedBudget(self.database, self.stopping)

    @cached_property
    def replays(self) -> ReplayQueue:
        return ReplayQueue(
            self.database, self.replica, lambda: self.config, self.metrics.count_replay
        )

    def model(self) -> "Model | None":
        """For checks that ask one."""
        if (config := self.config).model is None:
            return None
        from tracetwin.models.model import Model

        return Model(config.model, ModelRecords(self.database), config.privacy)

    def fill_languages(self) -> None:
        for source in self.config.sources:
            fill_languages(self.database, source.name, source.suite, self.stopping)

    def apply_retention(self, now: datetime) -> None:
        rule = self.config.retention
        apply_retention(self.database, rule.conversations, rule.max_age, now, self.stopping)
