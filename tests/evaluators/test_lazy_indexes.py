"""An index that reads only what a question needs must answer as if it had read everything."""

import random

from tracetwin_evaluators import Context, Conversation, Message
from tracetwin_evaluators.expressions.history import Saying
from tracetwin_evaluators.provenance.sources import FirstSteps


def test_first_steps_answers_alike_in_any_order_of_questions():
    chance = random.Random(0)
    for _ in range(100):
        sources = [(chance.randrange(-1, 12), chance.sample("abcdefgh", 2)) for _ in range(8)]
        index = FirstSteps(sources, iter)
        for _ in range(20):
            thing, end = chance.choice("abcdefghz"), chance.randrange(13)
            assert index.has(thing, end) == any(at < end and thing in held for at, held in sources)


def test_first_steps_reads_backwards_and_each_step_once():
    read = []
    index = FirstSteps(enumerate("abcde"), lambda text: read.append(text) or [text])
    assert index.has("c", 4)
    assert read == ["d", "c"]
    assert not index.has("e", 4)
    assert read == ["d", "c", "b", "a"]


def test_the_latest_match_is_found_in_any_order_of_questions():
    chance = random.Random(0)
    for _ in range(100):
        steps = [
            Message(chance.choice(["user", "assistant"]), chance.choice(["Yes", "no", "maybe"]))
            for _ in range(12)
        ]
        saying = Saying(Context(Conversation("c", steps)), "user", "yes")
        matches = [at for at, s in enumerate(steps) if (s.role, s.content) == ("user", "Yes")]
        for end in chance.choices(range(13), k=8):
            assert saying.latest_before(end) == [at for at in matches if at < end][-1:]
