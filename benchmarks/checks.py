"""What checks cost: beside pydantic-evals, and as conversations grow."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from itertools import product

import msgspec
from pydantic_evals.evaluators import (
    EvaluatorContext,
    HasMatchingSpan,
    MaxToolCalls,
    TrajectoryMatch,
)
from pydantic_evals.otel.span_tree import SpanNode, SpanTree

from benchmarks.labelled import EXAMPLES, labelled
from tracetwin_evaluators import Handoff, Suite, load_suite, parse_check
from tracetwin_evaluators.registry import CHECK_TYPES

CALL_LIMIT = 20
GROWTH = 16
MADE_UP_WORDS = map("".join, product("bcdfgklmnprstvz", repeat=6))
"""One ends each message, so that no reading of an earlier one is remembered for it."""

# With the airline suite, these make one of every type but the judge, which asks a model.
OTHER_TYPES = [
    {"type": "AgentSequence", "expected_sequence": ["front", "back"]},
    {"type": "AllowedHandoffs", "allowed": {"*": "*"}},
    {"type": "ExpectedCalls", "calls": [{"tool": "book_reservation"}] * 3, "allow_extra": True},
    {"type": "FactsSupported"},
    {"type": "ForbiddenCall", "tool_name": "*", "args": {"cabin": "first"}},
    {"type": "MaxCost", "max": 1},
    {"type": "MaxLatency", "max": "1h"},
    {"type": "MaxResponses", "max": 10**6},
    {"type": "MaxSteps", "max": 10**6},
    {"type": "MaxTokens", "max": 1},
    {"type": "MaxTurns", "max": 10**6},
    {"type": "MustSay", "text": "never said"},
    {"type": "NoFrustration", "max": 10**6},
    {"type": "NoUnrecoveredErrors"},
    {"type": "ToolArgsContain", "tool_name": "*", "required": {"cabin": "first"}},
    {"type": "ToolArgsValid", "schemas": {"get_reservation_details": {"type": "object"}}},
    {"type": "ToolCallOrder", "expected_order": ["get_user_details", "never_called"]},
]


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def our_checks(expected):
    calls = [{"tool": call["name"], "args": call["args"]} for call in expected]
    checks = [
        {"type": "ExpectedCalls", "calls": calls, "exact": True, "allow_extra": True},
        {"type": "ToolCallOrder", "expected_order": [call["name"] for call in expected]},
        {"type": "ToolCallCount", "max": CALL_LIMIT},
    ]
    return Suite(map(parse_check, checks))


def span_attributes(tool, args):
    return {"gen_ai.tool.name": tool, "tool_arguments": json.dumps(args, sort_keys=True)}


def their_checks(expected):
    return [
        *(
            HasMatchingSpan({"has_attributes": span_attributes(call["name"], call["args"])})
            for call in expected
        ),
        TrajectoryMatch([call["name"] for call in expected]),
        MaxToolCalls(CALL_LIMIT),
    ]


def span(number, name, attributes):
    start = datetime(2024, 5, 15, tzinfo=UTC) + timedelta(seconds=number)
    return SpanNode(
        name=name,
        trace_id=1,
        span_id=number,
        parent_span_id=None if number == 1 else 1,
        start_timestamp=start,
        end_timestamp=start,
        attributes=attributes,
    )


def their_context(conversation):
    """Their fastest setting: a span tree built beforehand, of the run and its calls alone."""
    tree, run = SpanTree(), span(1, "agent run", {"gen_ai.operation.name": "invoke_agent"})
    calls = [
        span(index + 2, "running tool", span_attributes(call.tool, call.args))
        for index, call in conversation.calls()
    ]
    tree.add_spans([run, *calls])
    nothing = dict.fromkeys(("name", "inputs", "metadata", "expected_output", "output"))
    return EvaluatorContext(**nothing, duration=0, _span_tree=tree, attributes={}, metrics={})


def beside_pydantic_evals(trials):
    trials = [(c, label["expected_calls"]) for c, label in trials if label["expected_calls"]]
    ours = [(our_checks(expected), conversation) for conversation, expected in trials]
    theirs = [(their_checks(expected), their_context(c)) for c, expected in trials]
    for (suite, conversation), (checks, context) in zip(ours, theirs, strict=True):
        present, _, few = (v.outcome == "pass" for v in suite.run(conversation).verdicts)
        assert few == checks[-1].evaluate(context).value
        assert not present or all(check.evaluate(context) for check in checks[:-2])
    our_time = their_time = float("inf")
    for _ in range(30):
        our_time = min(our_time, cpu_seconds(lambda: [s.run(c) for s, c in ours]))
        their_time = min(
            their_time, cpu_seconds(lambda: [e.evaluate(c) for es, c in theirs for e in es])
        )
    print("| Three checks | CPU µs a conversation | Times ours |\n|---|---|---|")
    for name, seconds in (("tracetwin", our_time), ("pydantic-evals", their_time)):
        print(f"| {name} | {seconds / len(trials) * 1e6:.1f} | {seconds / our_time:.1f} |")


def lengthened(conversations, copies):
    """One conversation that repeats these, each time with other records and other words."""
    steps = []
    for copy in range(copies):
        for conversation in conversations:
            text = re.sub(r"HAT(?=\d)", f"HAT{copy:02}", msgspec.json.encode(conversation).decode())
            for _, call in conversation.calls("get_reservation_details"):
                text = text.replace(
                    call.args["reservation_id"], f"{call.args['reservation_id']}{copy}"
                )
            for step in msgspec.json.decode(text, type=type(conversation)).steps:
                if hasattr(step, "batch"):
                    step.batch = len(steps)
                else:
                    step.content += f" ({next(MADE_UP_WORDS)})"
                steps.append(step)
            steps += [Handoff("front", "back"), Handoff("back", "front")]
    return msgspec.structs.replace(conversations[0], steps=steps, ending=None)


def seconds_a_step(check, conversations, copies):
    """The least of several runs, as other work on the machine only ever adds."""
    runs = (lengthened(conversations, copies) for _ in range(5))
    return min(cpu_seconds(lambda c=c: check.run(c)) / len(c.steps) for c in runs)


def growth(trials):
    """A check stops at its first failure, so each is timed on conversations that it passes."""
    checks = [
        *load_suite(EXAMPLES / "airline" / "suite.yaml").checks,
        *map(parse_check, OTHER_TYPES),
    ]
    assert {check.type for check in checks} == CHECK_TYPES.keys() - {"Judge"}
    worst = {}
    for check in checks:
        outcomes = [(check.run(conversation).outcome, conversation) for conversation, _ in trials]
        passing = [c for outcome, c in outcomes if outcome == "pass"] or [c for _, c in outcomes]
        check = check.model_copy(update={"when": ""})
        costs = [seconds_a_step(check, passing[:4], copies) for copies in (2, 2 * GROWTH)]
        if check.type not in worst or costs[1] > worst[check.type][1]:
            worst[check.type] = costs
    print(
        f"\n| Check (dearest of its type) | CPU µs a step | At {GROWTH} times the length | Ratio |"
    )
    print("|---|---|---|---|")
    for name, (short, long) in sorted(worst.items()):
        print(f"| {name} | {short * 1e6:.2f} | {long * 1e6:.2f} | {long / short:.1f} |")


def main():
    trials = [(c, label) for c, label in labelled("airline") if "expected_calls" in label]
    beside_pydantic_evals(trials)
    growth(trials)


if __name__ == "__main__":
    main()
