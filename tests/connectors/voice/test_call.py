"""Shapes that the captures don't have, as the frameworks' sources write them."""

import json
from datetime import timedelta
from itertools import count

import pytest

from tests.support.spans import START, SYSTEM, Session, assistant, outline, user
from tracetwin_connectors import Draft, assemble
from tracetwin_connectors.formats.conventions import complete
from tracetwin_connectors.span import Span
from tracetwin_connectors.voice.call import MAY_HIDE_A_CALL, NO_AGENT, NO_CALL, NO_CALLER, NO_MODEL
from tracetwin_evaluators import MaxLatency


class Trace:
    def __init__(self):
        self.spans, self._ids = [], count(1)
        self.root = self.add("call", 0, 60, None)

    def add(self, name, start, end, parent, **attributes):
        """In a keyword, `__` stands for a dot."""
        span = Span(
            id=str(next(self._ids)),
            trace_id="trace",
            parent_id=parent and parent.id,
            name=name,
            started_at=START + timedelta(seconds=start),
            ended_at=START + timedelta(seconds=end),
            attributes={key.replace("__", "."): value for key, value in attributes.items()},
        )
        self.spans.append(complete(span))
        return span

    def turn(self, start, end, interrupted=False, **more):
        return self.add("turn", start, end, self.root, turn__was_interrupted=interrupted, **more)

    def stt(self, start, end, parent, text):
        return self.add("stt", start, end, parent, transcript=text, metrics__ttfb=0.2)

    def tts(self, start, parent, text):
        return self.add("tts", start, start + 1, parent, text=text, metrics__ttfb=0.2)

    def llm(self, start, parent, history, reply, tokens=None, **more):
        return self.add(
            "llm",
            start,
            start + 0.5,
            parent,
            gen_ai__operation__name="chat",
            gen_ai__usage__output_tokens=tokens,
            input=json.dumps([SYSTEM, *history]),
            output=reply,
            **more,
        )

    def agent_turn(self, start, end, text, **more):
        more = {"lk__speech_id": "s", "lk__response__text": text} | more
        return self.add("agent_turn", start, end, self.root, **more)

    def conversation(self):
        [conversation] = assemble(self.spans)
        return conversation


def asked(reply, *spoken, **more):
    trace = Trace()
    turn = trace.turn(0, 20)
    trace.stt(1, 3, turn, "How much is it?")
    trace.llm(3.5, turn, [user("How much is it?")], reply, **more)
    for position, text in enumerate(spoken):
        trace.tts(4 + position, turn, text)
    return trace


@pytest.mark.parametrize(
    ("reply", "spoken"),
    [
        (
            "It is cheap. It is also good. Shall I?",
            ["It is cheap.", "It is also good.", "Shall I?"],
        ),
        ("**$25**", ["twenty-five dollars"]),
        (
            "It costs $25. That covers 2 visits a year.",
            ["It costs", "That covers two visits a year"],
        ),
        ("很便宜。要预订吗？", ["很便宜。", "要预订吗？"]),
    ],
)
def test_a_reply_is_one_message_however_it_was_cut_up_or_rewritten_for_speech(reply, spoken):
    conversation = asked(reply, *spoken).conversation()
    assert outline(conversation) == [("user", "How much is it?"), ("assistant", reply)]
    assert conversation.steps[1].wait.seconds == 1.4


def test_a_scripted_line_that_is_said_twice_is_kept_twice():
    trace = asked("Five.", "Five.", "Anything else?", "Anything else?")
    assert [text for _, text in outline(trace.conversation())[2:]] == ["Anything else?"] * 2


def test_the_same_answer_twice_is_timed_by_its_own_turn_though_the_first_has_no_span():
    trace = Trace()
    first, second = trace.turn(0, 9), trace.turn(10, 20)
    trace.llm(3, first, [user("Yes")], "Sure?")
    trace.stt(10, 11, second, "Yes")
    trace.llm(11.5, second, [user("Yes"), assistant("Sure?"), user("Yes")], "Done.")
    trace.tts(12, second, "Done.")
    steps = trace.conversation().steps
    assert (len(steps), steps[1].wait, steps[3].wait.seconds) == (4, None, 1.4)


def test_words_that_no_model_was_shown_are_kept():
    trace = asked("Five.", "Five.")
    trace.stt(21, 22, trace.turn(21, 23, interrupted=True), "48213")
    conversation = trace.conversation()
    assert outline(conversation)[2:] == [("user", "48213")]
    assert not conversation.steps[1].interrupted


@pytest.mark.parametrize(("seconds", "expected"), [(1.2, "pass"), (3.5, "fail"), (None, "skip")])
def test_a_turn_with_no_speech_spans_is_judged_by_its_own_figure(seconds, expected):
    trace = Trace()
    trace.llm(6, trace.turn(0, 9, turn__user_bot_latency_seconds=seconds), [user("Hi")], "Hello.")
    assert MaxLatency(max="2s").run(trace.conversation()).outcome == expected


@pytest.mark.parametrize(
    ("more", "is_doubtful"),
    [
        ({"tokens": 3}, False),
        ({"tokens": 16}, True),
        ({"tokens": 216, "gen_ai__usage__reasoning_tokens": 213}, False),
        ({}, False),
        ({"tools": json.dumps([{"name": "end_call", "parameters": {}}])}, True),
    ],
)
def test_pipecats_last_words_may_come_with_a_tool_call(more, is_doubtful):
    gaps = asked("Goodbye.", "Goodbye.", **more).conversation().gaps
    assert gaps == [MAY_HIDE_A_CALL] * is_doubtful


def test_a_last_tool_that_the_application_traced_leaves_no_doubt():
    trace = asked("Goodbye.", "Goodbye.", tokens=16)
    given = {"gen_ai__tool__call__arguments": "{}", "gen_ai__tool__call__result": "ok"}
    trace.add("end_call", 4, 4.1, trace.root, gen_ai__tool__name="end_call", **given)
    conversation = trace.conversation()
    assert (conversation.gaps, conversation.ending) == ([], "completed")


def live(calls):
    trace = Trace()
    turn = trace.turn(0, 20)
    trace.stt(1, 2, turn, "Is T-204 ready?")
    tool = {"tool__function_name": "get_repair", "tool__call_id": "c1"}
    request = {"tool__arguments": '{"ticket": "T-204"}', "tool__calls_count": calls}
    trace.add("llm_tool_call", 3, 3, turn, **tool, **request)
    trace.add("llm_tool_result", 4, 4, turn, **tool, tool__result='{"state": "ready"}')
    trace.add("llm_response", 6, 6, turn, gen_ai__operation__name="llm_response", output="Yes.")
    return trace.conversation()


def test_gemini_lives_call_and_result_are_one_step():
    repair = ("get_repair", {"ticket": "T-204"}, {"state": "ready"})
    assert outline(live(1)) == [("user", "Is T-204 ready?"), repair, ("assistant", "Yes.")]
    assert (live(1).gaps, live(2).gaps) == ([], [NO_CALL])


def test_a_realtime_preamble_whose_words_were_overwritten_is_a_gap():
    trace = Trace()
    trace.add("user_turn", 1, 2, trace.root, lk__user_transcript="Is it ready?")
    turn = trace.agent_turn(3, 9, "Yes.")
    for start in (3, 7):
        trace.add("realtime_inference", start, start + 1, turn)
        trace.add("agent_speaking", start + 0.1, start + 1, turn)
    ran = {"lk__function_tool__arguments": "{}", "lk__function_tool__output": "ready"}
    trace.add("function_tool", 4, 5, turn, lk__function_tool__name="look", **ran)
    conversation = trace.conversation()
    looked = ("look", {}, "ready")
    assert outline(conversation) == [("user", "Is it ready?"), looked, ("assistant", "Yes.")]
    assert conversation.gaps == [NO_AGENT]


@pytest.mark.parametrize(("heard", "kept"), [("It costs", ["It costs"]), (None, [])])
def test_of_an_interrupted_reply_only_what_was_heard_is_kept(heard, kept):
    trace = Trace()
    trace.add("user_turn", 1, 2, trace.root, lk__user_transcript="How much?")
    turn = trace.agent_turn(2, 5, heard, lk__interrupted=True)
    history = json.dumps({"items": [user("How much?")]})
    trace.add("llm_node", 2, 3, turn, lk__chat_ctx=history, lk__response__text="It costs five.")
    said = [message for _, message in trace.conversation().messages("assistant")]
    assert [(each.content, each.interrupted) for each in said] == [(text, True) for text in kept]


def test_speech_is_scrubbed_before_it_is_stored():
    draft = Draft("call")
    spans = asked("Five.", "Five.", "Your PIN is 4821.").spans
    draft.add(spans, lambda value: value.replace("4821", "####") if type(value) is str else value)
    assert b"4821" not in draft.dump()
    assert draft.assemble().steps[-1].content == "Your PIN is ####."


@pytest.mark.parametrize("name", ["turn", "user_turn", "agent_turn", "stt", "tts", "llm_response"])
def test_a_chat_is_no_voice_call_for_the_name_of_a_span(name):
    session = Session()
    session.turn("Hi", "Hello.").name = name
    session.model([user("Hi")], "Hello.", name="llm")
    assert (session.outline(), session.conversation().spoken) == (
        [("user", "Hi"), ("assistant", "Hello.")],
        False,
    )


def test_a_run_that_langsmith_keeps_out_of_its_messages_says_nothing():
    session = Session()
    session.turn()
    session.model([user("Hi")], "Hello.")
    hidden = {"ls_message_view_exclude": True}
    session.model([user("Hello.")], "Generated audio", None, "speak", metadata=hidden)
    assert session.outline() == [("user", "Hi"), ("assistant", "Hello.")]


@pytest.mark.parametrize("junk", ["soon", -1, 1e300, float("nan"), [], {"a": 1}, True])
def test_a_figure_that_is_none_is_ignored(junk):
    trace = asked("Five.", "Five.")
    for span in trace.spans[1:2]:
        span.attributes |= dict.fromkeys(("turn.user_bot_latency_seconds", "metrics.ttfb"), junk)
        span.attributes["turn.duration_seconds"] = junk
    assert trace.conversation().steps[1].wait.seconds == 1.4


def test_livekits_own_figure_counts_though_no_speech_was_traced():
    trace = Trace()
    turn = trace.agent_turn(2, 9, None, lk__e2e_latency=3.1)
    history = json.dumps({"items": [user("How much?")]})
    trace.add("llm_node", 2, 2.5, turn, lk__chat_ctx=history, lk__response__text="Five.")
    assert "waited 3.1 s" in MaxLatency(max="2s").run(trace.conversation()).reason


def test_of_two_turns_marked_interrupted_the_last_is_only_the_end_of_the_pipeline():
    trace = Trace()
    trace.llm(1, trace.turn(0, 4, interrupted=True), [user("Hi")], "Hello there.")
    history = [user("Hi"), assistant("Hello there."), user("Bye")]
    trace.llm(6, trace.turn(4, 9, interrupted=True), history, "Goodbye.")
    replies = trace.conversation().messages("assistant")
    assert [reply.interrupted for _, reply in replies] == [True, False]


def test_a_sentence_that_was_transcribed_in_pieces_is_one_turn():
    trace = Trace()
    turn = trace.turn(0, 20)
    for start, text in ((1, "My policy"), (3, "is A-1."), (12, "Hello?")):
        trace.stt(start, start + 1, turn, text)
    assert outline(trace.conversation()) == [("user", "My policy is A-1."), ("user", "Hello?")]


@pytest.mark.parametrize(
    ("starts", "first_wait", "is_a_cue"), [(0.2, None, True), (3, None, True), (3, 1.1, False)]
)
def test_a_cue_to_open_the_call_is_told_from_words_whose_transcript_is_lost(
    starts, first_wait, is_a_cue
):
    trace, history = Trace(), [user("Say hello."), assistant("Hello."), user("Is it open?")]
    first = trace.turn(0, 9, turn__user_bot_latency_seconds=first_wait)
    trace.llm(starts, first, history[:1], "Hello.", tokens=2)
    second = trace.turn(9, 20, turn__user_bot_latency_seconds=1.2)
    trace.stt(9, 11, second, "Is it open?")
    trace.llm(11.5, second, history, "Yes.", tokens=2)
    conversation = trace.conversation()
    assert (("user", "Say hello.") not in outline(conversation)) is is_a_cue
    assert ("Say hello." in [prompt.text for prompt in conversation.setup.prompts]) is is_a_cue


@pytest.mark.parametrize(("reply", "said"), [("● It is free.", ["It is free."]), ("○", [])])
def test_a_models_mark_for_a_finished_turn_is_not_said(reply, said):
    assert [text for _, text in outline(asked(reply, *said).conversation())[1:]] == said


def test_an_answer_with_no_model_call_is_a_gap():
    trace = asked("It is free.", "It is free.")
    trace.spans = [span for span in trace.spans if span.name != "llm"]
    assert trace.conversation().gaps == [NO_MODEL]


def test_a_transcript_that_was_taken_out_is_a_gap():
    trace = Trace()
    trace.agent_turn(0, 2, "Hello.")
    trace.add("user_turn", 3, 5, trace.root, lk__transcript_confidence=0.9)
    assert NO_CALLER in trace.conversation().gaps


@pytest.mark.parametrize(("spoke_at", "outcome"), [(10, "skip"), (58.5, "pass")])
def test_last_words_with_no_reply_pass_only_if_the_call_ended_soon(spoke_at, outcome):
    trace = Trace()
    trace.add("user_turn", 1, 2, trace.root, lk__user_transcript="Hi")
    trace.agent_turn(2, 4, "Hello.", lk__e2e_latency=0.8)
    trace.add("user_turn", spoke_at, spoke_at + 1, trace.root, lk__user_transcript="Anyone there?")
    assert MaxLatency(max="2s").run(trace.conversation()).outcome == outcome
