import pytest

from tracetwin.replay.settings import AgentSpec
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.yaml_file import YamlFile


def read(folder, text):
    (folder / "agent.yaml").write_text(text)
    return YamlFile.read(folder / "agent.yaml").validate(AgentSpec)


def test_a_module_is_looked_for_beside_the_file_that_names_it(tmp_path):
    assert read(tmp_path, "python: claims.agent:build").folder == tmp_path


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{}", "give one of"),
        ("python: a:b\nurl: http://localhost", "give one of"),
        ("python: claims/agent.py", "is not a module and a name"),
        ("url: localhost:8000", "should start with http"),
        ("url: http://localhost:port", "is not a valid address"),
        ("url: ws://", "is not a valid address"),
        ("python: a:b\nprompts: {}", ':2:1: "prompts" does not apply to the python adapter'),
        ("recorded: true\nprompt: fix.md", "fix.md does not exist"),
    ],
)
def test_a_bad_agent_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
