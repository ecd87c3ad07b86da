import pytest

from tests.support.workspace import Workspace
from tracetwin.config import load_config
from tracetwin_evaluators.errors import InputError


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a webhook_url"),
        ({"token": "t", "routes": [{"severities": "critical", "channel": None}]}, "needs quotes"),
        ({"channel": "#a"}, "needs a token"),
        ({"webhook_url": "hooks.slack.com/secret"}, "must be a URL"),
        ({"webhook_url": "http://hooks.slack.com/secret"}, "in the clear"),
        ({"token": "secret", "routes": [{"channel": "#a"}]}, "needs sources or severities"),
    ],
)
def test_bad_slack_settings_are_refused_without_showing_the_secret(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause) as error:
        load_config(Workspace(tmp_path, slack=settings).path)
    assert "/secret" not in str(error.value)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"name": "ops"}, 'more than one entry is named "ops"'),
        ({"name": "https://x.example/secret"}, "name"),
        ({"sources": "clams"}, 'no source is named "clams"'),
    ],
)
def test_bad_webhooks_are_refused(tmp_path, entry, cause):
    webhooks = [{"url": "http://127.0.0.1:1"} | each for each in ({"name": "ops"}, entry)]
    with pytest.raises(InputError, match=cause) as error:
        load_config(Workspace(tmp_path, webhooks=webhooks).path)
    assert "/secret" not in str(error.value)
