"""What routes ask for."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Request

from tracetwin.services.runtime import Runtime
from tracetwin.support.request_fields import LARGEST_ID, Id
from tracetwin.web.visit import Visit


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


async def _visit(request: Request) -> Visit:
    return Visit(request.app.state.runtime, request.state.user, datetime.now(UTC))


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
CurrentVisit = Annotated[Visit, Depends(_visit)]

AttemptNumber = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]
ReplayIds = Annotated[list[Id], Query(default_factory=list)]
