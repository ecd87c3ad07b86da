"""The pages in Chromium, and behind nginx."""

import json
import shutil
from contextlib import contextmanager

import httpx
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from tests.support.browser import CHROMIUM, chromium
from tests.support.cli import json_lines, tracetwin
from tests.support.replaying import CHECK
from tests.support.servers import answers, free_port, running, wait_for
from tests.support.site import LOOKUP, TOKEN, bad_release, write_config
from tests.support.slack_server import links, slack_server
from tracetwin.config import load_config
from tracetwin.daemon.service import Daemon, serving
from tracetwin_connectors import to_openai_messages
from tracetwin_evaluators.conversation import Handoff, Message, Prompt, Setup, ToolCall, ToolSchema

MARKUP = """"'></pre></title></select><i class="planted">{{ 1 + 1 }}</i>"""
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
  scgi_temp_path tmp; uwsgi_temp_path tmp;
  server { listen 127.0.0.1:%d; %s }
}
"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@contextmanager
def tab(browser, **options):
    """Fails on anything that the browser complains of, such as a breach of the CSP."""
    complaints = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page
    # A link to a step takes the focus before the page's own autofocus can.
    assert [each for each in complaints if not each.startswith("Autofocus processing")] == []


@contextmanager
def nginx(folder, port, location):
    if not (program := shutil.which("nginx")):
        pytest.skip("nginx is not on PATH")
    (folder / "nginx.conf").write_text(
        NGINX % (port, f"{location} location = /up {{ return 200; }}")
    )
    with running([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]):
        wait_for(lambda: answers(f"http://127.0.0.1:{port}/up"), what="nginx")
        yield


def test_from_the_slack_link_to_a_proven_fix_and_its_case(browser, tmp_path):
    with slack_server() as slack:
        config = write_config(
            tmp_path,
            listen=f"127.0.0.1:{free_port()}",
            slack={"webhook_url": slack.webhook_url},
            auth={"token": TOKEN},
        )
        records = [
            {
                "id": each.id,
                "started_at": each.started_at.isoformat(),
                "metadata": {"release": each.release},
                "messages": to_openai_messages(each),
            }
            for each in bad_release()
        ]
        (tmp_path / "traces/calls.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in records))
        phone = {"viewport": {"width": 390, "height": 700}}
        with Daemon(load_config(config)).running(), tab(browser, **phone) as page:
            link = links(wait_for(lambda: slack.messages, what="the alert")[0])["Replay"]
            assert TOKEN not in link
            page.goto(link)
            page.get_by_label("Token").fill(TOKEN)
            page.keyboard.press("Enter")

            failing = page.locator(".step.failing")
            expect(failing).to_be_in_viewport()
            expect(failing).to_contain_text("file_fnol_claim was called with no lookup_policy")
            assert page.url == link

            for agent, verdict in (("production", "Reproduced"), ("candidate", "Fixed")):
                page.get_by_label("Replay against").select_option(agent)
                page.get_by_role("button", name="Replay").click()
                expect(page.get_by_role("status")).to_contain_text(verdict)

            with page.expect_download() as download:
                page.get_by_role("link", name="Download the case").click()
            download.value.save_as(tmp_path / download.value.suggested_filename)
            command = page.locator(".copyable pre").text_content().split()

    local = tracetwin(*command[1:], "--json", cwd=tmp_path)
    assert (local.returncode, json_lines(local)[0]["status"]) == (0, "fixed"), local.stderr
    assert not (tmp_path / "ran-for-real").exists()


def test_a_small_chart_leads_to_its_failures_by_mouse_and_by_keyboard(browser, site_with):
    site = site_with(listen=f"127.0.0.1:{free_port()}")
    site.settle(bad_release())
    with serving(site.runtime), tab(browser) as page:
        page.goto(site.runtime.config.public_url)
        page.locator(".sparkline a").last.click()
        expect(page.locator("tbody tr").first).to_contain_text("call-79")
        clicked = page.url

        page.goto(site.runtime.config.public_url)
        page.get_by_role("link", name=LOOKUP, exact=True).focus()
        for key in ("Tab", "Tab"):  # The whole chart is one stop.
            page.keyboard.press(key)
        expect(page.locator("td a.count:focus")).to_have_text("20")
        for key in ("Shift+Tab", "End", "ArrowLeft", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        expect(page).to_have_url(clicked)


def with_markup(conversation):
    """With markup in every field that a trace fills, and no room to wrap it."""
    long = MARKUP * 8 + "x" * 300
    steps = [
        Message(role="user", content=long, agent=MARKUP),
        ToolCall(tool=MARKUP, args={MARKUP: MARKUP}, result=MARKUP),
        ToolCall(tool=MARKUP, args={MARKUP: long}, result={MARKUP: long}),
        ToolCall(tool=MARKUP, args=MARKUP, error=MARKUP),
        Handoff(from_agent=MARKUP, to_agent=MARKUP),
    ]
    is_bad = conversation.release == "v2"
    return replace(
        conversation,
        id=f"{MARKUP}{conversation.id}",
        steps=steps + conversation.steps,
        setup=Setup([Prompt(long if is_bad else "Be kind.", MARKUP)], [ToolSchema(MARKUP)]),
        release=f"{MARKUP}{conversation.release}",
        model=MARKUP,
        environment=MARKUP,
        tags=[MARKUP],
        metadata={MARKUP: MARKUP},
        url=f"https://vendor.example/{MARKUP}",
    )


def test_markup_in_any_field_stays_text_and_every_page_fits_a_phone(browser, site_with):
    quoting = {"name": "no-strangers", "type": "ForbiddenCall", "tool_name": "*planted*"}
    agents = {"candidate": {"python": "agent:careful", "dropped_tools": [MARKUP]}}
    listen = f"127.0.0.1:{free_port()}"
    site = site_with(listen=listen, checks=[CHECK, quoting], agents=agents)
    calls = [*map(with_markup, bad_release())]
    *_, incomplete = site.settle([*calls, replace(calls[0], id="gaps", gaps=[MARKUP])])
    first = site.replay(70, agent="candidate", from_turn=1, utterance=MARKUP)
    second = site.replay(70)
    case = site.api("conversations/70")["case_id"]
    site.post("/conversations/70/reviews", data={"check": LOOKUP, "correct": False, "note": MARKUP})
    paths = [
        *("/", f"/sources/claims/checks/{LOOKUP}", "/incidents/1", "/incidents/1/replay"),
        *("/conversations", f"/conversations?check={MARKUP}&signature={MARKUP}&tool={MARKUP}"),
        *("/conversations/70", f"/conversations/{incomplete}", "/cases", f"/cases/{case}"),
        *(f"/replays/{first}", f"/replays/compare?replay={first}&replay={second}"),
    ]
    with serving(site.runtime), tab(browser, viewport={"width": 360, "height": 700}) as page:
        for path in paths:
            assert page.goto(f"http://{listen}{path}").ok, path
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert page.locator(".planted").count() == 0, path
            assert "></pre></title>" in page.locator("main").text_content(), path
            assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_the_keyboard_walks_the_transcript_and_returns_to_the_failure(browser, site_with):
    listen = f"127.0.0.1:{free_port()}"
    site = site_with(listen=listen)
    site.settle(bad_release())
    with serving(site.runtime), tab(browser) as page:
        page.goto(f"http://{listen}/conversations")
        page.keyboard.press("j")
        page.keyboard.press("Enter")
        expect(page.locator("#step-3")).to_be_focused()
        page.wait_for_load_state()
        for key, step in (("k", 2), ("k", 1), ("j", 2), ("f", 3)):
            page.keyboard.press(key)
            expect(page.locator(f"#step-{step}")).to_be_focused()


@pytest.mark.parametrize(
    ("prefix", "upstream_path"),
    [("", ""), ("/tools/tracetwin", ""), ("/tools/tracetwin", "/")],
    ids=["at the root", "prefix passed on", "prefix taken off"],
)
def test_behind_a_proxy_that_signs_people_in(browser, site_with, tmp_path, prefix, upstream_path):
    port, listen = free_port(), f"127.0.0.1:{free_port()}"
    public_url = f"http://localhost:{port}{prefix}"
    auth = {"proxy": {"addresses": ["127.0.0.1"]}}
    site = site_with(listen=listen, public_url=public_url, auth=auth)
    site.settle(bad_release())
    (tmp_path / "users").write_text("on-call:{PLAIN}password\n")
    location = f"""location {prefix}/ {{
        auth_basic tracetwin; auth_basic_user_file users;
        proxy_set_header Host $http_host;
        proxy_set_header X-Forwarded-User $remote_user;
        proxy_set_header X-Forwarded-For 203.0.113.9;
        proxy_pass http://{listen}{upstream_path};
    }}"""
    options = {
        "http_credentials": {"username": "on-call", "password": "password"},
        "extra_http_headers": {"X-Forwarded-User": "someone-else"},
        "java_script_enabled": False,
    }
    with serving(site.runtime), nginx(tmp_path, port, location), tab(browser, **options) as page:
        page.goto(f"{public_url}/incidents/1/replay")
        expect(page.locator(".step.failing")).to_have_css("border-left-width", "3px")
        page.get_by_role("link", name="Incident #1").click()
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator("main")).to_contain_text("on-call has acknowledged it")
        assert page.url == f"{public_url}/incidents/1"
        page.get_by_role("link", name="Audit log").click()
        expect(page.locator("tbody .name")).to_have_text(["on-call", "on-call"])
        assert httpx.get(f"http://{listen}/").status_code == 403


def test_token_sign_in_works_under_a_prefix_behind_a_plain_proxy(browser, site_with, tmp_path):
    port, listen = free_port(), f"127.0.0.1:{free_port()}"
    public_url = f"http://localhost:{port}/tracetwin"
    site = site_with(listen=listen, public_url=public_url, auth={"token": TOKEN})
    site.settle(bad_release())
    location = f"location /tracetwin/ {{ proxy_pass http://{listen}/; }}"
    with serving(site.runtime), nginx(tmp_path, port, location), tab(browser) as page:
        page.goto(f"{public_url}/incidents/1/replay#step-1")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator(".step.failing")).to_be_visible()
        assert page.url == f"{public_url}/incidents/1/replay#step-1"
        assert [cookie["path"] for cookie in page.context.cookies()] == ["/tracetwin/"]
