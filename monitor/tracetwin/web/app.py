from fastapi import FastAPI

from tracetwin.runtime import Runtime
from tracetwin.web import probes


def create_app(runtime: Runtime) -> FastAPI:
    app = FastAPI(title="tracetwin", docs_url=None, redoc_url=None)
    app.state.runtime = runtime
    app.include_router(probes.router)
    return app
