import pytest

from tests.monitor.web.test_access import TOKENS, bearer, reconfigure
from tests.support.site import CHECK, LOOKUP, TOKEN, call, text_of


@pytest.fixture
def site(site_with):
    site = site_with(agents={}, checks=[CHECK | {"severity": "critical"}])
    site.settle([call(0), *(call(n, "v2") for n in (1, 2, 3))])
    return site


def unhandled(site):
    series = f'tracetwin_critical_failures_unhandled{{check="{LOOKUP}",source="claims"}}'
    (line,) = (line for line in site.get("/metrics").text.splitlines() if line.startswith(series))
    listed = [item["conversation_id"] for item in site.api("critical-failures")["items"]]
    assert float(line.split()[-1]) == len(listed)
    return listed


def test_the_page_api_and_metric_agree_as_failures_are_handled(site):
    assert unhandled(site) == [4, 3, 2]
    assert "3 unhandled" in text_of(site.get("/critical-failures"))
    assert site.post("/critical-failures/2/handle", data={"earlier": "true"}).status_code == 303
    assert unhandled(site) == [4]
    assert "By local" in text_of(site.get("/critical-failures?show=all"))
    audited = [(each["action"], each["conversation_id"]) for each in site.api("audit")["items"]]
    assert audited == [("handle", 3), ("handle", 2)]
    assert site.post("/api/v1/critical-failures/2/handle", json={}).json() == []
    assert site.post("/api/v1/critical-failures/9/handle", json={}).status_code == 404
    site.post("/conversations/4/reviews", data={"check": LOOKUP, "correct": "false"})
    assert unhandled(site) == []
    assert "Nothing to handle" in text_of(site.get("/critical-failures"))


def test_only_an_operator_of_its_source_handles_one(site):
    claims = {"name": "claims", "type": "file", "path": "traces/", "suite": "suite.yaml"}
    sources = [claims, claims | {"name": "billing"}]
    reconfigure(site, sources=sources, auth={"token": TOKEN, "tokens": TOKENS})

    def may(name):
        page = site.get("/critical-failures", headers=bearer(name)).text
        handled = site.post("/api/v1/critical-failures/1/handle", json={}, headers=bearer(name))
        has_button = "Mark as handled" in page and "stack read-only" not in page
        return "3 unhandled" in page, "Conversation 2" in page, has_button, handled.status_code

    assert may("billing-team") == (False, False, False, 404)
    assert may("reader") == (True, True, False, 403)
    assert may("claims-team") == (True, True, True, 200)
