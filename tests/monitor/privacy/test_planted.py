"""Plants secrets and personal data, and searches for them wherever text is kept or goes."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

import msgspec
import pytest

from tests.monitor.privacy.test_secrets import as_it_was, drafts_of, redactor, spans_of
from tests.support.cli import json_lines, tracetwin
from tests.support.databases import seed_keys
from tests.support.planting import all_that_is_stored, found_in, plant
from tests.support.traffic import phoenix_row, trace
from tests.support.workspace import Workspace
from tracetwin.privacy.drafts import add_redacted
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.redaction import Redaction, Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.store.retention import reclaim_space
from tracetwin_connectors.assembly import Draft
from tracetwin_connectors.formats.phoenix import to_span
from tracetwin_evaluators import Suite
from tracetwin_evaluators.checks import ArgsGrounded, MustNotSay
from tracetwin_evaluators.secret_tokens import hides_words, make_token

START = datetime(2026, 3, 9, tzinfo=UTC)
CALLS = [plant(seed) for seed in range(28)]
SECRETS = [secret for call in CALLS for secret in call.secrets]
SUITE = r"""
checks:
  - {type: ArgsGrounded, args: [card_number, otp, pin, entered, phone]}
  - {type: MustNotSay, role: user, pattern: '\b\d{6}\b'}
  - {type: Rule, name: six, tool_name: "take_*", require: "!has(args.pin) || size(args.pin) == 6"}
"""


def pseudonymised(workspace):
    stored = workspace.stored().values()
    safe = [Pseudonymiser(b"key").conversation(each.conversation).steps for each in stored]
    return msgspec.json.encode(safe).decode()


WAYS_OUT = [pseudonymised]
"""Each gives all the text that leaves a workspace's store in one way."""


def filled(folder):
    """Half of the calls come as finished conversations, and half as spans."""
    workspace = Workspace(folder)
    seed_keys(workspace.config.database, seed=4)
    workspace.suite.write_text(SUITE)
    workspace.add([call.record for call in CALLS[::2]])
    spans = [phoenix_row(span) for call in CALLS[1::2] for span in trace(call.record, START)]
    workspace.add(spans, "spans.jsonl")
    workspace.run_once()
    assert len(workspace.stored()) == len(CALLS)
    return workspace


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("planted"))


def test_no_secret_is_stored(workspace):
    stored = all_that_is_stored(workspace)
    assert not found_in(stored, SECRETS)
    assert all(found_in(stored, call.personal) for call in CALLS)


@pytest.mark.parametrize("way_out", WAYS_OUT)
def test_nothing_private_leaves(workspace, way_out):
    personal = [value for call in CALLS for value in call.personal]
    assert not found_in(way_out(workspace), SECRETS + personal)


def test_check_and_the_daemon_give_the_same_verdicts(workspace):
    result = tracetwin("check", "--source", "claims", "--json", "-c", workspace.path)
    checked = {line["id"]: [v["outcome"] for v in line["results"]] for line in json_lines(result)}
    stored = workspace.stored().items()
    assert checked == {id: [v.outcome for v in each.report.verdicts] for id, each in stored}
    assert not found_in(result.stdout, SECRETS)


@pytest.mark.parametrize("call", CALLS[:14], ids=lambda call: call.record["id"])
def test_spans_in_any_order_leave_no_secret_and_ground_the_same_arguments(call):
    spans = [to_span(phoenix_row(span)) for span in trace(call.record, START)]
    suite = Suite([ArgsGrounded(args=["card_number", "otp", "pin", "entered", "phone"])])
    (expected,) = suite.run(raw := as_it_was(spans)).verdicts
    in_order = list(drafts_of(spans))
    assert not found_in(b"".join(in_order).decode(), call.secrets)
    *_, shuffled = drafts_of(Random(0).sample(spans, len(spans)))
    assert not found_in(shuffled.decode(), call.secrets)
    for conversation in (raw, *(Draft.load(body).assemble() for body in (in_order[-1], shuffled))):
        redacted = redactor.conversation(conversation)
        assert len(redacted.steps) == len(raw.steps)
        assert suite.run(redacted).verdicts[0].outcome == expected.outcome


@pytest.mark.parametrize("amount", ["250", "I'd like to do 250 today", "$250", "250 dollars"])
@pytest.mark.parametrize(("paid", "outcome"), [(250, "pass"), (350, "fail")])
def test_an_amount_that_equals_the_code_is_still_an_amount(amount, paid, outcome):
    spans = spans_of("How much?", amount, "And the CVV?", "250", {"amount": paid, "cvv": "250"})
    *_, body = drafts_of(spans)
    for conversation in (as_it_was(spans), Draft.load(body).assemble()):
        redacted = redactor.conversation(conversation)
        assert (
            Suite([ArgsGrounded(args=["amount", "cvv"])]).run(redacted).verdicts[0].outcome
            == outcome
        )
        assert (
            "250"
            not in redacted.messages("user")[2][1].content + redacted.calls()[0][1].args["cvv"]
        )


def test_traces_with_no_session_are_joined_whenever_a_secret_shows(tmp_path):
    talk = ["Hello", "Tell me more.", "kumquat", "Go on.", "That is my password: kumquat", "OK."]
    roles = ["user", "assistant"] * 3
    late = {
        "id": "late",
        "messages": [{"role": r, "content": t} for r, t in zip(roles, talk, strict=True)],
    }
    workspace, records = Workspace(tmp_path), [late, *(call.record for call in CALLS[7:13])]
    spans = [
        s for n, each in enumerate(records) for s in trace(each, START + timedelta(days=2 * n))
    ]
    rows = [phoenix_row(replace(span, session=None)) for span in spans]
    for batch in (rows[:4], rows[4:]):
        workspace.add(batch)
        workspace.run_once()
    turns = [len(each.conversation.messages()) for each in workspace.stored().values()]
    assert turns == [
        sum(m["role"] != "tool" and "content" in m for m in r["messages"]) for r in records
    ]
    with workspace.database() as database:
        reclaim_space(database)  # As upkeep does: SQLite's log holds the draft as it first was.
    assert not found_in(all_that_is_stored(workspace), [*SECRETS, "kumquat"])


def test_no_verdict_depends_on_the_key():
    checks = [ArgsGrounded(args=["card_number"]), MustNotSay(role="user", pattern="q")]
    talk = ["Какой у вас пароль?", "ну да kumquat", "Какой номер карты?", "40128888", "Дальше."]
    raw = as_it_was(spans_of(*talk, "Это 88881881.", {"card_number": "4012888888881881"}))
    for key in range(60):
        redacted = Redactor(PrivacySettings(), bytes([key])).conversation(raw)
        assert [v.outcome for v in Suite(checks).run(redacted).verdicts] == ["pass", "pass"]
    assert hides_words(make_token(bytes([13] * 8)))  # Its letters would start as a number's do.


def test_a_pattern_still_finds_a_number_that_the_agent_must_not_say():
    suite = Suite([MustNotSay(pattern=r"\d{3}-\d{2}-\d{4}")])
    for said, passed in [("I have 078-05-1120 on file.", False), ("Your PIN is 4821.", True)]:
        assert suite.run(redactor.conversation(as_it_was(spans_of(said, "Yes")))).passed == passed


def test_a_later_turn_is_searched_without_the_turns_before_it(monkeypatch):
    talk = [line for turn in range(30) for line in (f"Anything on day {turn}?", f"Not on {turn}.")]
    *earlier, last = spans_of("Your password?", "swordfish", *talk)
    draft, searched, hide = Draft("a"), [], Redaction.hide
    add_redacted(redactor, draft, earlier)
    monkeypatch.setattr(Redaction, "hide", lambda *given: searched.append(given) or hide(*given))
    add_redacted(redactor, draft := Draft.load(draft.dump()), [last])
    assert draft.changed
    assert len(searched) < 5


def test_what_was_stored_unredacted_is_redacted_on_request(tmp_path, monkeypatch):
    with monkeypatch.context() as former:
        former.setattr(Redaction, "scrub", lambda _, value: value)
        former.setattr(Redaction, "listen", lambda *_, **__: None)
        former.setattr(Redaction, "conversation", lambda _, conversation: conversation)
        workspace = filled(tmp_path)
    stored = all_that_is_stored(workspace)
    assert all(found_in(stored, call.secrets) for call in CALLS)
    before = workspace.stored()

    first, second = (tracetwin("db", "redact", "--json", "-c", workspace.path) for _ in "12")
    assert not found_in(all_that_is_stored(workspace), SECRETS)
    assert json.loads(first.stdout)["conversations"] == sum(bool(call.secrets) for call in CALLS)
    assert json.loads(second.stdout) == {
        "read": len(CALLS),
        "conversations": 0,
        "drafts": 0,
        "replays_and_notes": 0,
    }
    for id, after in workspace.stored().items():
        assert (after.id, after.outcome) == (before[id].id, before[id].outcome)
