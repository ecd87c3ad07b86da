"""Who spoke when in a LiveKit Agents session."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import zip_longest
from operator import attrgetter

from tracetwin_connectors.voice.speech import CallSpan, CallTree, HeardUtterance, SpeechPart, after

_start = attrgetter("start")
_CLOCK_SLACK = 0.05


def unheard(tree: CallTree) -> Iterator[CallSpan]:
    """Generations that were begun early, or cut off, and of which no word reached the caller."""
    for turn in tree.all("agent_turn"):
        inside = list(tree.inside(turn))
        models = [span for span in _of(inside, "model") if not span.speech.is_realtime]
        effects = sorted(s.start for s in inside if s.kind == "tool" or s.part == "agent_sound")
        for model, following in zip_longest(models, models[1:]):
            first = bisect_left(effects, model.start)
            if first < len(effects) and not (following and following.start < effects[first]):
                continue
            if following and any(s.follows_a_tool for s in (following, *tree.inside(following))):
                continue  # The tool's own span is lost.
            if following or (turn.speech.interrupted and not turn.said):
                yield model


def lacks_a_tool(tree: CallTree) -> bool:
    """A realtime model generates again within a turn only when a tool has answered."""
    for turn in tree.all("agent_turn"):
        inside = list(tree.inside(turn))
        generations = sum(span.speech.is_realtime for span in _of(inside, "model"))
        asked = max(generations - 1, 0) + turn.speech.calls * (not turn.speech.interrupted)
        if asked > sum(span.kind == "tool" for span in inside):
            return True
    return False


def utterances(tree: CallTree, dropped: set[CallSpan]) -> list[HeardUtterance]:
    spoken = _callers(tree)
    found = [*spoken, *_typed(tree, spoken)]
    beside = _sounds_beside_turns(tree)
    for turn in tree.all("agent_turn"):
        inside = [span for span in tree.inside(turn) if span not in dropped]
        found += _agents(turn, inside + beside.get(turn, []))
    return found + [
        HeardUtterance(role="assistant", text="", span=sound, start=sound.start, end=sound.end)
        for sound in tree.all("agent_sound")
        if tree.is_orphan(sound)
    ]


def _sounds_beside_turns(tree: CallTree) -> dict[CallSpan, list[CallSpan]]:
    """Older versions put the agent's sound under the session. Turns are heard in their order."""
    waiting = [turn for turn in reversed(tree.all("agent_turn")) if turn.said]
    found: dict[CallSpan, list[CallSpan]] = {}
    for sound in tree.all("agent_sound"):
        if not (tree.is_orphan(sound) or tree.nearest(sound.id, "agent_turn")):
            while waiting and waiting[-1].end <= sound.start:
                waiting.pop()
            if waiting and waiting[-1].start <= sound.start:
                found.setdefault(waiting[-1], []).append(sound)
    return found


def _of(spans: list[CallSpan], part: SpeechPart) -> list[CallSpan]:
    return sorted((span for span in spans if span.part == part), key=_start)


def _between(spans: list[CallSpan], start: datetime, end: datetime | None) -> list[CallSpan]:
    stop = bisect_left(spans, end, key=_start) if end else None
    return spans[bisect_left(spans, start, key=_start) : stop]


def _callers(tree: CallTree) -> list[HeardUtterance]:
    sounds, found, explained = tree.all("caller_sound"), [], set()
    for turn in tree.all("caller_turn"):
        # A confidence without words shows that they were taken out.
        if not (turn.heard or turn.speech.confidence):
            continue
        own = _between(sounds, after(turn.start, -_CLOCK_SLACK), turn.end)
        explained.update(own)
        said = HeardUtterance(
            role="user", text=turn.heard, span=turn, start=turn.start, end=turn.end
        )
        if own:
            said.end = min(own[-1].end, turn.end)
        elif turn.speech.end_of_turn:
            said.end = after(turn.end, -turn.speech.end_of_turn)
        elif pauses := _of(list(tree.inside(turn)), "caller_pause"):
            said.end = pauses[-1].start
        else:
            said.end_margin = turn.seconds
        found.append(said)
    # With a transcriber, a sound that it made nothing of is noise. A realtime model may have heard.
    is_realtime = any(span.speech.is_realtime for span in tree.spans)
    found += [
        HeardUtterance(role="user", text=sound.heard, span=sound, start=sound.start, end=sound.end)
        for sound in sounds
        if sound not in explained and (sound.heard or is_realtime)
    ]
    return sorted(found, key=_start)


def _typed(tree: CallTree, spoken: list[HeardUtterance]) -> Iterator[HeardUtterance]:
    """What a turn was given, where it was typed or the caller's own span is lost."""
    explained = 0
    for turn in tree.all("agent_turn"):
        if not turn.heard or (turn.speech.interrupted and not turn.said):
            continue
        before = bisect_right(spoken, turn.start, key=_start)
        if not any(said.text for said in spoken[explained:before]):
            margin = None if spoken else 0.0
            yield HeardUtterance(
                role="user",
                text=turn.heard,
                span=turn,
                start=turn.start,
                start_margin=None,
                end=turn.start,
                end_margin=margin,
            )
        explained = before


def _agents(turn: CallSpan, inside: list[CallSpan]) -> list[HeardUtterance]:
    """One for each generation that spoke. The turn has the words of the last only."""
    models: list[CallSpan | None] = [*_of(inside, "model")] or [None]
    sounds, syntheses = _of(inside, "agent_sound"), _of(inside, "synthesis")
    found: list[HeardUtterance] = []
    for model, following in zip_longest(models, models[1:]):
        since = model.start if model and model is not models[0] else turn.start
        until = after(following.start, -_CLOCK_SLACK) if following else None
        window = after(since, -_CLOCK_SLACK), until
        said = _voiced(turn, _between(sounds, *window), _between(syntheses, *window))
        if said is None and following is None and turn.said and not found:
            said = HeardUtterance(role="assistant", text="", span=turn, start=since)
            said.start_margin = (turn.end - since).total_seconds()
            said.start = since if not model or model.speech.is_realtime else _first_token(model)
        if said:
            said.model, said.turn = model, turn
            maker = model or turn
            if maker.speech.is_realtime and said.start <= maker.end:
                said.place = maker.start
            elif not (model or said.start_margin == 0 or turn.speech.interrupted):
                said.place = turn.end  # A line's span starts when it joins the queue.
            found.append(said)
    if found:
        found[-1].text, found[-1].interrupted = turn.said, turn.speech.interrupted
    # Audio may be made and then never played.
    return found[:-1] if turn.speech.interrupted and not (turn.said or sounds) else found


def _first_token(model: CallSpan) -> datetime:
    return after(model.start, model.speech.first_output or 0)


def _voiced(
    turn: CallSpan, sounds: list[CallSpan], syntheses: list[CallSpan]
) -> HeardUtterance | None:
    made = next((span for span in syntheses if span.speech.first_output), None)
    delay = made.speech.first_output if made else None
    if sounds:
        start, end, margin = sounds[0].start, sounds[-1].end, 0.0
    elif made and delay:
        start, end = after(made.start, delay), None
        # Older versions start this span with the model's, and count the delay from its first text.
        is_early = (made.start - turn.start).total_seconds() < _CLOCK_SLACK and turn.heard
        margin = max(made.seconds - delay, 0) if is_early else 0.0
    else:
        return None
    return HeardUtterance(
        role="assistant",
        text="",
        span=turn,
        start=start,
        start_margin=margin,
        end=end,
        synthesis=delay,
    )
