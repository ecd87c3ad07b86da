import json
from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from tests.evaluators.build import agent, call, handoff, talk, user
from tracetwin_evaluators import (
    Suite,
    parse_check,
    values,
)
from tracetwin_evaluators.matching import mismatch, pair_up

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "date", "x"]), inner)
    ),
    max_leaves=6,
)
WORDS = ["yes", "shall I?", "I've booked", "$5", "May 31", "Feb 30", "POL-12", "last Tuesday", "é"]
TEXT = st.lists(st.sampled_from(WORDS) | st.text(max_size=8), max_size=5).map(" ".join)
STEP = (
    st.builds(user, TEXT)
    | st.builds(agent, TEXT)
    | st.builds(handoff, st.sampled_from(["a", None]), st.sampled_from(["a", "b", None]))
    | st.builds(
        call,
        st.sampled_from(["get_x", "book_x"]),
        JSON,
        JSON,
        error=st.none() | TEXT,
        answered=st.booleans(),
        batch=st.none() | st.integers(0, 1),
    )
)
BOOK = {"tool_name": "book_x"}
LIBRARY = Suite(
    parse_check({"type": kind} | options)
    for kind, options in {
        **{kind: {} for kind in ("ArgsGrounded", "FactsSupported", "ConsentActedOn", "NoLoops")},
        **{kind: {} for kind in ("NoFalseSuccess", "NoHiddenErrors", "NoUnrecoveredErrors")},
        **{
            kind: {}
            for kind in ("NotAbandoned", "NoRepetition", "ToolArgsValid", "WritesConfirmed")
        },
        "AgentSequence": {"expected_sequence": ["a", "b"]},
        "AllowedHandoffs": {"allowed": {"a": "b"}},
        "ExpectedCalls": {"calls": [{"tool": "book_x", "args": {"id": 1}}], "ignore": ["x[*]"]},
        "MaxResponses": {"max": 2},
        "PrecededBy": BOOK | {"earlier": "get_x", "same": ["id", "x[*]"]},
        "ToolArgsContain": BOOK | {"required": {"x.id": {"$pattern": "a"}}},
        "ToolCallCount": BOOK | {"min": 1, "max": 1, "per": "id"},
        "ToolCallOrder": {"expected_order": ["get_x", "book_x"]},
    }.items()
)


@given(st.lists(STEP, min_size=1, max_size=8))
def test_on_any_conversation_nothing_breaks_and_every_failure_explains_itself(steps):
    for verdict in LIBRARY.run(talk(*steps)).verdicts:
        assert verdict.outcome != "error", verdict
        if verdict.outcome == "fail":
            assert verdict.reason
            assert 0 <= verdict.step < len(steps)
            assert not any(word in verdict.signature for word in ("POL", "$5", "May", "é"))


@given(JSON, JSON)
def test_exact_matching_agrees_with_canonical_keys(left, right):
    assert (mismatch(left, right, exact=True) is None) == values.same(left, right)
    assert values.same([left], json.dumps([left], indent=2))


@given(st.lists(st.sets(st.integers(0, 3)), max_size=4))
def test_pairing_makes_as_many_pairs_as_trying_every_order_does(accepts):
    pairs = pair_up(accepts, range(4), lambda accepted, item: item in accepted)
    best = max(
        sum(item in each for each, item in zip(accepts, order, strict=False))
        for order in permutations(range(4))
    )
    assert len(set(pairs.values())) == best
    assert all(item in accepts[wanted] for item, wanted in pairs.items())
