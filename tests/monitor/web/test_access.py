"""Roles by source, and the audit log."""

import json
import re

import pytest
from pydantic import ValidationError

from tests.support.site import LOOKUP, TOKEN, bad_release, text_of
from tracetwin.config import load_config
from tracetwin.config.auth import AuthSettings
from tracetwin_evaluators.errors import InputError

GRANTS = {
    "reader": {"role": "read-only"},
    "claims-team": {"role": "operator", "sources": "claims"},
    "billing-team": {"role": "operator", "sources": ["billing"]},
}
TOKENS = {name: grant | {"token": f"{name}-{TOKEN}"} for name, grant in GRANTS.items()}
ORDERS = {"silence": {"duration": "1h"}, "fixes": {"signature": "x"}}
ORDERS["reviews"] = {"check": LOOKUP, "correct": True}


def bearer(name):
    return {"Authorization": f"Bearer {TOKENS[name]['token'] if name else TOKEN}"}


def reconfigure(site, **settings):
    path = site.runtime.config.path
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    site.runtime.config = load_config(path)


@pytest.fixture
def site(site_with):
    """Only `claims` has traffic: an incident, cases and a replay."""
    site = site_with(agents={})
    site.settle(bad_release())
    site.replay(70)
    [claims] = json.loads(site.runtime.config.path.read_text())["sources"]
    auth = {"token": TOKEN, "tokens": TOKENS}
    auth["proxy"] = {"addresses": ["10.1.0.0/16"], "groups": GRANTS}
    reconfigure(site, sources=[claims, claims | {"name": "billing"}], auth=auth)
    return site


def every_request(site):
    """Each endpoint of the API, and the page or form at the same address."""
    for template, methods in site.get("/openapi.json", headers=bearer("")).json()["paths"].items():
        path = template.format(id=1, source="claims", name=LOOKUP)
        order = ORDERS.get(path.rpartition("/")[2], {})
        for method in map(str.upper, methods):
            is_post = method == "POST"
            yield method, path, {"json": order} if is_post else {}
            yield method, path.removeprefix("/api/v1"), {"data": order} if is_post else {}


def test_another_sources_team_sees_and_changes_nothing(site):
    audited = site.get("/api/v1/audit", headers=bearer("")).json()["items"]
    extra = [
        "/",
        "/incidents/1/replay",
        "/replays/compare?replay=1&replay=2",
        "/cases/1.0/download",
    ]
    extra += [f"/{kind}?source=claims" for kind in ("conversations", "flows", "cases", "incidents")]
    for method, path, body in [*every_request(site), *(("GET", path, {}) for path in extra)]:
        response = site.client.request(method, path, headers=bearer("billing-team"), **body)
        if re.search(r"/1\b|claims", path):
            assert response.status_code in (404, 405), path
        else:
            assert response.status_code < 500, path
            assert not re.search(r"claims|call-\d|POL-1234", text_of(response)), path
    assert site.get("/conversations?incident=1", headers=bearer("billing-team")).status_code == 404
    assert site.get("/api/v1/audit", headers=bearer("")).json()["items"] == audited != []
    assert site.get("/api/v1/audit", headers=bearer("billing-team")).json()["items"] == []


def test_a_reader_sees_everything_and_an_operator_also_acts(site):
    for method, path, body in every_request(site):
        read, operated = (
            site.client.request(method, path, headers=bearer(name), **body).status_code
            for name in ("reader", "claims-team")
        )
        assert operated not in (401, 403, 500), path
        assert read == (403 if method == "POST" and operated not in (404, 405) else operated), path
    for name, is_read_only in [("reader", True), ("claims-team", False)]:
        page = site.get("/conversations/70", headers=bearer(name))
        assert ("stack read-only" in page.text, "POL-1234" in page.text) == (is_read_only, True)


def test_the_proxys_groups_add_up_and_no_group_is_no_entry(site):
    def statuses(*groups):
        headers = [("X-Forwarded-User", "ana"), *(("X-Forwarded-Groups", each) for each in groups)]
        client = site.new_client(client=("10.1.2.3", 1))
        client.headers = headers
        seen = client.get("/api/v1/incidents/1")
        return seen.status_code, client.post("/api/v1/incidents/1/acknowledge").status_code

    assert statuses("billing-team") == (404, 404)
    assert statuses("billing-team, reader") == (200, 403)
    assert statuses("staff,claims-team") == (200, 200)
    assert statuses() == statuses("staff") == statuses("claims-team", "staff") == (401, 401)


def test_a_named_token_signs_in_with_its_own_name_and_role(site):
    site.post("/sign-in", data={"token": TOKENS["reader"]["token"]})
    assert "Sign out" in site.get("/conversations/70").text
    assert site.post("/incidents/1/acknowledge").status_code == 403
    assert site.api("audit", limit=1)["items"][0]["user"] == "reader"


def test_the_audit_log_links_and_filters(site):
    site.client.headers |= bearer("claims-team")
    site.get("/conversations/3")
    site.post("/incidents/1/acknowledge")

    def entries(**filters):
        return [(e["action"], e["target"]) for e in site.api("audit", **filters)["items"]]

    assert entries(user="claims-team") == [
        ("acknowledge", "incident 1"),
        ("view", "conversation 3"),
    ]
    case = site.api("replays/1")["replay"]["case_id"]
    about_the_call = entries(conversation=70, user="local")
    assert {("replay", f"case {case}"), ("view", "conversation 70, in replay 1")} <= {
        *about_the_call
    }
    assert ("view", "conversation 3") not in entries(conversation=70)
    links = set(re.findall(r'href="([^"]*)"', site.get("/audit").text))
    assert {"/conversations/70", "/replays/1", "/incidents/1", f"/cases/{case}"} <= links


def test_roles_that_would_mislead_are_refused(site_with):
    for tokens, cause in [
        ({"token": TOKENS["reader"]}, "reserved"),
        ({"a": TOKENS["reader"], "b": TOKENS["reader"]}, "the same token"),
        ({"a": TOKENS["reader"] | {"sources": []}}, "at least 1 item"),
        ({"a": {"token": TOKEN}}, "role"),
    ]:
        with pytest.raises(ValidationError, match=cause):
            AuthSettings(tokens=tokens)
    with pytest.raises(InputError, match='no source is named "billing"'):
        site_with(auth={"tokens": TOKENS})


def test_signing_out_works_after_the_pages_have_moved(site_with):
    site = site_with(auth={"token": TOKEN})
    site.post("/sign-in", data={"token": TOKEN})
    reconfigure(site, public_url="http://127.0.0.1:8470/tracetwin")
    site.post("/tracetwin/sign-in", data={"token": TOKEN})
    assert site.get("/tracetwin/").status_code == 200
    site.post("/tracetwin/sign-out")
    assert site.get("/tracetwin/").status_code == 303
    reconfigure(site, public_url="http://127.0.0.1:8470")
    assert site.get("/").status_code == 303
