import jsonschema_rs
import pytest
from fastapi.openapi.models import OpenAPI

from tests.support.model_server import model_server, says
from tests.support.servers import wait_for
from tests.support.site import LOOKUP, bad_release
from tracetwin.store import critical_failures
from tracetwin.store.conversations import load_one


@pytest.fixture
def model():
    with model_server(lambda request: says("No idea.")) as server:
        yield {"name": "openai/small", "api_base": server.url, "api_key": "key"}


def test_every_endpoint_answers_as_the_openapi_document_says(site_with, model):
    site = site_with(model=model, replay={"model_plays": []})
    site.settle(bad_release())
    replays = [site.replay(70, agent="candidate"), site.replay(70)]
    with site.runtime.database.write() as session:
        critical_failures.add(session, load_one(session, 70), [LOOKUP], None)
    document = site.get("/openapi.json").json()
    OpenAPI.model_validate(document)
    bodies = {
        "ask_for_fix": {"signature": "file_fnol_claim before lookup_policy"},
        "silence_incident": {"duration": "1h"},
        "review_verdict": {"check": LOOKUP, "correct": True},
    }
    operations = [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]
    assert len(operations) > 15
    for method, template, operation in operations:
        id = 70 if "conversations" in template else 1
        response = site.client.request(
            method,
            template.format(id=id, source="claims", name=LOOKUP),
            params={"replay": replays} if template.endswith("compare") else None,
            json=bodies.get(operation["operationId"], {}) if method == "post" else None,
        )
        assert response.is_success, (template, response.text)
        [(kind, content)] = operation["responses"][str(response.status_code)]["content"].items()
        assert response.headers["content-type"] == kind
        if kind == "application/json":
            assert content["schema"], template
            schema = content["schema"] | {"components": document["components"]}
            jsonschema_rs.validate(schema, response.json())
    wait_for(lambda: "unproven" in site.get("/api/v1/incidents/1").text, what="the fix")


def test_errors_are_json_with_a_cause(site):
    answers = {
        site.get("/api/v1/cases/5"): (404, "There is no case 5"),
        site.get("/api/v1/nothing"): (404, "There is nothing at this address"),
        site.get("/api/v1/incidents/1/accept"): (405, "This address doesn't take"),
        site.post("/api/v1/incidents/1/silence", json={"duration": "soon"}): (422, "duration: "),
    }
    for response, (status, cause) in answers.items():
        assert (response.status_code, response.json()["detail"][: len(cause)]) == (status, cause)
