"""How long the caller waited for each reply, and on what."""

from bisect import bisect_left, bisect_right
from datetime import datetime
from itertools import pairwise
from operator import attrgetter

from tracetwin_connectors.voice.pauses import seconds_between
from tracetwin_connectors.voice.speech import CallSpan, CallTree, HeardUtterance
from tracetwin_evaluators.conversation import Message, Wait

Spoken = tuple[Message, HeardUtterance | None]

_start = attrgetter("start")


def mark_waits(messages: list[Spoken], tree: CallTree) -> None:
    thinking = [span for span in tree.spans if span.part in ("model", "request", "response")]
    tools = [span for span in tree.spans if span.kind == "tool"]
    noted: set[CallSpan] = set()
    agent_until: datetime | None = None
    for (question, asked), (message, said) in pairwise(messages):
        if question.role != "user":
            agent_until = asked.end if asked else None
            continue
        own = tree.nearest(message.span_id, "model") if message.role == "assistant" else None
        since = (asked.end or asked.start) if asked else question.started_at
        until = said.start if said else own.start if own else None
        calls = _within(thinking, since, until)
        if message.role == "user":
            # A caller who pauses is waiting only if the agent had begun on a reply.
            message.wait = _by_the_clock(asked, said) if calls else None
            continue
        turn = said.turn if said else _turn_of(message, tree)
        if turn and turn.speech.wait and turn not in noted:
            noted.add(turn)
            message.wait = Wait(round(turn.speech.wait, 3))
        elif not (since and agent_until and since < agent_until):  # As "mm-hm" is said.
            message.wait = _by_the_clock(asked, said) or _by_the_models(calls)
        if wait := message.wait:
            _add_stages(wait, asked, said, turn, calls, _within(tools, since, until))


def _turn_of(message: Message, tree: CallTree) -> CallSpan | None:
    return tree.nearest(message.span_id, "agent_turn") or tree.nearest(message.span_id, "turn")


def _within(
    spans: list[CallSpan], since: datetime | None, until: datetime | None
) -> list[CallSpan]:
    if since is None or until is None:
        return []
    return spans[bisect_left(spans, since, key=_start) : bisect_right(spans, until, key=_start)]


def _by_the_clock(asked: HeardUtterance | None, said: HeardUtterance | None) -> Wait | None:
    if not (asked and asked.end and said) or said.start_margin is None:
        return None
    margin = None if asked.end_margin is None else round(asked.end_margin + said.start_margin, 3)
    return Wait(seconds_between(asked.end, said.start), margin=margin)


def _by_the_models(calls: list[CallSpan]) -> Wait | None:
    """The least that it can have been, where the audio has no times."""
    seconds = round((_model_time(calls) or 0) + _time_between(calls), 3)
    return Wait(seconds, margin=None) if seconds else None


def _add_stages(
    wait: Wait,
    asked: HeardUtterance | None,
    said: HeardUtterance | None,
    turn: CallSpan | None,
    calls: list[CallSpan],
    tools: list[CallSpan],
) -> None:
    heard = asked.span if asked and asked.end else turn
    if heard:
        wait.transcription = _rounded(heard.speech.transcription)
        wait.end_of_turn = _rounded(heard.speech.end_of_turn)
    if asked and asked.end and heard and heard.part == "transcript" and calls:
        wait.end_of_turn = (
            seconds_between(asked.end, calls[0].start) if wait.transcription else None
        )
    wait.model = _rounded(_model_time(calls))
    # A tool that the reply didn't wait for is no part of the wait.
    awaited = [tool for tool in tools if calls and tool.start < calls[-1].start]
    wait.tools = _rounded(_time_in(awaited) if awaited else _time_between(calls))
    wait.speech = _rounded(said.synthesis) if said else None


def _model_time(calls: list[CallSpan]) -> float | None:
    """A realtime model's span has its audio too, so only its own figure counts."""
    whole = [call.seconds for call in calls[:-1] if not call.speech.is_realtime]
    partial = [call for call in calls if call is calls[-1] or call.speech.is_realtime]
    last = calls[-1] if calls else None
    if last and last.speech.first_output is None and not last.speech.is_realtime:
        return None
    return sum(whole) + sum(call.speech.first_output or 0 for call in partial)


def _time_between(calls: list[CallSpan]) -> float:
    """Pipecat traces no tools, but calls the model again as soon as they have run."""
    return sum(
        seconds_between(call.end, following.start)
        for call, following in pairwise(calls)
        if following.part != "response"
    )


def _time_in(tools: list[CallSpan]) -> float:
    """Tools that run side by side count once."""
    total, until = 0.0, tools[0].start
    for tool in tools:
        total += seconds_between(max(until, tool.start), tool.end)
        until = max(until, tool.end)
    return total


def _rounded(seconds: float | None) -> float | None:
    return round(seconds or 0, 3) or None
