"""What Kubernetes and Prometheus ask for. No sign-in, any Host, and no conversation text."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from tracetwin.store.database import DatabaseUnavailableError
from tracetwin.web.visit import CurrentRuntime

PATHS = frozenset({"/-/healthy", "/-/ready", "/metrics"})
PATIENCE_SECONDS = 2

router = APIRouter(include_in_schema=False)


# The probes are asynchronous, so they answer while every thread waits for a lost database.
@router.get("/-/healthy")
async def healthy(runtime: CurrentRuntime) -> Response:
    """Fails only where a restart would help, which it doesn't in another system's outage."""
    return _answer("scheduler" not in runtime.problems, "healthy")


@router.get("/-/ready")
async def ready(request: Request, runtime: CurrentRuntime) -> Response:
    if "heartbeat" in runtime.problems or runtime.stopping.is_set():
        return _answer(False, "ready")
    # A frozen database fails no heartbeat: it only never answers one.
    try:
        await request.app.state.database_ping.awaited()
    except (DatabaseUnavailableError, TimeoutError):
        return _answer(False, "ready")
    return _answer(True, "ready")


@router.get("/metrics")
def metrics(runtime: CurrentRuntime) -> Response:
    return Response(runtime.metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _answer(is_so: bool, state: str) -> Response:
    return PlainTextResponse(f"{state}\n" if is_so else f"not {state}\n", 200 if is_so else 503)
