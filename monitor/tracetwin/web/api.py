"""The JSON API: the pages' own views and actions. Each docstring goes into the OpenAPI file."""

from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any, get_type_hints

import msgspec
from fastapi import APIRouter, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse

from tracetwin.config import Config
from tracetwin.web import actions
from tracetwin.web.views import (
    cases,
    checks,
    conversations,
    critical_failures,
    flows,
    incidents,
    overview,
    replays,
)
from tracetwin.web.visit import CurrentVisit

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"
_PROBLEM = {_JSON: {"schema": {"$ref": _REFERENCE.format(name="Problem")}}}

_endpoints = APIRouter(
    prefix="/api/v1",
    generate_unique_id_function=lambda route: route.name,
    responses={"default": {"description": "Any error", "content": _PROBLEM}},
)
_returns: dict[str, tuple[int, Any]] = {}
"""By operation: its status, and its struct."""


class Problem(msgspec.Struct):
    detail: str
    """What is wrong, and what to do about it."""


def _add(method: str, path: str, function: Callable[..., object], status: int = 200) -> None:
    """For one that returns a struct, which FastAPI can neither encode nor describe by itself."""

    @wraps(function)
    def respond(**arguments: Any) -> Response:
        return Response(msgspec.json.encode(function(**arguments)), status, media_type=_JSON)

    _endpoints.add_api_route(
        path, respond, methods=[method], status_code=status, response_model=None
    )
    _returns[function.__name__] = status, get_type_hints(function)["return"]


_add("GET", "/overview", overview.get_overview)
_add("GET", "/sources/{source}/checks/{name:path}", checks.get_check)
_add("GET", "/flows", flows.get_flows)
_add("GET", "/incidents", incidents.list_incidents)
_add("GET", "/incidents/{id}", incidents.get_incident)
_add("POST", "/incidents/{id}/acknowledge", actions.acknowledge_incident)
_add("POST", "/incidents/{id}/silence", actions.silence_incident)
_add("POST", "/incidents/{id}/accept", actions.accept_incident)
_add("POST", "/incidents/{id}/fixes", actions.ask_for_fix, 202)
_add("POST", "/incidents/{id}/replays", actions.replay_incident, 202)
_add("GET", "/critical-failures", critical_failures.list_critical_failures)
_add("POST", "/critical-failures/{id}/handle", critical_failures.handle_critical_failure)
_add("GET", "/conversations", conversations.list_conversations)
_add("GET", "/conversations/{id}", conversations.get_conversation)
_add("POST", "/conversations/{id}/reviews", actions.review_verdict)
_add("POST", "/conversations/{id}/case", actions.keep_as_case)
_add("GET", "/cases", cases.list_cases)
_add("GET", "/cases/{id}", cases.get_case)
_endpoints.add_api_route(
    "/cases/{id}/download",
    cases.download_case,
    response_class=Response,
    responses={200: {"content": {"application/yaml": {}}}},
)
_add("POST", "/cases/{id}/restore", actions.restore_retired_case)
_add("POST", "/cases/{id}/replays", actions.replay_case, 202)
_add("GET", "/replays", replays.list_replays)
_add("GET", "/replays/compare", replays.compare_replays)
_add("GET", "/replays/{id}", replays.get_replay)
_add("GET", "/audit", overview.list_audit_log)

router = APIRouter()
router.include_router(_endpoints)


@router.get("/openapi.json")
def openapi(visit: CurrentVisit) -> Response:
    return JSONResponse(describe_api(visit.config))


def describe_api(config: Config) -> dict[str, Any]:
    document = get_openapi(
        title="tracetwin",
        version=version("tracetwin"),
        routes=_endpoints.routes,
        servers=[{"url": config.public_url}],
    )
    types = [Problem, *(returned for _, returned in _returns.values())]
    (_, *schemas), components = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    schema_of = dict(zip(_returns, schemas, strict=True))
    for path in document["paths"].values():
        for operation in path.values():
            if (name := operation["operationId"]) in schema_of:
                response = operation["responses"][str(_returns[name][0])]
                response["content"][_JSON]["schema"] = schema_of[name]
    document["components"]["schemas"] |= components
    if config.auth.all_tokens:
        bearer = {"type": "http", "scheme": "bearer"}
        document["components"]["securitySchemes"] = {"token": bearer}
        document["security"] = [{"token": []}]
    return document
