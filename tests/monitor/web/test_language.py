import json

from msgspec.structs import replace

from tests.support.dialogue import agent, caller, tool
from tests.support.site import call, text_of
from tracetwin.daemon.recheck import recheck_history
from tracetwin.daemon.reloading import Reloader

SAID = {"en": "I need to move my visit.", "es": "Quiero cambiar mi cita.", "": "Haluaisin siirtää."}


def test_the_list_is_filtered_by_language_once_old_conversations_are_read(site_on_each_database):
    site = site_on_each_database
    calls = [replace(call(n), steps=[caller(text)]) for n, text in enumerate(SAID.values())]
    ids = dict(zip(SAID, site.settle(calls), strict=True))

    def found(**filters):
        return {
            each["id"]: each["language"] for each in site.api("conversations", **filters)["items"]
        }

    assert (set(found().values()), found(language="es")) == ({None}, {})
    site.runtime.fill_languages()
    assert found() == {id: language for language, id in ids.items()}
    assert found(language="ES", release="v1") == {ids["es"]: "es"}
    assert found(language="unknown") == {ids[""]: ""}
    assert site.get("/api/v1/conversations?language=spanish").status_code == 422
    assert site.api(f"conversations/{ids['es']}")["language"] == "es"
    assert "language unknown" in text_of(site.get(f"/conversations/{ids['']}"))
    assert "Language Any en es unknown" in text_of(site.get("/conversations?language="))


def wrongly_unconfirmed():
    steps = [
        caller("I would like to cancel my order, please."),
        agent("Order 4821 is a desk lamp. Shall I cancel it?"),
        caller("No reason to keep it."),
        tool("cancel_order", {"status": "cancelled"}, order_id="4821"),
    ]
    return replace(call(1), steps=steps)


def test_a_verdict_marked_wrong_offers_the_line_that_mends_it(site_with, tmp_path):
    site = site_with(checks=[{"name": "consent", "type": "WritesConfirmed"}])
    [id] = site.settle([wrongly_unconfirmed()])
    assert site.api(f"conversations/{id}")["corrections"] == {}
    site.post(f"/conversations/{id}/reviews", data={"check": "consent", "correct": "false"})
    [line] = site.api(f"conversations/{id}")["corrections"]["consent"]
    assert line["lines"] == "[caller agrees]\nNo reason to keep it.\n"
    assert (line["step"], line["outcome"], line["is_included"]) == (2, "pass", False)
    assert "[caller agrees] No reason to keep it." in text_of(site.get(f"/conversations/{id}"))

    (tmp_path / line["file"]).write_text(line["lines"])
    suite = json.loads((tmp_path / "suite.yaml").read_text())
    (tmp_path / "suite.yaml").write_text(json.dumps(suite | {"include": line["file"]}))
    assert Reloader(site.runtime).reload()
    assert tmp_path / line["file"] in site.runtime.config.files
    rechecked = recheck_history(site.runtime, site.runtime.config.sources[0], lambda _: None)
    assert rechecked.newly_passing == 1
    assert site.api(f"conversations/{id}")["passed"]
