import re

import pytest
from pydantic import ValidationError
from sqlmodel import SQLModel

from tests.support.databases import postgres_server
from tests.support.site import LOOKUP, TOKEN, bad_release, call, open_site, text_of
from tracetwin.config.auth import AuthSettings
from tracetwin_evaluators.errors import InputError

PROXY = {"addresses": ["10.1.0.0/16"]}
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "10.0.0.5", "tracetwin.internal"])
def test_an_address_beyond_loopback_needs_sign_in(host):
    with pytest.raises(InputError, match=r"set auth\.token, or auth\.proxy"):
        AuthSettings().require_safe(host)
    AuthSettings(token=TOKEN).require_safe(host)
    AuthSettings(proxy=PROXY).require_safe(host)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"token": "short"}, "at least 16 characters"),
        ({"token": " " * 20}, "at least 16 characters"),
        ({"proxy": {"addresses": ["0.0.0.0/0"]}}, "would let anyone claim"),
        ({"proxy": {"addresses": []}}, "at least 1 item"),
    ],
)
def test_sign_in_that_would_protect_nothing_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        AuthSettings(**settings)


def test_only_loopback_and_the_public_host_are_answered(site_with):
    site = site_with(public_url="https://tracetwin.example.com")
    ours = ["localhost:8470", "127.0.0.1", "[::1]:8470", "TraceTwin.example.com"]
    others = ["other.example", "tracetwin.example.com.other.example", "10.0.0.7:8470", "[", ""]
    statuses = {host: site.get("/", headers={"Host": host}).status_code for host in ours + others}
    assert statuses == dict.fromkeys(ours, 200) | dict.fromkeys(others, 400)
    assert "public_url" in text_of(site.get("/", headers={"Host": "other.example"}))


def test_probes_and_metrics_answer_on_any_host_without_sign_in_or_conversation_text(site_with):
    site = site_with(auth={"token": TOKEN})
    site.settle(bad_release())
    pod = site.new_client("http://10.0.0.7:8470")
    for path in ("/-/healthy", "/-/ready", "/metrics"):
        assert (pod.get(path).status_code, pod.head(path).status_code) == (200, 200)
    assert LOOKUP in pod.get("/metrics").text
    assert not re.search(r"POL-1234|call-\d", pod.get("/metrics").text)
    site.runtime.stopping.set()
    assert (pod.get("/-/ready").status_code, pod.get("/-/healthy").status_code) == (503, 200)


def test_no_route_is_open_to_someone_who_has_not_signed_in(site_with):
    site = site_with(auth={"token": TOKEN})
    site.settle(bad_release())
    api = site.get("/openapi.json", headers=BEARER).json()["paths"]
    for template, methods in api.items():
        path = re.sub(r"\{\w+\}", "1", template)
        for method in methods:
            assert site.client.request(method, path).status_code == 401, path
            page = site.client.request(method, path.removeprefix("/api/v1"))
            assert page.headers["location"].startswith("/sign-in"), path


def test_a_link_leads_through_sign_in_to_its_page(site_with):
    site = site_with(auth={"token": TOKEN})
    site.settle(bad_release())
    wanted = "/conversations/70?check=lookup-before-claim"
    form = site.get(wanted, follow_redirects=True)
    assert "POL-1234" not in form.text
    assert f'name="next" value="{wanted}"' in form.text

    refused = site.post("/sign-in", data={"token": "é" * 20, "next": wanted})
    assert (refused.status_code, site.client.cookies) == (403, {})
    signed_in = site.post("/sign-in", data={"token": f"{TOKEN}\n", "next": wanted})
    assert signed_in.headers["location"] == wanted
    assert "HttpOnly" in signed_in.headers["set-cookie"]
    assert TOKEN not in signed_in.headers["set-cookie"]
    assert "POL-1234" in site.get(wanted).text

    site.post("/sign-out")
    assert site.get(wanted).status_code == 303


def test_sign_in_never_leads_to_another_site(site_with):
    site = site_with(auth={"token": TOKEN})
    for wanted in ["https://other.example", "//other.example", "/\\other.example", "/\t/other"]:
        response = site.post("/sign-in", data={"token": TOKEN, "next": wanted})
        assert response.headers["location"] == "/"


def test_with_a_proxy_and_a_token_either_lets_in(site_with):
    site = site_with(auth={"token": TOKEN, "proxy": PROXY}, public_url="https://t.example")
    proxied = site.new_client(client=("10.1.2.3", 1), headers={"X-Forwarded-User": "on-call"})
    assert proxied.get("/").status_code == site.get("/", headers=BEARER).status_code == 200
    assert site.get("/api/v1/cases", headers={"Authorization": "Bearer x"}).status_code == 401
    assert "Secure" in site.post("/sign-in", data={"token": TOKEN}).headers["set-cookie"]


def test_changing_the_token_ends_every_session(site_with):
    site = site_with(auth={"token": TOKEN})
    site.post("/sign-in", data={"token": TOKEN})
    assert site.get("/").status_code == 200
    auth = AuthSettings(token="another-token-that-is-long")
    site.runtime.config = site.runtime.config.model_copy(update={"auth": auth})
    assert site.get("/").status_code == 303


def test_the_proxys_user_is_believed_only_from_the_proxys_address(site_with):
    site = site_with(auth={"proxy": PROXY})
    named = [("X-Forwarded-User", "on-call")]

    def status(peer, headers):
        return site.new_client(client=(peer, 1)).get("/", headers=headers).status_code

    assert status("10.1.2.3", named) == status("::ffff:10.1.2.3", named) == 200
    assert status("10.2.0.1", [*named, ("X-Forwarded-For", "10.1.2.3")]) == 403
    assert status("10.1.2.3", []) == status("10.1.2.3", named * 2) == 403


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Sec-Fetch-Site": "same-origin"}, True),
        ({"Origin": "http://127.0.0.1:8470"}, True),
        ({}, True),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://other.example"}, False),
        ({"Origin": "http://127.0.0.1:3000"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_a_post_from_another_site_changes_nothing(site, headers, allowed):
    [id] = site.settle([call(1, "v2")])
    form = {"check": LOOKUP, "correct": "false"}
    response = site.post(f"/conversations/{id}/reviews", data=form, headers=headers)
    assert response.status_code == (303 if allowed else 403)
    assert bool(site.api(f"conversations/{id}")["reviews"]) == allowed


def test_following_every_link_changes_nothing_but_the_audit_log(site):
    site.settle(bad_release())
    site.replay(70)

    def contents():
        # The first download also makes the key for pseudonyms.
        tables = [t for t in SQLModel.metadata.sorted_tables if t.name not in ("audit", "secret")]
        with site.runtime.database.engine.connect() as connection:
            return {table.name: connection.execute(table.select()).all() for table in tables}

    before, seen, waiting = contents(), {}, ["/"]
    while waiting:
        path = waiting.pop()
        if (kind := re.sub(r"\d+|=[^&]*", "", path)) not in seen:
            seen[kind] = response = site.get(path)
            assert response.status_code == 200, path
            links = re.findall(r'(?:href|src)="([^"#]+)', response.text)
            assert all(link.startswith("/") for link in links), "something loads from elsewhere"
            waiting += [link.replace("&amp;", "&") for link in links]
    assert {"/incidents//replay", "/cases//download", "/replays/", "/api"} <= seen.keys()
    assert contents() == before
    assert all("default-src 'none'" in r.headers["content-security-policy"] for r in seen.values())


def test_a_request_can_name_an_agent_but_not_describe_one(site):
    [id] = site.settle([call(1, "v2")])
    refused = site.post(f"/conversations/{id}/replays", data={"agent": "agent:careful"})
    assert 'no agent is named "agent:careful"' in text_of(refused)
    for order in ({"agent": {"python": "agent:careful"}}, {"python": "agent:careful"}):
        assert site.post("/api/v1/cases/1/replays", json=order).status_code == 422
    assert site.api("replays")["items"] == []


def test_values_out_of_bounds_are_refused_with_their_cause(site_on_each_database):
    site = site_on_each_database
    [id] = site.settle([call(1, "v2")])
    refusals = {
        f"/conversations/{2**63}": (422, "id: Input should be less"),
        f"/incidents/{2**63 - 1}": (404, "There is no incident"),
        "/conversations?tool=a%00b": (422, "tool: must not hold a NUL"),
        "/conversations?limit=100000": (422, "limit: Input should be less"),
        "/conversations?since=0001-01-01T00:00%2B10:00": (422, "since: must be a time"),
        "/conversations?before=yesterday": (422, "before: String should match"),
        "/conversations?signature=x": (422, "signature needs a check"),
        f"/conversations?release={'x' * 2001}": (422, "at most 2000"),
        f"/conversations?x={'x' * 20_000}": (414, "Address too long"),
        "/?period=1y": (422, "period: Input should be"),
        "/sources/claim/checks/x": (404, 'did you mean "claims"?'),
        "/static/none.css": (404, "nothing at this address"),
    }
    for path, (status, cause) in refusals.items():
        response = site.get(path)
        assert (response.status_code, cause in text_of(response)) == (status, True), path[:60]
    form = {"check": LOOKUP, "correct": "true", "note": "x" * 70_000}
    assert site.post(f"/conversations/{id}/reviews", data=form).status_code == 413


@pytest.mark.usefixtures("postgres")
def test_a_database_outage_gives_a_clear_page_and_ends_by_itself(tmp_path):
    with postgres_server() as server, open_site(tmp_path, server.new_database()) as site:
        server.stop()
        page, answer, metrics = site.get("/"), site.get("/api/v1/cases"), site.get("/metrics")
        server.start()
        assert (page.status_code, answer.status_code, metrics.status_code) == (503, 503, 200)
        assert "The database isn't answering" in text_of(page)
        assert "can't use its database" in answer.json()["detail"]
        assert site.get("/").status_code == 200
