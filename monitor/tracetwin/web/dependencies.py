"""What routes ask for."""

from typing import Annotated

from fastapi import Depends, Request

from tracetwin.runtime import Runtime


async def _runtime(request: Request) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


CurrentRuntime = Annotated[Runtime, Depends(_runtime)]
