"""Projects, which LangSmith's API calls sessions."""

from itertools import count
from typing import Any

from msgspec import Struct

from tracetwin_connectors.http import VendorApi
from tracetwin_connectors.polling.pages import decode
from tracetwin_connectors.source import SourceError
from tracetwin_evaluators.options import suggest

_PAGE = 100


class LangSmithProject(Struct):
    id: str
    name: str
    tenant_id: str | None = None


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
