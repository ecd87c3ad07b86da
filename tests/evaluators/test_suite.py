import subprocess
import sys

import jsonschema_rs
import pytest

from tests.evaluators.build import agent, call, handoff, outcome, talk, user
from tests.evaluators.test_public_data import EXAMPLES
from tracetwin_evaluators import (
    ForbiddenCall,
    InputError,
    MaxTurns,
    MustNotSay,
    Rule,
    Suite,
    ToolArgsContain,
    load_suite,
    parse_check,
)
from tracetwin_evaluators.audit import Audit
from tracetwin_evaluators.registry import CHECK_TYPES
from tracetwin_evaluators.schema import suite_schema
from tracetwin_evaluators.yaml_file import YamlFile


@pytest.mark.parametrize(
    ("check", "line", "cause"),
    [
        ("type: MaxTurn", 3, 'unknown type "MaxTurn"; did you mean "MaxTurns"?'),
        ("type: MaxTurns; mx: 1", 4, 'unknown key "mx"; did you mean "max"?'),
        ("type: MaxTurns", 2, 'missing key "max"'),
        ("max: 1", 2, 'missing key "type"'),
        ("type: MaxTurns; max: -1", 4, "max: should be greater than or equal to 0"),
        ("type: MaxTurns; max: yes", 4, "max: should be a valid integer"),
        ('type: MaxTurns; max: 1; when: caled("x")', 5, 'did you mean "called"?'),
        ("type: MaxTurns; max: 1; when: args.x > 1", 5, '"args" belongs to one call'),
        ("type: MaxTurns; max: 1; when: turns >", 5, "Syntax error"),
        ('type: MaxTurns; max: 1; when: count("x")', 5, "must be true or false"),
        ('type: Rule; require: caller_said("(")', 4, "invalid pattern"),
        ("type: MustSay; pattern: a(?=b)", 4, "no lookaround"),
        ("type: MustSay", 2, "exactly one of"),
        ("type: ToolCallCount; min: 2; max: 1", 4, '"min" is above "max"'),
        ("type: ForbiddenCall; tool_name: x; args: {a: {$patern: b}}", 5, 'mean "$pattern"?'),
        ("type: ArgsGrounded; args: ['a..b']", 4, "is not a path"),
        ("type: nowhere:Mine", 3, "No module named 'nowhere'"),
    ],
)
def test_a_bad_check_is_refused_with_its_line_and_cause(load, check, line, cause):
    with pytest.raises(InputError) as refused:
        load("checks:\n  - name: mine\n    " + check.replace("; ", "\n    "))
    assert refused.value.line == line
    assert refused.value.cause.startswith('check "mine": ')
    assert cause in refused.value.cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        ("checks:", "no checks"),
        ("check: []", 'did you mean "checks"?'),
        ("checks: [MaxTurns]", "needs keys and values"),
        ("include: suite.yaml", "includes itself"),
        ("include: gone.yaml", "there is no file"),
        ("let: {a: b}", 'let: a: unknown name "b"'),
        (
            "checks: [{name: a, type: NoLoops}, {name: a, type: NoLoops}]",
            "already one of this name",
        ),
        ("checks: [{type: NoLoops}, {type: NoLoops}]", "already one of this name"),
    ],
)
def test_a_bad_suite_is_refused(load, text, cause):
    with pytest.raises(InputError, match=r"suite.yaml:\d") as refused:
        load(text)
    assert cause in refused.value.cause


def test_includes_come_first_and_once_and_share_their_definitions(load):
    suite = load(
        "include: [a.yaml, base.yaml]\nchecks: [{name: c, type: Rule, require: turns < limit}]",
        a_yaml="include: base.yaml\nchecks: [{name: a, type: NoLoops}]",
        base_yaml="let: {limit: 2, unused: 3}\nchecks: [{name: base, type: NoLoops}]",
    )
    assert [check.name for check in suite.checks] == ["base", "a", "c"]
    assert [path.name for path in suite.files] == ["suite.yaml", "a.yaml", "base.yaml"]
    assert suite.checks[2].to_dict()["let"] == {"limit": "2"}


def test_a_number_with_a_leading_zero_stays_text(load):
    suite = load("checks: [{type: ToolArgsContain, tool_name: a, required: {zip: 02134, n: 0}}]")
    assert suite.checks[0].required == {"zip": "02134", "n": 0}


def test_unnamed_checks_get_distinct_names():
    suite = Suite(ToolArgsContain(tool_name="file", required={"a": value}) for value in (1, 2))
    first, second = (check.name for check in suite.checks)
    assert first == "tool-args-contain-file"
    assert second.startswith(first + "-")


def test_an_extra_check_replaces_its_namesake():
    suite = Suite([MaxTurns(name="a", max=1), MaxTurns(max=5)])
    extended = suite.with_checks([MaxTurns(name="a", max=2), MaxTurns(max=6)])
    assert [check.max for check in extended.checks] == [5, 2, 6]


def test_a_check_in_shadow_is_recorded_and_fails_nothing():
    report = Suite([MaxTurns(max=0, shadow=True)]).run(talk(user("Hi")))
    assert (report.passed, report.verdicts[0].outcome) == (True, "fail")


def test_scoping_to_a_release_and_to_an_agent():
    check = MaxTurns(max=0, release="v2.*")
    outcomes = [outcome(check, user("Hi"), release=release) for release in ("v2.1", "v1", None)]
    assert outcomes == ["fail", "skip", "skip"]
    steps = (agent("Refund", agent="a"), call("pay", agent="a"), handoff("a", "b"), agent("Hi"))
    for kind, options in ((MustNotSay, {"text": "refund"}), (ForbiddenCall, {"tool_name": "pay"})):
        outcomes = [outcome(kind(agent=name, **options), *steps) for name in "abc"]
        assert outcomes == ["fail", "pass", "skip"]


def test_the_version_changes_only_with_what_decides_outcomes():
    rule = {"tool_name": ["a", "b"], "require": "args.x > n", "let": {"n": "1"}}
    alike = [
        {"name": "x", "description": "y", "policy": "z", "severity": "info", "shadow": True},
        {"tool_name": ["b", "a"], "require": "args.x\n  >n  // why", "successful_only": False},
        {"let": {"n": " 1", "unused": "2"}},
    ]
    unlike = [{"tool_name": "a"}, {"let": {"n": "2"}}, {"when": "turns > 1"}, {"release": "v1"}]
    assert {Rule(**rule | edit).version for edit in alike} == {Rule(**rule).version}
    assert len({Rule(**rule | edit).version for edit in [{}, *unlike]}) == 5


@pytest.mark.parametrize("domain", ["airline", "retail"])
def test_checks_survive_being_written_out_and_fit_the_schema(domain):
    path = EXAMPLES / domain / "suite.yaml"
    for check in load_suite(path).checks:
        again = parse_check(check.to_dict())
        assert (again.to_dict(), again.version) == (check.to_dict(), check.version)
    jsonschema_rs.validate(suite_schema(), YamlFile.read(path).data)


def test_the_schema_refuses_what_the_loader_does():
    validator = jsonschema_rs.validator_for(suite_schema())
    for check in ({"type": "MaxTurns", "mx": 1}, {"type": "MaxTurn"}, {"max": 1}):
        assert not validator.is_valid({"checks": [check]})
    assert validator.is_valid({"checks": [{"type": "mine:Own", "anything": 1}]})


def test_the_schema_describes_own_and_inherited_options():
    options = suite_schema()["$defs"]["MaxTurns"]["properties"]
    assert options["max"]["description"] == "The most messages from the caller."
    assert options["shadow"]["description"].startswith("Record its verdicts")


def test_the_audit_names_unknown_tools_and_idle_or_broken_checks():
    suite = Suite(
        [
            MaxTurns(name="typo", max=1, when='called("file_clam")'),
            MaxTurns(name="idle", max=1, release="v9"),
            Rule(name="broken", tool_name="file_claim", require="args.x"),
            MaxTurns(name="fine", max=1),
        ]
    )
    audit, conversation = Audit(suite), talk(call("file_claim"))
    audit.add(conversation, suite.run(conversation))
    assert dict(audit.concerns()) == {
        "typo": 'tool "file_clam" was never seen; did you mean "file_claim"?',
        "idle": "never applied to any of 1 conversations",
        "broken": "broke on 1 of 1 conversations",
    }


def test_importing_the_package_or_the_plugin_loads_nothing_heavy():
    code = (
        "import sys, tracetwin_evaluators.errors, tracetwin.pytest_plugin;"
        "print(*{'pydantic', 'msgspec', 're2', 'ruamel'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_reference_names_every_check_and_option():
    page = (EXAMPLES.parent / "docs" / "check-reference.md").read_text()
    shared, *sections = page.split("\n### ")
    by_name = {section.partition("\n")[0]: section for section in sections}
    assert by_name.keys() == {
        name
        for name, kind in CHECK_TYPES.items()
        if kind.__module__.startswith("tracetwin_evaluators")
    }
    for name, section in by_name.items():
        assert all(f"`{option}`" in shared + section for option in CHECK_TYPES[name].model_fields)


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("max_turns: 3", 'did you mean "max"?'),
        ("release: 2.10", "put it in quotes"),
        ('when: called("a") and called("b")', 'write "&&" for "and"'),
        ('when: !called("a")', 'a value that starts with "!"'),
        ("when: !flag", 'a value that starts with "!"'),
    ],
)
def test_a_natural_guess_is_told_what_to_write(tmp_path, line, hint):
    (tmp_path / "suite.yaml").write_text(f"checks:\n- type: MaxTurns\n  max: 1\n  {line}\n")
    with pytest.raises(InputError) as refusal:
        load_suite(tmp_path / "suite.yaml")
    assert hint in str(refusal.value)


def test_one_path_needs_no_brackets():
    written = {"type": "PrecededBy", "tool_name": "a", "earlier": "b"}
    assert parse_check(written | {"same": "id"}) == parse_check(written | {"same": ["id"]})
