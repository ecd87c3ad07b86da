"""A replay's cost before it starts, its evidence afterwards, and the step that decides."""

from tests.support.site import bad_release, text_of


def test_a_page_shows_the_cost_the_evidence_and_the_deciding_step(site_with):
    site = site_with(replay={"rule_out": 0.6, "baseline": "production"})
    failed = site.settle(bad_release())[-1]
    assert "it takes 4 runs, about" in text_of(site.get(f"/conversations/{failed}"))

    fixed = site.replay(failed, agent="candidate")
    page = text_of(site.get(f"/replays/{fixed}"))
    assert "failed 0 of 5; under 46% at 95% confidence; the baseline: failed 5 of 5" in page
    assert "Find the step that decides" in page

    located = site.replay(failed, agent="production", locate="true")
    page = text_of(site.get(f"/replays/{located}"))
    assert "Decides failed 4 of 4" in page
    assert "--locate" in page
    assert site.api(f"replays/{located}")["result"]["steps"][-1]["decides"]

    case = site.api(f"conversations/{failed}")["case_id"]
    both = {"agent": "production", "locate": True, "from_step": 1}
    assert "only one of" in site.post(f"/api/v1/cases/{case}/replays", json=both).text
