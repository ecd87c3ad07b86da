from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.support.dialogue import agent, caller, claim_call, dialogue, tool
from tracetwin.replay.cases.case import case_from_conversation, dump_case, load_case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.cases.quick_yaml import read_yaml
from tracetwin.replay.cases.staleness import stale_against
from tracetwin_evaluators import MaxTurns, Suite
from tracetwin_evaluators.conversation import Prompt, Setup, ToolSchema
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.yaml_file import YamlFile
from tracetwin_evaluators.yaml_text import to_yaml

FREEFORM = """\
channel: Voice
description:
clock: 30 Dec 2026 8:15
timezone: Europe/Paris
caller:
  objective: I need to cancel.
  facts: {zip: 02134, insured: true}
state: {policies: {POL-1: {status: active}}}
mocks: [{tool: quote, result: 12}]
faults: [{tool: cancel, kind: timeout, times: 1}]
end_state: {records: {policies: {POL-1: {status: cancelled}}}}
checks: [{type: MaxTurns, max: 3}]
"""


def saved(folder, text, name="case.yaml"):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def test_a_failing_conversation_becomes_a_case_that_survives_its_file(tmp_path):
    suite = Suite([MaxTurns(name="short", max=2), MaxTurns(name="long", max=20)])
    call = claim_call(started_at=datetime(2026, 12, 30, 8, tzinfo=UTC))
    case = case_from_conversation(call, suite.run(call), suite, "claims")
    assert (case.kind, case.now, case.direction) == ("failing", call.started_at, "inbound")
    assert [check.name for check in case.checks] == [f.check for f in case.failures] == ["short"]
    assert case.caller.facts == {"policy number": "AUTO-48213"}
    assert [(c.tool, c.required) for c in case.caller.checkpoints] == [("file_fnol_claim", False)]
    loaded = load_case(saved(tmp_path, dump_case(case)))
    assert (dump_case(loaded), loaded.conversation) == (dump_case(case), call)


def test_circumstances_come_from_the_conversation():
    call = dialogue(
        agent("Hello, I'm calling from Acme about your visit. Is it booking QX7P2L?"),
        caller("Yes, QX7P2L. My member number is four eight two one."),
        tool("confirm_visit", booking="QX7P2L"),
        setup=Setup([Prompt("The current time is 2024-05-15 15:00:00 EST.")]),
        tags=["sms"],
    )
    case = case_from_conversation(call)
    assert (case.direction, case.channel, case.kind) == ("outbound", "sms", "guard")
    assert (case.now.isoformat(), case.timezone) == (
        "2024-05-15T15:00:00-04:00",
        "America/New_York",
    )
    assert case.caller.facts == {"member number": "four eight two one"}
    assert case.caller.checkpoints[0].required
    assert case_from_conversation(dialogue(tool("close_claims"))).caller is None


def test_a_freeform_case_needs_no_recording(tmp_path):
    case = load_case(saved(tmp_path, FREEFORM, "cancel.yaml"))
    assert (case.id, case.kind) == ("cancel", "freeform")
    assert case.now.isoformat() == "2026-12-30T08:15:00+01:00"
    assert case.caller.facts == {"zip": "02134", "insured": "yes"}
    assert dump_case(load_case(saved(tmp_path, dump_case(case)))) == dump_case(case)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected keys and values"),
        ("description: x\n", "needs a caller, or a trigger"),
        ("caller: {persona: confused}\n", ":1:1: the caller needs an objective"),
        ("trigger: go\nversion: 2\nnovelty: 1\n", ":2:1: this release reads cases of version 1"),
        ("trigger: go\nclock: 01/02/2026\n", ':2:1: clock: "01/02/2026" is not one certain time'),
        ("trigger: go\ntimezone: Mars/Olympus\n", ":2:1: timezone:"),
        ("caller:\n  objectve: x\n", ':2:3: unknown key "objectve"; did you mean "objective"'),
        ("trigger: go\ntrigger: stop\n", ":2:1: invalid YAML"),
        ("trigger: go\nchecks:\n- {type: MaxTurn}\n", ':3:4: unknown type "MaxTurn"'),
        ("trigger: go\nstate: {users: 3}\n", ':2:1: state: table "users"'),
        ("conversation: {id: a, steps: [{type: message}]}\n", "`steps[0]`"),
        ("caller: {objective: x, checkpoints: [{name: a, gives: b}]}", 'no fact is named "b"'),
    ],
)
def test_a_bad_case_is_refused_with_its_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError) as refusal:
        load_case(saved(tmp_path, text))
    assert message in str(refusal.value)


texts = st.text(st.characters(codec="utf-8") | st.sampled_from(" \n:?#-01e")) | st.sampled_from(
    ["no", "06:00:00", "2024-05-15", "1e3", "~", "<<", "=", "0o7", "a:\n b ", "x\n\n"]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@given(values, texts)
def test_any_value_is_read_back_alike_by_both_readers(tmp_path_factory, value, text):
    data = {"result": value, "state": value, "content": text}
    path = saved(tmp_path_factory.getbasetemp(), to_yaml(data))
    assert read_yaml(path).data == YamlFile.read(path).data == data


def test_what_is_written_means_the_same_in_yaml_1_1():
    data = {"result": {"at": "06:00:00", "insured": "no", "on": "2024-05-15T06:33:04"}}
    assert yaml.safe_load(to_yaml(data)) == data


def test_a_dataset_is_found_from_its_folder_its_file_or_one_case(tmp_path, monkeypatch):
    monkeypatch.setenv("STAGING", "http://127.0.0.1:1/v1")
    saved(tmp_path, 'agents: {next: {url: "${STAGING}"}}\nfacts: {hurt: no}\n', "dataset.yaml")
    saved(tmp_path, "trigger: a\n", "cases/a.yaml")
    saved(tmp_path, "trigger: b\n", "cases/deep/er/b.YML")
    saved(tmp_path, "junk", "cases/._a.yaml")
    for path, ids in {".": "ab", "dataset.yaml": "ab", "cases/deep/er/b.YML": "b"}.items():
        dataset = load_dataset(tmp_path / path)
        assert [case.id for case in dataset.cases] == list(ids)
        assert (dataset.settings.agents["next"].url, dataset.settings.facts) == (
            "http://127.0.0.1:1/v1",
            {"hurt": "no"},
        )
    assert not load_dataset(saved(tmp_path, "trigger: c\n", "elsewhere/c.yaml")).settings.agents
    saved(tmp_path, "trigger: c\nid: a\n", "cases/c.yaml")
    with pytest.raises(InputError, match=r'c.yaml:2:1: the id "a" is also that of'):
        load_dataset(tmp_path)


def test_a_dataset_with_no_cases_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no cases"):
        load_dataset(tmp_path)


def schema(required=(), **properties):
    return [ToolSchema("lookup", "", {"properties": properties, "required": list(required)})]


@pytest.mark.parametrize(
    ("current", "reasons"),
    [
        ([], []),
        (schema(id={"type": "string", "description": "new"}, extra={}), []),
        (schema(id={"type": "integer"}), ["lookup has changed what it takes for id"]),
        (schema(["key"], key={}), ["lookup no longer takes id", "lookup now requires key"]),
        ([ToolSchema("find")], ["lookup is no longer offered"]),
    ],
)
def test_a_case_is_stale_when_a_change_bears_on_its_calls(current, reasons):
    setup = Setup(tools=schema(id={"type": "string", "description": "old"}))
    case = case_from_conversation(dialogue(caller("Hi"), tool("lookup", id="1"), setup=setup))
    assert stale_against(case, current) == reasons
