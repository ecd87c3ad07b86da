"""One person's request: what every view and action is handed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from tracetwin.config import Config, SourceConfig
from tracetwin.services.runtime import Runtime
from tracetwin.store import audit
from tracetwin.store.database import Session
from tracetwin.store.rows import Paging
from tracetwin.store.subjects import hide_other_sources
from tracetwin.web.access import Person, authorise
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.suite import Suite


@dataclass(frozen=True)
class Visit:
    request: Request
    runtime: Runtime
    person: Person
    now: datetime

    @property
    def user(self) -> str:
        return self.person.name

    @property
    def config(self) -> Config:
        return self.runtime.config

    @property
    def sources(self) -> list[SourceConfig]:
        """Those that they may see."""
        return [source for source in self.config.sources if self.person.sees(source.name)]

    def source(self, name: str | None) -> SourceConfig:
        """With no name, their first."""
        try:
            return self.config.source(name) if name else self.sources[0]
        except InputError as error:
            raise HTTPException(404, error.cause) from None

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.runtime.database.read() as session:
            if (sources := self.person.sources) is not None:
                hide_other_sources(session, sources)
            yield session

    def write(self) -> AbstractContextManager[Session]:
        return self.runtime.database.write()

    # Stored things outlive their source's entry in the config, so these two may find nothing.
    def agents_of(self, source: str) -> list[str]:
        return [agent for s in self.config.sources if s.name == source for agent in s.agents]

    def suite_of(self, source: str) -> Suite:
        return next((s.suite for s in self.config.sources if s.name == source), Suite([]))

    def record(self, session: Session, action: str, target: str) -> None:
        audit.record(session, self.user, action, target, self.now)

    def record_alone(self, action: str, target: str) -> None:
        """In a transaction of its own. A view is logged before it is shown, or not shown."""
        with self.write() as session:
            self.record(session, action, target)


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


def _visit(request: Request) -> Visit:
    runtime, person = request.app.state.runtime, request.state.person
    request.state.may_act = authorise(request, person, runtime.database)
    return Visit(request, runtime, person, datetime.now(UTC))


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
CurrentVisit = Annotated[Visit, Depends(_visit)]
PagingQuery = Annotated[Paging, Query()]
