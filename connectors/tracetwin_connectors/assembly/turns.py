"""Weighs what the application took and returned against what its models saw and wrote."""

import re
from bisect import bisect_left
from datetime import datetime
from itertools import pairwise

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.threads import reviews
from tracetwin_connectors.assembly.transcript import Transcript, TranscriptEntry
from tracetwin_connectors.assembly.tree import Exchange, TracedTurn
from tracetwin_connectors.dialects.item import SETUP_KINDS
from tracetwin_connectors.dialects.unlisted import REASONING
from tracetwin_connectors.values import as_dict, decoded
from tracetwin_evaluators.conversation import Message, ToolCall

_SHORTEST_EXTRACT = 12
_FUNCTIONS_TRIED = 50
_OPENS_A_SLOT = re.compile(r"(^|[:>\n])[ \"'`]*\Z")
_CLOSES_A_SLOT = re.compile(r"[ \"'`]*(\n|<|\Z)")


def transcribe(turns: list[TracedTurn], contents: Contents) -> tuple[Transcript, list[str]]:
    """The transcript, and the texts in the user's role that are really instructions."""
    transcript = Transcript(contents)
    instructions: list[str] = []
    # A root may return anything, so it overrules a model only if it is seen to return replies.
    returns_replies = any(
        contents.keys[number] == contents.keys[reply]
        for turn in turns
        if (reply := contents.reply(turn.returned)) is not None
        for exchange in turn.exchanges
        for number in exchange.output
    )
    for turn in turns:
        first = len(transcript.entries)
        if not any(contents.utterance(e.history) is not None for e in turn.exchanges):
            _add_given(transcript, turn)
        since = turn.started_at
        for exchange in turn.exchanges:
            count = len(transcript.entries)
            transcript.add_exchange(exchange)
            if turn.passed_on and contents.utterance(turn.given) is None:
                _unwrap_template(transcript.entries[count:], exchange, since, contents)
                since = exchange.record.started_at
            if exchange.place.interrupted and type(step := _last_step(transcript)) is Message:
                step.interrupted |= step.role == "assistant"
        entries = transcript.entries[first:]
        if turn.asides:
            _drop_drafts(entries, turn, contents)
        _restore_utterance(entries, turn, contents, is_alone=len(turns) == 1)
        if first == 0:
            instructions = _drop_instructions(entries, turn, contents)
        if entries or first == 0 or turn.did_work:
            _add_returned(transcript, entries, turn, returns_replies)
    return transcript, instructions


def _last_step(transcript: Transcript) -> object:
    return transcript.entries[-1].step if transcript.entries else None


def _add_given(transcript: Transcript, turn: TracedTurn) -> None:
    """Where no model span shows the user's words, the application's own messages stand in."""
    contents = transcript.contents
    numbers = list(turn.given)
    if not turn.exchanges:
        is_whole_thread = contents.utterance(turn.returned) is not None
        # The reply is added afterwards, with its own time.
        returned = turn.returned[: -1 if contents.reply(turn.returned) is not None else None]
        numbers = [*(() if is_whole_thread else numbers), *returned]
    history = [number for number in numbers if contents.kinds[number] not in SETUP_KINDS]
    if history:
        transcript.add_history(history, turn, turn.started_at)


def _drop_drafts(entries: list[TranscriptEntry], turn: TracedTurn, contents: Contents) -> None:
    """A reviewing model's remarks come in the user's role. Neither they nor the draft are heard."""
    remarks = [
        remark
        for aside in turn.asides
        if reviews(aside, contents)
        if len(remark := contents.text(contents.reply(aside.output))) >= _SHORTEST_EXTRACT
    ]
    for draft, entry in pairwise(entries) if remarks else ():
        is_answer = draft.kind == "assistant" and draft.exchange and entry.kind == "user"
        if is_answer and any(remark in contents.text(entry.key) for remark in remarks):
            draft.kind = entry.kind = "system"
            entry.is_live = False


def _restore_utterance(
    entries: list[TranscriptEntry], turn: TracedTurn, contents: Contents, is_alone: bool
) -> None:
    """A template that was put around the user's words is not the user speaking."""
    live = [entry.step for entry in entries if entry.is_live]
    live = live or [entry.step for entry in entries if entry.kind == "user"][-1:]
    words = contents.text(contents.utterance(turn.given))
    if len(live) == 1 and type(step := live[0]) is Message:
        step.span_id = turn.span_id
        if is_alone and words.count(" ") < 2:  # A job's parameter, as likely as speech.
            return
        if (
            words
            and words != step.content.strip()
            and (words in step.content or _is_rephrased(words, step.content, turn, contents))
            and not _is_json(step.content)
        ):
            step.content = words


def _is_rephrased(words: str, asked: str, turn: TracedTurn, contents: Contents) -> bool:
    """Whether `asked` holds what another model call made of the words, as for a search."""
    return any(
        words in contents.text(contents.utterance(aside.history))
        and len(made := contents.text(contents.reply(aside.output))) >= _SHORTEST_EXTRACT
        and made in asked
        for aside in turn.asides
    )


def _unwrap_template(
    entries: list[TranscriptEntry], exchange: Exchange, since: datetime, contents: Contents
) -> None:
    """Where no root has the user's words, the first function that was given them may."""
    live = [entry.step for entry in entries if entry.is_live]
    if not live or type(step := live[-1]) is not Message or _is_json(step.content):
        return
    functions, asked = exchange.turn.passed_on, exchange.record
    start = bisect_left(functions, since, key=lambda function: function.started_at)
    for function in functions[start : start + _FUNCTIONS_TRIED]:
        words = contents.text(function.input[-1])
        before, found, after = step.content.rpartition(words)
        if found and not (before + after).strip():
            return
        # A search for part of what the user said must not pass for all of it.
        fills_a_slot = _OPENS_A_SLOT.search(before[-40:]) and _CLOSES_A_SLOT.match(after)
        is_around = function.started_at <= asked.started_at and asked.end <= function.end
        if found and (fills_a_slot or (is_around and words.count(" ") > 1)):
            step.content = words
            return


def _drop_instructions(
    entries: list[TranscriptEntry], turn: TracedTurn, contents: Contents
) -> list[str]:
    """Drops, and returns, the user messages that were put before what the user really said."""
    given = {contents.keys[number] for number in turn.given}
    opening = []
    for entry in entries:
        if not entry.is_live:
            return []
        if entry.key in given:
            break
        opening.append(entry)
    else:
        return []
    for entry in opening:
        entry.is_dropped, entry.kind = True, "system"
    return [entry.step.content for entry in opening if type(entry.step) is Message]


def _add_returned(
    transcript: Transcript, entries: list[TranscriptEntry], turn: TracedTurn, returns_replies: bool
) -> None:
    contents = transcript.contents
    # The result of a turn's last call is in no later history, but may be in the thread returned.
    for numbers in (turn.given, turn.returned):
        last_call = contents.last(numbers, "call")
        if last_call is not None and entries and entries[-1].key == contents.keys[last_call]:
            after = len(numbers) - list(reversed(numbers)).index(last_call)
            for number in numbers[after:]:
                if contents.kinds[number] == "result":
                    transcript.add_result(number)

    reply = contents.reply(turn.returned)
    if reply is None or any(entry.key == contents.keys[reply] for entry in entries):
        return
    text = contents.text(reply)
    last = entries[-1].step if entries else None
    if type(last) is ToolCall and _is_json(text):
        return  # The state of a run that stopped at a tool, such as the approvals that it awaits.
    if type(last) is not Message or last.role == "user":
        entry = transcript.new_entry(reply, turn, turn.ended_at)
        entry.step.started_at, entry.step.span_id = turn.ended_at, turn.span_id
        transcript.entries.append(entry)
        return
    if _is_json(last.content):
        # The root has only decoded it or taken a field, which may be the words beside reasoning.
        fields = as_dict(last.content)
        if " " in text and text in fields.values() and any(map(REASONING.search, fields)):
            last.content = text
        return
    is_another_text = last.content.strip() not in text and not last.content.startswith(
        text.rstrip(".…")
    )
    is_an_extract = len(text) >= _SHORTEST_EXTRACT and text in last.content
    if is_another_text and (returns_replies or is_an_extract):
        last.content = text


def _is_json(text: str) -> bool:
    return decoded(text) is not text
