import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.langfuse_server import SECRET_KEY, LangfuseServer
from tests.support.langsmith_server import API_KEY, LangSmithServer
from tests.support.reading import Reading
from tracetwin_connectors.settings import discover, parse_since, source_type
from tracetwin_connectors.source import SourceError
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.yaml_file import YamlFile


def load(tmp_path, **source):
    (path := tmp_path / "source.yaml").write_text(json.dumps(source))
    return YamlFile.read(path).validate(source_type(source["type"]))


@pytest.mark.parametrize(
    ("text", "since"),
    [
        ("7d", timedelta(days=7)),
        ("2027-01-31", datetime(2027, 1, 31, tzinfo=UTC)),
        (20270131, datetime(2027, 1, 31, tzinfo=UTC)),
        ("2027-01-31 09:00+01:00", datetime(2027, 1, 31, 8, tzinfo=UTC)),
    ],
)
def test_since_is_an_age_or_a_date(text, since):
    assert parse_since(text) == since


def test_keys_come_from_the_vendors_variables_unless_the_config_has_them(tmp_path, monkeypatch):
    monkeypatch.setenv("LANGCHAIN_API_KEY", "old")
    monkeypatch.setenv("LANGSMITH_API_KEY", '"new"\n')
    monkeypatch.setenv("LANGSMITH_ENDPOINT", "https://smith.example.com/api/v1/")
    monkeypatch.setenv("LANGSMITH_PROJECT", "other")
    settings = load(tmp_path, type="langsmith", project=2027)
    assert settings.request_headers == {"X-Api-Key": "new"}
    assert settings.origin == "https://smith.example.com 2027"
    assert "new" not in repr(settings)

    monkeypatch.setenv("PHOENIX_COLLECTOR_ENDPOINT", "https://px.example.com/s/team/v1/traces")
    monkeypatch.setenv("PHOENIX_CLIENT_HEADERS", "authorization=Bearer%20k, x-team=a")
    settings = load(tmp_path, type="phoenix")
    assert settings.url == "https://px.example.com/s/team"
    assert settings.request_headers == {"Authorization": "Bearer k", "X-Team": "a"}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"type": "langfuse"}, "set LANGFUSE_PUBLIC_KEY in the environment"),
        ({"type": "phoenix", "url": "localhost:6006"}, "url: should begin with http"),
        ({"type": "phoenix", "url": "http://me:hunter2@host"}, "url: should hold no user"),
        ({"type": "phoenix", "api_key": "hunter2\nx"}, "api_key: should be one line"),
        ({"type": "phoenix", "since": "01/02/2027"}, "is not an age like 7d or a date like"),
        ({"type": "phoenix", "poll": 0}, "poll: should be greater than"),
        ({"type": "phoenix", "projekt": "a"}, 'did you mean "project"'),
    ],
)
def test_a_bad_source_is_refused_with_its_cause(tmp_path, source, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(tmp_path, **source)
    assert "hunter2" not in str(refusal.value)


def test_a_dataset_without_its_sdk_gives_an_install_hint(tmp_path, monkeypatch):
    monkeypatch.setattr(source_type("phoenix"), "SDK", "not_installed")
    assert load(tmp_path, type="phoenix", write_back={"scores": True}).write_back.scores
    with pytest.raises(InputError, match=r"pip install 'tracetwin\[phoenix\]'"):
        load(tmp_path, type="phoenix", write_back={"dataset": "cases"})


def test_projects_are_discovered_without_their_secrets():
    assert discover({"LANGSMITH_PROJECT": "has no key"}) == []
    with LangfuseServer() as langfuse, LangSmithServer() as langsmith:
        environ = {
            "LANGFUSE_HOST": langfuse.url,
            "LANGFUSE_PUBLIC_KEY": "pk-billing",
            "LANGFUSE_SECRET_KEY": SECRET_KEY,
            "LANGSMITH_ENDPOINT": langsmith.url,
            "LANGSMITH_API_KEY": API_KEY,
        }
        assert discover(environ) == [
            {"type": "langfuse", "name": "billing"},
            {"type": "langsmith", "name": "claims", "project": "claims"},
        ]
        with pytest.raises(SourceError, match="LANGFUSE_BASE_URL should begin with http"):
            discover(environ | {"LANGFUSE_BASE_URL": "nowhere"})
        with pytest.raises(SourceError, match='no project "claim"; did you mean "claims"'):
            Reading(langsmith.source("claim")).reader.describe()
