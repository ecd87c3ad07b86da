from tests.support.site import bad_release, call, text_of
from tracetwin.web.views import flows
from tracetwin_evaluators.conversation import ToolCall

TOW = "send_<b>tow"


def towed(number):
    conversation = call(number, "v2")
    conversation.steps.append(ToolCall(tool=TOW, args={}, result="sent"))
    return conversation


def test_the_page_draws_the_graph_and_a_curve_for_each_release(site_on_each_database):
    site = site_on_each_database
    assert "No flows yet" in text_of(site.get("/flows"))
    site.settle([*bad_release()[:60], *map(towed, range(60, 70))])
    page = site.get("/flows")
    assert (page.text.count("<path"), page.text.count('class="chart curve"')) == (1, 3)
    assert TOW not in page.text
    assert "Breaks at complexity 2" in text_of(page)
    view = site.api("flows", source="claims")
    assert [(e["between"], e["conversations"]) for e in view["edges"]] == [
        (["file_fnol_claim", TOW], 10)
    ]
    assert view["uncovered"] == []
    assert site.get("/flows?source=other").status_code == 404


def test_it_reads_only_the_latest_conversations(site, monkeypatch):
    monkeypatch.setattr(flows, "LATEST", 20)
    site.settle(bad_release())
    assert site.api("flows")["flows"][0]["failures"] == [20, 20]
