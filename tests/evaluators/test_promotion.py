import pytest

from tracetwin_evaluators import InputError, load_suite
from tracetwin_evaluators.promotion import promote

BEFORE = """\
# Ours, café
checks:
  # Held in 9 of 9.
  - name: a
    type:   NoLoops   # spaced
    shadow: true
  - {name: b, type: NoLoops, shadow: true}
  - shadow: true  # for now
    name: c
    type: NoLoops
  - name: d
    type: NoLoops
    shadow: true
"""
AFTER = (
    BEFORE.replace("spaced\n    shadow: true", "spaced")
    .replace("shadow: true}", "shadow: false}")
    .replace("true  # for", "false  # for")
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_named_checks_change_and_every_other_byte_stays(tmp_path, encoding, newline):
    path = tmp_path / "suite.yaml"
    path.write_text(BEFORE, encoding, newline=newline)
    path.chmod(0o640)
    assert promote(path, ["a", "b", "c"]) == ["a", "b", "c"]
    assert path.read_bytes() == AFTER.replace("\n", newline).encode(encoding)
    assert (path.stat().st_mode & 0o777, len(list(tmp_path.iterdir()))) == (0o640, 1)


def test_an_included_check_is_promoted_in_its_own_file(tmp_path):
    (tmp_path / "learned.yaml").write_text(BEFORE)
    (tmp_path / "suite.yaml").write_text("include: learned.yaml")
    promote(tmp_path / "suite.yaml", ["d"])
    assert [c.name for c in load_suite(tmp_path / "suite.yaml").checks if not c.shadow] == ["d"]


@pytest.mark.parametrize("name", ["a", "b"])
def test_a_shadow_shared_by_an_anchor_is_left_alone(tmp_path, name):
    text = "checks:\n  - &a {name: a, type: NoLoops, shadow: true}\n  - {<<: *a, name: b}\n"
    (path := tmp_path / "suite.yaml").write_text(text)
    with pytest.raises(InputError, match="anchor"):
        promote(path, [name])
    assert path.read_text() == text
