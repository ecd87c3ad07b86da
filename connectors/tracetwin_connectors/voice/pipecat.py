"""Who spoke when in a Pipecat pipeline, which traces its services and not the audio."""

from bisect import bisect_right
from itertools import pairwise
from operator import attrgetter

from msgspec.structs import replace

from tracetwin_connectors.voice.speech import CallSpan, CallTree, HeardUtterance, after
from tracetwin_connectors.voice.weaving import letters_of
from tracetwin_evaluators.conversation import Message, Step

_start = attrgetter("start")
_TRANSCRIPTION = 0.5
"""Allowed for a transcriber whose delay wasn't recorded."""
_HANDOVER = 0.25
"""The longest that a model's text takes to reach the synthesiser."""
_TIMED_OUT = 1.0
"""A turn whose span outlasts it by this much was closed because nobody spoke."""
_BREATH = 2.0
_SHORTEST_TURN = 1.0
"""No caller has spoken and been transcribed sooner than this after a call began."""
_EDGE = 10
"""How many letters at each end of a turn's words are looked for."""
_MARKS = ("✓", "●", "○", "◐")
_BYTES_A_TOKEN = 4
_TOKENS_OF_A_CALL = 8


def utterances(tree: CallTree) -> list[HeardUtterance]:
    responses = tree.all("response")
    callers = _realtime_callers(tree) if responses else _callers(tree)
    agents = [said for span in tree.all("line") if span.said for said in _apart(_line(span, tree))]
    agents += [
        HeardUtterance(
            role="assistant", text=span.said, span=span, start=span.start, start_margin=None
        )
        for span in responses
        if span.said
    ]
    for said in agents:
        said.turn = tree.nearest(said.span.id, "turn")
    last_of_turn = {said.turn: said for said in sorted(agents, key=_start)}
    cut_turns = interrupted_turns(tree)
    last_heard = max((said.start for said in callers), default=None)
    for said in agents:
        is_followed = last_heard is not None and last_heard > said.start
        said.interrupted = said.span.speech.interrupted and is_followed
        if (turn := said.turn) and last_of_turn[turn] is said:
            if turn in cut_turns:
                said.interrupted, said.end = True, turn.end
            elif (duration := turn.speech.duration) and turn.seconds - duration > _TIMED_OUT:
                said.end = max(after(turn.start, duration), said.start)
    return [said for said in callers if said.text or responses] + agents


def interrupted_turns(tree: CallTree) -> set[CallSpan]:
    """The end of the pipeline marks its turn as interrupted too, but starts no other."""
    return {turn for turn in tree.all("turn")[:-1] if turn.speech.interrupted}


def _callers(tree: CallTree) -> list[HeardUtterance]:
    """A caller who draws breath is transcribed in pieces, and the agent does nothing between."""
    answers = sorted(span.start for span in tree.spans if span.part in ("model", "line"))
    found: list[HeardUtterance] = []
    for span in tree.all("transcript"):
        said = _caller(span)
        if found and span.start <= after(found[-1].span.end, _BREATH):
            before = found[-1]
            if bisect_right(answers, before.span.start) == bisect_right(answers, span.start):
                said.start, said.text = before.start, f"{found.pop().text} {said.text}".strip()
        found.append(said)
    return found


def _caller(span: CallSpan) -> HeardUtterance:
    delay = span.speech.transcription
    return HeardUtterance(
        role="user",
        text=span.heard,
        span=span,
        start=span.start,
        end=max(after(span.end, -(delay or 0)), span.start),
        end_margin=0.0 if delay else _TRANSCRIPTION,
    )


def _realtime_callers(tree: CallTree) -> list[HeardUtterance]:
    """Here a transcript's span runs from its arrival to the next one, and the last is lost."""
    found, transcribed = [], set()
    for span in tree.all("transcript"):
        turn = tree.nearest(span.id, "turn")
        is_opening = turn and turn not in transcribed and turn is not tree.all("turn")[0]
        start = turn.start if turn and is_opening else span.start
        found.append(
            HeardUtterance(role="user", text=span.heard, span=span, start=start, start_margin=None)
        )
        transcribed.add(turn)
    return found + [
        HeardUtterance(role="user", text="", span=turn, start=turn.start)
        for turn in tree.all("turn")[1:]
        if turn not in transcribed
    ]


def _line(span: CallSpan, tree: CallTree) -> HeardUtterance:
    delay = span.speech.first_output
    said = HeardUtterance(
        role="assistant",
        text=span.said,
        span=span,
        start=after(span.start, delay or 0),
        start_margin=0.0 if delay else span.seconds,
        synthesis=delay,
    )
    models = tree.all("model")
    if count := bisect_right(models, span.start, key=_start):
        model = models[count - 1]
        began = after(model.start, model.speech.first_output or model.seconds - _HANDOVER)
        if began <= span.start <= after(model.end, _HANDOVER):
            said.model = model
    return said


def _apart(line: HeardUtterance) -> list[HeardUtterance]:
    """One span may run on from a model's reply into a line that the application scripted."""
    reply = line.model.said.strip() if line.model else ""
    if not (reply and line.text.startswith(reply) and (rest := line.text[len(reply) :].strip())):
        return [line]
    scripted = replace(line, text=rest, model=None, start_margin=None, place=line.span.end)
    return [replace(line, text=reply), scripted]


def opens_unasked(tree: CallTree) -> bool:
    """Whether the application had the model speak first, so that its cue is not the caller's."""
    models, heard, turns = tree.all("model"), tree.all("transcript"), tree.all("turn")
    if not (models and heard and turns) or heard[0].start <= models[0].start:
        return False
    if models[0].start < after(turns[0].start, _SHORTEST_TURN):
        return True
    # Had the transcript only been lost, its turn would still have the caller's wait.
    is_first = tree.nearest(models[0].id, "turn") is turns[0]
    return is_first and not turns[0].speech.wait and any(turn.speech.wait for turn in turns)


def cancelled(tree: CallTree) -> list[CallSpan]:
    """The last model call, if the call ended while it had yet to answer."""
    turns, models = tree.all("turn"), tree.all("model")
    return [
        model
        for model in models[-1:]
        if turns and after(model.end, _HANDOVER) >= turns[-1].end and not model.has_output
    ]


def lacks_words(tree: CallTree, role: str, known: list[Message]) -> bool:
    """Whether a turn that notes what one side said begins or ends with words that no step has."""
    noted = [turn.heard if role == "user" else turn.said for turn in tree.all("turn")]
    if not any(noted):
        return False
    letters = "".join(letters_of(message.content) for message in known if message.role == role)
    return any(
        words[:_EDGE] not in letters or words[-_EDGE:] not in letters
        for words in map(letters_of, noted)
    )


def lacks_a_model(tree: CallTree) -> bool:
    """Whether a tool ran before any model did, or the caller was answered and none ever did."""
    if first := next((s for s in tree.spans if s.kind in ("tool", "llm")), None):
        return first.kind == "tool"
    heard, lines = tree.all("transcript"), tree.all("line")
    return bool(heard and lines) and lines[-1].start > heard[0].start


def without_verdicts(steps: list[Step]) -> list[Step]:
    """A model may open with a mark for whether the caller had finished, which is never spoken."""
    kept = []
    for step in steps:
        if type(step) is Message and step.role == "assistant" and step.content.startswith(_MARKS):
            step.content = step.content[1:].strip()
            if not step.content:
                continue
        kept.append(step)
    return kept


def may_hide_a_call(tree: CallTree) -> bool:
    """A tool call shows only in the next history, so beside the last words only tokens tell."""
    models = tree.all("model")
    if not models or not models[-1].said:
        return False
    last = models[-1]
    if any(span.kind == "tool" and span.start >= last.start for span in tree.spans):
        return False
    if last.speech.tokens_out is None:
        return last.may_have_tools
    # Tokenisers and languages differ, so this call's replies without a tool call set the scale.
    plain = [
        _spare_tokens(model)
        for model, following in pairwise(models)
        if model.said and following.heard
    ]
    return _spare_tokens(last) >= max([0, *plain]) + _TOKENS_OF_A_CALL


def _spare_tokens(model: CallSpan) -> float:
    return (model.speech.tokens_out or 0) - len(model.said.encode()) / _BYTES_A_TOKEN
