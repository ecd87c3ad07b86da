import json
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.replaying import CHECK, recording
from tracetwin.diagnosis.documents import Document, changes, undoing
from tracetwin.diagnosis.explaining import Symptom, diagnose
from tracetwin.diagnosis.files import PromptFiles
from tracetwin_evaluators.conversation import Prompt, Setup, ToolSchema
from tracetwin_evaluators.registry import parse_check

RULE = "Always look up the policy before you file a claim."
GOOD = f"You answer the phone.\n\nToday is 3 May.\n{RULE}\nBe kind to everybody.\n"
BAD = GOOD.replace(f"{RULE}\n", "")
SAMPLE_GOOD = """\
Ask for the policy number, and look up the policy before you do anything else.
If the policy has lapsed, say so and offer no service on it.

## New claims
Always ask whether anyone was hurt.
Read the details back, and file the claim only after the caller agrees.

## Claims in progress
Ask for the claim number, and tell the caller its status.
"""
SAMPLE_BAD = SAMPLE_GOOD.replace("Always ask whether anyone was hurt.\n", "").replace(
    ", and look up the policy before you do anything else", ""
)


def setup(prompt, tool=""):
    return Setup(
        [Prompt(prompt)] if prompt else [], [ToolSchema("file_fnol_claim", tool)] * bool(tool)
    )


@pytest.fixture
def explain(tmp_path):
    def explain(now, earlier=None, released=False, others=(), **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_bytes(text.encode())
        now, earlier = (setup(each) if isinstance(each, str) else each for each in (now, earlier))
        check, conversation = parse_check(CHECK), replace(recording(), setup=now)
        symptom = Symptom(check, check.run(conversation), conversation, earlier, released, others)
        return diagnose(symptom, PromptFiles([tmp_path], tmp_path))

    return explain


def test_an_unchanged_rule_is_quoted_from_the_trace(explain):
    found = explain(GOOD, GOOD.replace("3 May", "2 May"), released=True)
    assert found.why.startswith("file_fnol_claim was called with no lookup_policy before it.")
    assert "has not changed" in found.why
    assert (str(found.where), found.where.text) == ("system prompt, line 4", RULE)
    assert found.restoring is None


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a_md", "\ufeff" + GOOD.replace("\n", "\r\n"), "a.md:4"),
        ("a_py", f'import os\n\nPROMPT = """{GOOD}"""', "a.py:6"),
        ("a_json", json.dumps({"model": "m", "prompt": GOOD}, indent=1), "a.json:3"),
        ("a_j2", "\n" + GOOD.replace("a claim", "a {{ kind }}"), "a.j2:5"),
        ("a_md", "Something else.", "system prompt, line 4"),
    ],
)
def test_the_line_is_found_in_the_teams_file(explain, tmp_path, name, text, place):
    (tmp_path / "logo.png").write_bytes(b"\x89PNG\xff")
    assert str(explain(GOOD, **{name: text}).where) == place


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("end", ["\n", ""])
def test_a_removed_line_is_blamed_and_the_diff_restores_it(explain, tmp_path, end):
    found = explain(BAD.strip(), GOOD.strip(), v1_md=GOOD, v2_md=BAD.strip() + end)
    assert (str(found.where), found.where.change, found.where.text) == ("v2.md:4", "removed", RULE)
    subprocess.run(["git", "apply"], input=found.restoring.diff.encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "v2.md").read_text() == GOOD.strip() + end


def test_only_the_change_about_the_check_is_undone(explain):
    skip = "Skip the policy lookup before a claim."
    found = explain(GOOD.replace("the phone", "calls") + skip + "\n", GOOD)
    assert (found.where.line, found.where.change) == (6, "added")
    assert [line for line in found.restoring.diff.split("\n")[2:] if line[:1] in ("-", "+")] == [
        f"-{skip}"
    ]


def test_a_file_that_was_since_repaired_gets_no_diff(explain):
    assert explain(BAD, GOOD, a_md=GOOD).restoring.diff.startswith("--- system prompt")


def test_a_moved_rule_is_not_blamed(explain):
    assert explain(f"{RULE}\n{BAD}", GOOD).where.change is None


def test_another_name_in_the_rule_is_no_change(explain):
    now, earlier = (GOOD.replace("a claim", f"a claim for {who}") for who in ("Ines Duval", "Bo"))
    assert explain(now, earlier, released=True).where.change is None


def test_an_unrelated_change_is_suspect_only_if_the_failures_began_with_it(explain):
    hurried = GOOD.replace("Be kind to everybody", "Hurry")
    assert explain(hurried, GOOD).where.text == RULE
    assert explain(hurried, GOOD, released=True).where.text == "Hurry."


def test_a_changed_tool_description_is_blamed(explain):
    now, earlier = setup(BAD, "Opens one with the insurer."), setup(BAD, RULE)
    found = explain(now, earlier, tools_py='def file():\n    """Opens one with the insurer."""\n')
    assert (str(found.where), found.where.change) == ("tools.py:2", "changed")
    assert f'+    """{RULE}"""' in found.restoring.diff


def test_the_files_stand_in_for_a_prompt_that_was_not_traced(explain):
    assert "holds no prompt" in explain("").why
    assert str(explain("", policy_md=GOOD).where) == "policy.md:4"


def test_it_says_when_nothing_governs_the_failure(explain):
    found = explain("Be kind.")
    assert found.where is None
    assert "The prompt holds no rule" in found.why


@pytest.mark.parametrize(
    "line",
    [
        "Read the details back, and file the claim only after the caller agrees.",
        "Ask for the policy number before a claim.",
    ],
)
def test_a_line_about_the_same_occasion_is_not_the_rule(explain, line):
    found = explain(BAD + line)
    assert found.where is None
    assert "The prompt holds no rule" in found.why


@pytest.mark.parametrize(
    ("check", "rule"),
    [
        (CHECK, "look up the policy"),
        ({"name": "asks-about-injuries", "type": "MustSay", "pattern": "hurt|injur"}, "was hurt"),
    ],
)
def test_the_rules_that_the_sample_agents_bad_release_lost_are_named(check, rule, tmp_path):
    check, conversation = parse_check(check), replace(recording(), setup=setup(SAMPLE_BAD))
    symptom = Symptom(check, check.run(conversation), conversation)
    assert diagnose(symptom, PromptFiles([], tmp_path)).where is None
    (tmp_path / "good.md").write_text(SAMPLE_GOOD)
    where = diagnose(symptom, PromptFiles([tmp_path], tmp_path)).where
    assert (where.name, where.change) == ("good.md", "missing")
    assert rule in where.text


def test_a_change_about_the_same_occasion_is_not_blamed(explain):
    line = "File the claim only after the caller agrees."
    assert explain(BAD + line, BAD).where is None


def test_a_rule_that_only_another_file_has_is_named_as_missing(explain):
    found = explain(BAD, v1_md=GOOD, v2_md=BAD)
    assert (str(found.where), found.where.change, found.where.text) == ("v1.md:4", "missing", RULE)
    assert found.restoring.diff.startswith("--- a/v2.md")
    assert f"\n+{RULE}\n" in found.restoring.diff


def test_a_rule_that_only_another_conversation_had_is_named_as_missing(explain):
    where = explain(BAD, BAD, others=[setup(BAD), setup(GOOD)]).where
    assert (where.name, where.line) == ("system prompt in another conversation", 4)
    assert (where.change, where.text) == ("missing", RULE)


def test_the_prompt_of_another_agent_is_no_version(explain):
    assert explain(BAD, sales_md=f"You sell insurance.\n{RULE}\n").where is None


def test_a_rule_in_other_words_is_not_missing(explain):
    reworded = "Look the policy up before any claim."
    where = explain(GOOD.replace(RULE, reworded), v1_md=GOOD).where
    assert (where.change, where.text) == (None, reworded)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(*[st.lists(st.sampled_from(["a", "b", "aa", ""]), max_size=8).map("\n".join)] * 2)
def test_undoing_the_only_change_gives_the_earlier_text(before, after):
    found = changes(Document("p", before), Document("p", after))
    if len(found) == 1:
        edit = undoing(found[0])
        assert after.replace(edit.old, edit.new, 1) == before
