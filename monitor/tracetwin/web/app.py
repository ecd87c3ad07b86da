from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from tracetwin.runtime import Runtime
from tracetwin.web import api, errors, pages, probes, rendering, sign_in
from tracetwin.web.guards import MAX_BODY_BYTES, Guards


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Pages ask for each file by the digest of its content.
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # `api` serves its own. FastAPI's pages for it load from other hosts.
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        # Or they would go wherever this process sends traces, which may be a monitored project.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.runtime = runtime
    app.state.templates = rendering.environment(runtime)
    app.add_middleware(Guards, runtime=runtime)
    errors.add_handlers(app)
    for router in (probes.router, sign_in.router, pages.router, api.router):
        app.include_router(router)
    app.mount("/static", _Assets(directory=rendering.STATIC))
    return app
