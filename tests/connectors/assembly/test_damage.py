"""Whatever happens to a capture's spans, the conversation is the same or is marked incomplete."""

import json
from itertools import count
from random import Random

import pytest
from msgspec.structs import replace

from tests.support.spans import CAPTURES, captured, outline
from tracetwin_connectors import Draft
from tracetwin_connectors.formats.conventions import FACTS, complete
from tracetwin_evaluators import checks
from tracetwin_evaluators.suite import Suite

PATHS = sorted(CAPTURES.glob("*/*.gz"))
ROUNDS = 12
RETYPED = {"llm": ["span"], "tool": ["span"], "agent": ["span", "generation"]}
BLANK = {
    "input": None,
    "output": None,
    "attributes": {},
    "tokens": None,
    "tokens_out": None,
}
_ids = (f"added-{number}" for number in count())


def remove(spans, span, random):
    return [each for each in spans if each is not span]


def repeat(spans, span, random):
    """As a second exporter would, under an id of its own."""
    return [*spans, replace(span, id=next(_ids)) if span.kind in ("llm", "tool") else span]


def nest(spans, span, random):
    """Under a copy of itself, a blank span of its kind, or a web framework's span."""
    changes = random.choice([{}, BLANK, BLANK | {"kind": "other", "name": "POST /chat"}])
    outer = replace(span, id=next(_ids), **changes)
    return [*remove(spans, span, random), outer, replace(span, parent_id=outer.id)]


def retype(spans, span, random):
    """As vendors do that have fewer kinds, or that take whatever names a model for a model call."""
    kind = random.choice(RETYPED.get(span.kind, ["agent", "generation"]))
    attributes = {k: v for k, v in span.attributes.items() if k not in FACTS.keys_of("kind")}
    retyped = complete(replace(span, attributes=attributes, metadata=dict(span.metadata)), kind)
    return [*remove(spans, span, random), replace(retyped, parent_id=span.parent_id)]


def read(spans):
    draft = Draft("call")
    assert draft.add(spans) == []
    return draft.assemble()


def suite_for(conversation):
    """Checks that hold the conversation to all that it did, and others that anyone might use."""
    tools = [call.tool for _, call in conversation.calls() if call.tool != "final_answer"]
    replies = [message.content for _, message in conversation.messages("assistant")]
    return Suite(
        [
            *(
                checks.ToolCallCount(tool_name=t, min=tools.count(t), max=tools.count(t))
                for t in set(tools)
            ),
            *(checks.MustSay(text=text) for text in set(replies)),
            checks.MaxTurns(max=max(conversation.user_turns, 1)),
            checks.NoFalseSuccess(),
            checks.NoUnrecoveredErrors(),
            checks.NoLoops(),
            checks.NoRepetition(),
            checks.ArgsGrounded(),
            checks.FactsSupported(),
            checks.NotAbandoned(),
        ]
    )


def failures(suite, conversation):
    return {
        each.check for each in suite.run(conversation).verdicts if each.outcome in ("fail", "error")
    }


def said(conversation):
    """The steps, without what two spans may word differently: results, and white space."""
    steps = []
    for step in outline(conversation):
        if step[0] in ("user", "assistant"):
            steps.append((step[0], step[1].strip()))
        elif step[0] != "final_answer":  # smolagents' reply, which is there as a message too.
            steps.append(step if step[0] == "handoff" else step[:2] + step[3:])
    return steps


def marks(conversation):
    texts = [message.content.strip() for _, message in conversation.messages()]
    return texts + [call.call_id for _, call in conversation.calls()]


def leaves_no_sign(whole, found, spans):
    """Whether steps are only missing, and no remaining span holds their words or their ids."""
    true = iter(said(whole))
    kept = marks(found)
    payloads = json.dumps(
        [(span.input, span.output, span.attributes) for span in spans], default=str
    )
    lost = [mark for mark in marks(whole) if mark and mark not in kept]
    return all(step in true for step in said(found)) and not any(
        json.dumps(mark)[1:-1] in payloads for mark in lost
    )


def damaged(spans, random):
    done = []
    for _ in range(random.randint(1, 3)):
        damage, span = random.choice([remove, repeat, nest, retype]), random.choice(spans)
        spans = damage(spans, span, random)
        done.append(f"{damage.__name__} {span.kind} {span.name} {span.id}")
    return spans, done


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_damage_changes_nothing_or_shows(path):
    whole = read(captured(path))
    suite = suite_for(whole)
    known = failures(suite, whole)
    for seed in range(ROUNDS):
        spans, done = damaged(captured(path), Random(f"{path.name} {seed}"))
        found = read(spans)
        if found.complete and said(found) != said(whole):
            assert leaves_no_sign(whole, found, spans), (seed, done)
        else:
            assert failures(suite, found) <= known, (seed, done)
