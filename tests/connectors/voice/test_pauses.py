from datetime import UTC, datetime, timedelta

from tracetwin_connectors.voice.pauses import mark_pauses
from tracetwin_evaluators.conversation import Conversation, Message, Wait

START = datetime(2027, 1, 1, tzinfo=UTC)


def said(role, start, end, **more):
    at = None if start is None else START + timedelta(seconds=start)
    return Message(role=role, content="Hi", started_at=at, seconds=end and end - start, **more)


def paused(*messages):
    call = Conversation("call", list(messages), ended_at=START + timedelta(seconds=30))
    mark_pauses(call)
    return [(m.silence, m.wait and m.wait.seconds) for m in messages], call.final_silence


def test_a_wait_is_the_silence_between_the_caller_and_the_reply():
    found = paused(said("assistant", 0, 2), said("user", 3, 9), said("assistant", 10.5, 12))
    assert found == ([(None, None), (1, None), (1.5, 1.5)], 18)


def test_there_is_no_silence_while_either_side_speaks():
    found = paused(said("assistant", 0, 9), said("user", 3, 4), said("user", 10, 11))
    assert found == ([(None, None), (0, None), (1, None)], 19)


def test_nothing_is_measured_across_a_message_without_times():
    found = paused(said("user", 0, 2), said("user", 3, None), said("assistant", 20, None))
    assert found == ([(None, None), (1, None), (None, None)], None)


def test_the_platforms_own_wait_is_kept():
    found = paused(said("user", 0, 2), said("assistant", 3, 4, wait=Wait(1.2, model=0.4)))
    assert found[0][1] == (1, 1.2)
