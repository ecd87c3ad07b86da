"""JSON endpoints that return structs, which FastAPI can neither encode nor describe by itself."""

from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any, TypeVar, get_type_hints

import msgspec
from fastapi import APIRouter, Response
from fastapi.openapi.utils import get_openapi

from tracetwin.config import Config

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_JSON = "application/json"
_REFERENCE = "#/components/schemas/{name}"


class Problem(msgspec.Struct):
    detail: str
    """What is wrong, and what to do about it."""


class StructRouter:
    def __init__(self, prefix: str) -> None:
        self.router = APIRouter(
            prefix=prefix,
            generate_unique_id_function=lambda route: route.name,
            responses={"default": _response("Any error", _REFERENCE.format(name="Problem"))},
        )
        self._returns: dict[str, tuple[int, Any]] = {}

    def get(self, path: str) -> Callable[[Endpoint], Endpoint]:
        return lambda function: self._add("GET", path, 200, function)

    def post(self, path: str, status: int = 200) -> Callable[[Endpoint], Endpoint]:
        return lambda function: self._add("POST", path, status, function)

    def _add(self, method: str, path: str, status: int, function: Endpoint) -> Endpoint:
        @wraps(function)
        def respond(**arguments: Any) -> Response:
            return Response(msgspec.json.encode(function(**arguments)), status, media_type=_JSON)

        self.router.add_api_route(
            path, respond, methods=[method], status_code=status, response_model=None
        )
        self._returns[function.__name__] = status, get_type_hints(function)["return"]
        return function

    def openapi(self, config: Config) -> dict[str, Any]:
        document = get_openapi(
            title="tracetwin",
            version=version("tracetwin"),
            routes=self.router.routes,
            servers=[{"url": config.public_url}],
        )
        types = [Problem, *(returned for _, returned in self._returns.values())]
        (_, *schemas), components = msgspec.json.schema_components(types, ref_template=_REFERENCE)
        schema_of = dict(zip(self._returns, schemas, strict=True))
        for path in document["paths"].values():
            for operation in path.values():
                if (name := operation["operationId"]) in schema_of:
                    response = operation["responses"][str(self._returns[name][0])]
                    response["content"][_JSON]["schema"] = schema_of[name]
        document["components"]["schemas"] |= components
        if config.auth.token:
            bearer = {"type": "http", "scheme": "bearer"}
            document["components"]["securitySchemes"] = {"token": bearer}
            document["security"] = [{"token": []}]
        return document


def _response(description: str, reference: str) -> dict[str, Any]:
    return {"description": description, "content": {_JSON: {"schema": {"$ref": reference}}}}
