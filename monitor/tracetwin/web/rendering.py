"""Turns what the views return into pages."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tracetwin.regression.group_names import group_name
from tracetwin.services.runtime import Runtime
from tracetwin.web import charts
from tracetwin.web.formats import FILTERS
from tracetwin.web.links import link
from tracetwin_evaluators.conversation import NOTICEABLE_SILENCE

STATIC = Path(__file__).with_name("static")

# The label of each entry, and the first segment of its address.
NAVIGATION = {
    "Overview": "",
    "Incidents": "incidents",
    "Critical": "critical-failures",
    "Conversations": "conversations",
    "Flows": "flows",
    "Cases": "cases",
    "Replays": "replays",
}


def environment(runtime: Runtime) -> Environment:
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        lstrip_blocks=True,
    )
    versions = {
        file.name: hashlib.blake2b(file.read_bytes(), digest_size=4).hexdigest()
        for file in STATIC.iterdir()
    }
    templates.filters.update(FILTERS)
    templates.globals.update(
        link=lambda *segments, **query: link(runtime.config, *segments, **query),
        static=lambda name: link(runtime.config, "static", name, v=versions[name]),
        now=lambda: datetime.now(UTC),
        navigation=NAVIGATION,
        charts=charts,
        group_name=group_name,
        NOTICEABLE_SILENCE=NOTICEABLE_SILENCE,
    )
    return templates


def render(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    person = getattr(request.state, "person", None)
    sources = (source.name for source in request.app.state.runtime.config.sources)
    page = request.app.state.templates.get_template(template).render(
        values,
        section=request.scope["path"].split("/")[1],
        person=person,
        source_names={name: name for name in sources if person and person.sees(name)},
        may_act=getattr(request.state, "may_act", True),
    )
    return HTMLResponse(page, status)


def redirect(request: Request, /, *segments: object, **query: object) -> Response:
    return RedirectResponse(link(request.app.state.runtime.config, *segments, **query), 303)
