"""The HTML pages. To add one: a module here, a template, and a line in `NAVIGATION`."""

from fastapi import APIRouter

from tracetwin.web.pages import cases, conversations, incidents, overview

router = APIRouter(include_in_schema=False)
for module in (overview, incidents, conversations, cases):
    router.include_router(module.router)
