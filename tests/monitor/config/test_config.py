from datetime import timedelta

import pytest

from tracetwin.config import load_config
from tracetwin_evaluators.errors import InputError

SOURCE = "sources:\n  - name: claims\n    type: file\n    path: exports/\n    suite: suite.yaml\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "suite.yaml").write_text("checks:\n  - {name: short, type: MaxTurns, max: 20}\n")

    def load(text, **options):
        (tmp_path / "tracetwin.yaml").write_bytes(text if type(text) is bytes else text.encode())
        return load_config(tmp_path / "tracetwin.yaml", **options)

    return load


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(SOURCE)
    assert config.database == f"sqlite:///{tmp_path}/tracetwin.db"
    assert config.sources[0].connector.path == tmp_path / "exports"
    assert config.public_url == "http://127.0.0.1:8470"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    text = f"\n{SOURCE}\n".replace("\n", "\r\n").encode(encoding)
    assert load(text).sources[0].connector == load(SOURCE).sources[0].connector


def test_variables_are_read_as_text_and_may_have_defaults(load, monkeypatch):
    monkeypatch.setenv("FOLDER", "a: [b]")
    config = load(SOURCE.replace("exports/", "${FOLDER}/${UNSET:-in}/$${KEPT}"))
    assert config.sources[0].connector.path.parts[-3:] == ("a: [b]", "in", "${KEPT}")


def test_since_from_the_command_line_survives_a_reload(load):
    assert load(SOURCE, since="7d").reloaded().sources[0].connector.since == timedelta(days=7)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (SOURCE + "slak: {}\n", 6, 'unknown key "slak"; did you mean "slack"?'),
        (SOURCE + "    agent: {}\n", 6, 'did you mean "agents"?'),
        (SOURCE.replace("path:", "paht:"), 4, 'did you mean "path"?'),
        (SOURCE.replace("file", "fenix"), 3, 'unknown source type "fenix"'),
        (SOURCE.replace("    path: exports/\n", ""), 2, 'missing key "path"'),
        (SOURCE.replace("suite.yaml", "gone.yaml"), 5, "no such file"),
        (SOURCE.replace("claims", "my claims"), 2, "with no spaces"),
        (SOURCE + "    sample: 2\n", 6, "sample: should be less than or equal to 1"),
        (SOURCE + "    settle: {idle: soon}\n", 6, '"soon" is not a duration'),
        (SOURCE + SOURCE.removeprefix("sources:\n"), 6, 'already a source named "claims"'),
        (SOURCE + "slack: {webhook_url: '${UNSET}'}\n", 6, "variable UNSET is not set"),
        (SOURCE + "listen: 0.0.0.0:8470\n", 6, "set auth.token"),
        (SOURCE + "listen: everywhere\n", 6, "expected HOST:PORT"),
        (SOURCE + "database: mysql://u:hunter2@db/x\n", 6, "expected sqlite:///FILE"),
        (SOURCE + "database: postgresql://u:a@hunter2@db/x\n", 6, "write @ as %40"),
        (SOURCE + "database: postgresql://u:hunter2/x\n", 6, "HOST:PORT"),
        (SOURCE + "replay: {automatic: {agent: x}}\n", 6, 'no agent is named "x"'),
        (SOURCE + "webhooks: [{url: 'https://a.test', sources: [claim]}]\n", 6, 'mean "claims"'),
        (SOURCE + "    detection: {ceilings: {shrt: 0.5}}\n", 6, 'did you mean "short"'),
        (SOURCE + "sources: []\n", 6, 'duplicate key "sources"'),
        (SOURCE + "\tlisten: x\n", 6, "invalid YAML"),
        ("", 1, "expected keys and values"),
    ],
)
def test_a_fault_is_refused_with_its_line_and_cause(load, text, line, cause):
    with pytest.raises(InputError) as refusal:
        load(text)
    assert (refusal.value.path.name, refusal.value.line) == ("tracetwin.yaml", line)
    assert cause in refusal.value.cause
    assert "hunter2" not in str(refusal.value)


def test_a_fault_in_a_suite_names_the_suite(load, tmp_path):
    (tmp_path / "suite.yaml").write_text("checks:\n  - type: MaxTurns\n    maxx: 3\n")
    with pytest.raises(InputError, match=r'suite\.yaml:3:5: .*did you mean "max"'):
        load(SOURCE)


def test_a_tiny_file_that_stands_for_a_huge_one_is_refused(load):
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(12)]
    with pytest.raises(InputError, match="more than the limit"):
        load("\n".join(["a0: &a0 [x]", *levels]))
