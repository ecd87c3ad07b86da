from msgspec.structs import replace

from tests.support.dialogue import caller
from tests.support.site import call, text_of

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
