"""A LangSmith server's version, and its projects, which its API calls sessions."""

from itertools import count
from typing import Any

from msgspec import Struct

from tracetwin_connectors.http import HttpError, VendorApi
from tracetwin_connectors.polling.pages import ServerInfo, decode
from tracetwin_connectors.source import SourceError
from tracetwin_evaluators.options import suggest

CLOUD = "api.smith.langchain.com"
_PAGE = 100


class LangSmithProject(Struct):
    id: str
    name: str
    tenant_id: str | None = None


def server_version(api: VendorApi) -> str:
    if api.client.base_url.host.endswith(CLOUD):
        return "cloud"
    try:
        answer = api.get("/api/v1/info")
    except HttpError as error:
        if error.status != 404:
            raise
        answer = api.get("/info")  # A backend that is reached directly, not through its frontend.
    return decode(answer, ServerInfo, api.vendor).version[:20]


def list_projects(api: VendorApi) -> list[LangSmithProject]:
    """The tracing projects. Experiments, which refer to a dataset, are projects too."""
    projects: list[LangSmithProject] = []
    for offset in count(step=_PAGE):
        projects += (page := _query(api, reference_free=True, offset=offset))
        if len(page) < _PAGE:
            break
    return projects


def find_project(api: VendorApi, name: str) -> LangSmithProject:
    for project in _query(api, name=name):
        if project.name == name:
            return project
    hint = suggest(name, [project.name for project in list_projects(api)])
    raise SourceError(f'LangSmith at {api.url} has no project "{name}"; {hint}')


def _query(api: VendorApi, **params: Any) -> list[LangSmithProject]:
    answer = api.get("/api/v1/sessions", limit=_PAGE, **params)
    return decode(answer, list[LangSmithProject], api.vendor)
