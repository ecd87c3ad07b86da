"""One person's request: what every view and action is handed."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from tracetwin.config import Config, SourceConfig
from tracetwin.services.runtime import Runtime
from tracetwin.store import audit
from tracetwin.store.database import Session
from tracetwin.store.rows import Paging
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.errors import InputError


@dataclass(frozen=True)
class Visit:
    request: Request
    runtime: Runtime
    user: str
    now: datetime

    @property
    def config(self) -> Config:
        return self.runtime.config

    def read(self) -> AbstractContextManager[Session]:
        return self.runtime.database.read()

    def write(self) -> AbstractContextManager[Session]:
        return self.runtime.database.write()

    def source(self, name: str) -> SourceConfig:
        try:
            return self.config.source(name)
        except InputError as error:
            raise HTTPException(404, error.cause) from None

    # Stored things outlive their source's entry in the config, so these two may find nothing.
    def agents_of(self, source: str) -> list[str]:
        return [agent for s in self.config.sources if s.name == source for agent in s.agents]

    def checks_of(self, source: str) -> list[Check]:
        return [check for s in self.config.sources if s.name == source for check in s.suite.checks]

    def record(self, session: Session, action: str, target: str) -> None:
        audit.record(session, self.user, action, target, self.now)

    def record_alone(self, action: str, target: str) -> None:
        """In a transaction of its own. A view is logged before it is shown, or not shown."""
        with self.write() as session:
            self.record(session, action, target)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _visit(request: Request) -> Visit:
    return Visit(request, request.app.state.runtime, request.state.user, datetime.now(UTC))


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
CurrentVisit = Annotated[Visit, Depends(_visit)]
PagingQuery = Annotated[Paging, Query()]
