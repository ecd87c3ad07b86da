from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from tracetwin.services.runtime import Runtime
from tracetwin.support.shared_call import SharedCall
from tracetwin.web import errors, probes, rendering, sign_in
from tracetwin.web.guards import MAX_BODY_BYTES, Guards


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Pages ask for each file by the digest of its content.
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


class _PagesOnDemand:
    """Most replicas are only ever probed and scraped, and needn't hold the pages in memory."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._loaded = app, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._loaded and scope["type"] == "http" and scope["path"] not in probes.PATHS:
            from tracetwin.web import api, pages

            scope["app"].include_router(pages.router)
            scope["app"].include_router(api.router)
            self._loaded = True
        await self._app(scope, receive, send)


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # `api` serves its own. FastAPI's pages for it load from other hosts.
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        # Or they would go wherever this process sends traces, which may be a monitored project.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.runtime = runtime
    app.state.database_ping = SharedCall(runtime.database.ping, probes.PATIENCE_SECONDS)
    app.state.templates = rendering.environment(runtime)
    app.add_middleware(_PagesOnDemand)
    app.add_middleware(Guards, runtime=runtime)
    errors.add_handlers(app)
    app.include_router(probes.router)
    app.include_router(sign_in.router)
    app.mount("/static", _Assets(directory=rendering.STATIC))
    return app
