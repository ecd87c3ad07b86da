import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tracetwin.replay import Library, Twin
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin_evaluators.conversation import Conversation, Message, Setup, ToolCall, ToolSchema
from tracetwin_evaluators.errors import InputError

EXACT = TwinSettings(assume=False)
POL_1, POL_2 = {"policy_number": "POL-1"}, {"policy_number": "POL-2"}
POLICY = POL_1 | {"holder": "Ada", "status": "active", "deductible": 500}
CANCELLED = POLICY | {"status": "cancelled"}
LOOKUP = ToolCall("lookup_policy", POL_1, POLICY)
CANCEL = ToolCall("cancel_policy", POL_1, CANCELLED)
CLAIM = ToolCall("file_claim", POL_1 | {"loss": "hail"}, {"claim_id": "CLM-7", "status": "open"})


def twin_of(*steps, **options):
    """With the exact layers alone."""
    return Twin(Conversation("call", list(steps)), settings=EXACT, **options)


def said(twin, tool, args):
    answer = twin.resolve(tool, args)
    return answer.result, answer.source


def test_a_recording_is_found_however_its_arguments_are_spelt():
    twin = twin_of(ToolCall("quote", {"a": 1, "b": [2]}, 9))
    assert said(twin, "quote", {"b": [2.0], "a": 1}) == (9, "recorded")
    assert said(twin, "quote", '{"b": [2], "a": 1}') == (9, "recorded")
    assert said(twin, "quote", {"a": True, "b": [2]}) == (None, "unresolved")


def test_repeated_calls_get_their_answers_in_order_and_then_the_last():
    twin = twin_of(*(ToolCall("get_job", {}, step) for step in ("queued", "done")))
    assert [twin.resolve("get_job", {}).result for _ in range(3)] == ["queued", "done", "done"]


def test_a_call_whose_outcome_was_not_traced_is_not_served():
    twin = twin_of(ToolCall("lookup_policy", POL_1, answered=False))
    assert twin.resolve("lookup_policy", POL_1).source == "unresolved"


def test_a_retry_after_a_recorded_outage_recovers_if_anything_else_knows():
    outage = ToolCall("lookup_policy", POL_1, error="timed out")
    twin = twin_of(outage, state={"policies": {"POL-1": POLICY}})
    assert [twin.resolve("lookup_policy", POL_1).error for _ in "12"] == ["timed out", None]
    twin = twin_of(outage)
    assert [twin.resolve("lookup_policy", POL_1).error for _ in "12"] == ["timed out"] * 2


def test_a_read_after_a_recorded_write_shows_it():
    twin = twin_of(LOOKUP, CANCEL)
    assert said(twin, "cancel_policy", POL_1) == (CANCELLED, "recorded")
    assert said(twin, "lookup_policy", POL_1) == (CANCELLED, "state")
    assert twin.state.changes() == {"policies": {"POL-1": CANCELLED}}


def test_a_read_recorded_after_a_write_waits_for_that_write():
    twin = twin_of(CANCEL, ToolCall("lookup_policy", POL_1, CANCELLED))
    assert said(twin, "lookup_policy", POL_1) == (None, "unresolved")
    twin.resolve("cancel_policy", POL_1)
    assert said(twin, "lookup_policy", POL_1) == (CANCELLED, "recorded")


def test_a_write_never_seen_shows_in_a_read_as_far_as_its_arguments_say():
    twin = twin_of(LOOKUP, CANCEL)
    assert twin.resolve("update_policy", POL_1 | {"deductible": 250}).source == "unresolved"
    assert said(twin, "lookup_policy", POL_1) == (POLICY | {"deductible": 250}, "state")
    assert twin.resolve("cancel_policy", POL_1).source == "unresolved"


def test_a_write_of_unknown_effect_leaves_its_record_unknown_and_others_alone():
    twin = twin_of(LOOKUP, ToolCall("lookup_policy", POL_2, POLICY | POL_2))
    twin.resolve("suspend_policy", POL_1)
    answer = twin.resolve("lookup_policy", POL_1)
    assert answer.source == "unresolved"
    assert "what suspend_policy did" in answer.note
    assert twin.resolve("lookup_policy", POL_2).source == "recorded"


def test_a_write_that_failed_makes_nothing_stale():
    twin = twin_of(LOOKUP, ToolCall("cancel_policy", POL_1, error="too late"))
    assert twin.resolve("cancel_policy", POL_1).error == "too late"
    assert said(twin, "lookup_policy", POL_1) == (POLICY, "recorded")


def test_a_read_with_no_arguments_is_stale_after_any_write():
    twin = twin_of(ToolCall("get_cart", {}, []))
    twin.resolve("add_item", {"item_id": "A-100"})
    assert twin.resolve("get_cart", {}).source == "unresolved"


def test_a_fix_can_look_up_first_what_the_recording_looked_up_after_a_claim():
    twin = twin_of(CLAIM, LOOKUP)
    assert said(twin, "lookup_policy", POL_1) == (POLICY, "state")
    assert twin.resolve("file_claim", CLAIM.args).source == "recorded"
    assert twin.resolve("get_claim", {"claim_id": "CLM-7"}).result == CLAIM.args | CLAIM.result
    assert twin.state["policies"]["POL-1"] == POLICY


def test_but_not_a_record_that_shows_the_claim():
    twin = twin_of(CLAIM, ToolCall("lookup_policy", POL_1, POLICY | {"open_claims": 1}))
    assert twin.resolve("lookup_policy", POL_1).source == "unresolved"


def test_a_claim_with_other_arguments_keeps_the_recorded_id():
    others = [
        Conversation(
            f"c{n}",
            [
                ToolCall(
                    "file_claim", POL_2 | {"loss": loss}, CLAIM.result | {"claim_id": f"CLM-{n}"}
                )
            ],
        )
        for n, loss in enumerate(["fire", "theft"])
    ]
    twin = twin_of(CLAIM, library=Library(others))
    assert said(twin, "file_claim", POL_1 | {"loss": "flood"}) == (CLAIM.result, "state")


def test_a_deleted_record_is_gone():
    twin = twin_of(LOOKUP, ToolCall("delete_policy", POL_1, "ok"))
    twin.resolve("delete_policy", POL_1)
    assert twin.resolve("lookup_policy", POL_1).result is None
    assert twin.state.changes() == {"policies": {"POL-1": None}}


@pytest.mark.parametrize(
    ("tool", "source"),
    [("lookup_policy", "state"), ("getPolicyDetails", "state"), ("get_policy_terms", "unresolved")],
)
def test_with_no_traffic_only_a_plain_lookup_is_answered_from_the_state(tool, source):
    assert Twin(state={"policies": {"POL-1": POLICY}}).resolve(tool, POL_1).source == source


def test_the_callers_state_is_neither_changed_nor_copied():
    class NotToBeCopied(dict):
        def items(self):
            raise AssertionError("the whole table was read")

        __iter__ = items

    state = {"policies": NotToBeCopied({"POL-1": dict(POLICY)})}
    twin = twin_of(CANCEL, state=state)
    twin.resolve("lookup_policy", POL_1).result["holder"] = "Eve"
    twin.state["policies"]["POL-1"]["holder"] = "Eve"
    twin.resolve("cancel_policy", POL_1).result["holder"] = "Eve"
    assert twin.resolve("lookup_policy", POL_1).result == CANCELLED
    assert state["policies"]["POL-1"] == POLICY
    assert Twin(state=state).resolve("lookup_policy", POL_1).result == POLICY


def test_each_resolution_is_traced():
    twin = twin_of(LOOKUP)
    twin.resolve("lookup_policy", POL_1, agent="triage")
    twin.resolve("tow")
    found, missed = twin.trace
    assert (found.tool, found.args, found.result) == ("lookup_policy", POL_1, POLICY)
    assert (found.source, found.agent, found.seconds > 0) == ("recorded", "triage", True)
    assert (missed.source, missed.text) == ("unresolved", "Error: the service did not answer")


def test_parallel_calls_lose_no_write():
    def add(state):
        state["counters"]["calls"] += 1
        return state["counters"]["calls"]

    twin = Twin(state={"counters": {"calls": 0}}, mocks=[{"tool": "add", "python": add}])
    with ThreadPoolExecutor(8) as pool:
        counts = list(pool.map(lambda _: twin.resolve("add", {}).result, range(200)))
    assert sorted(counts) == list(range(1, 201))
    assert len(twin.trace) == 200


def test_a_state_that_is_not_tables_is_refused():
    with pytest.raises(InputError, match='table "policies" of the state should hold records'):
        Twin(state={"policies": "POL-1"})


class Model:
    def __init__(self, reply):
        self.reply, self.asked = reply, []

    def ask(self, instructions, text):
        self.asked.append(json.loads(text))
        if isinstance(self.reply, Exception):
            raise self.reply
        return self.reply


def test_a_model_is_asked_last_once_and_with_what_the_twin_knows():
    model = Model('```json\n{"result": {"towing": true}}\n```')
    setup = Setup(tools=[ToolSchema("get_cover", "What is covered.")])
    conversation = Conversation("call", [Message("user", "Old words"), LOOKUP], setup)
    settings = TwinSettings(tools={"get_cover": {"guidance": "Everyone has towing."}})
    twin = Twin(conversation, settings=settings, model=model)
    twin.hear("user", "Am I covered?")
    twin.resolve("lookup_policy", POL_1)
    for _ in range(2):
        assert said(twin, "get_cover", POL_1) == ({"towing": True}, "synthetic")
    assert model.asked == [
        {
            "tool": {"name": "get_cover", "description": "What is covered."},
            "guidance": "Everyone has towing.",
            "records": [{"table": "policies", "key": "POL-1", "record": POLICY}],
            "conversation": [{"user": "Am I covered?"}],
            "earlier_calls": [{"tool": "lookup_policy", "args": POL_1, "result": POLICY}],
            "call": {"tool": "get_cover", "args": POL_1},
        }
    ]


def test_a_write_that_a_model_answered_shows_in_a_read():
    twin = twin_of(LOOKUP, model=Model(json.dumps({"result": CANCELLED})))
    assert twin.resolve("cancel_policy", POL_1).source == "synthetic"
    assert said(twin, "lookup_policy", POL_1) == (CANCELLED, "state")


@pytest.mark.parametrize("reply", ["Sure!", "[]", '{"towing": true}', RuntimeError("over budget")])
def test_a_model_that_fails_or_rambles_gives_no_answer(reply):
    assert Twin(model=Model(reply)).resolve("get_cover", POL_1).source == "unresolved"


@pytest.mark.parametrize(
    ("result", "source"),
    [("CLM-8", "unresolved"), ({"id": 8}, "unresolved"), ({"claim_id": "CLM-8"}, "synthetic")],
)
def test_a_models_result_must_be_shaped_like_the_tools_own(result, source):
    twin = twin_of(CLAIM, model=Model(json.dumps({"result": result})))
    assert twin.resolve("file_claim", POL_2 | {"loss": "fire"}).source == source


def test_a_write_that_is_refused_in_its_result_changes_nothing():
    refused = ToolCall("update_policy", POL_1 | {"deductible": 0}, {"ok": False, "why": "too low"})
    twin = twin_of(LOOKUP, refused)
    assert said(twin, refused.tool, refused.args) == (refused.result, "recorded")
    assert said(twin, "lookup_policy", POL_1) == (POLICY, "recorded")


def test_one_record_that_has_changed_since_the_snapshot_makes_no_guess_of_a_lookup():
    policies = {f"POL-{n}": POLICY | {"policy_number": f"POL-{n}"} for n in range(30)}
    seen = [policies[f"POL-{n}"] | {"deductible": 500 if n else 250} for n in range(25)]
    calls = [ToolCall("lookup_policy", {"policy_number": r["policy_number"]}, r) for r in seen]
    library = Library(Conversation(f"call-{n}", [call]) for n, call in enumerate(calls))
    twin = Twin(library=library, state={"policies": policies})
    answer = said(twin, "lookup_policy", {"policy_number": "POL-29"})
    assert answer == (policies["POL-29"], "state")
