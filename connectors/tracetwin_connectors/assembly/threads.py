"""Which model calls speak with the user, and which are guardrails, routers and sub-agents."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.tree import Exchange, TracedTurn
from tracetwin_evaluators.tools.handoffs import hands_off

Thread = list[Exchange]

_SHORTEST_QUOTE = 12
_NEARBY = 10
_TEXTS_COMPARED = 200
_LABEL = re.compile(r"[\w-]+|(```(json)?\s*)?\{.*\}(\s*```)?", re.S)
_SIDE_PROMPT = re.compile(
    r"summari[sz]e (the|this) (\w+ )?(conversation|call|chat|dialog)"
    r"|(generate|write) a (\w+ )?title"
    r"|^\W*(you are an? (\w+ ){0,2}(classifier|router|judge|guardrail|evaluator)|classify)",
    re.I,
)
_REVIEWER = re.compile(r"\b(criti(c|que|ci[sz]e)|reflect(ion|or)?|review(er)?|grader?)\b", re.I)


def speaking(exchanges: list[Exchange], contents: Contents, tools_run: set[Any]) -> list[Exchange]:
    """The calls that are the agent's side of the conversation, in order.

    `tools_run` holds a (trace id, tool) for each tool span.
    """
    exchanges = [e for e in exchanges if not (e.place.tool or e.place.in_guardrail)]
    voices = {exchange.voice for exchange in exchanges}
    if len(exchanges) < 2 or (len(voices) == 1 and exchanges[0].voice):
        return exchanges
    evidence = _Evidence(exchanges, contents, tools_run)
    for thread in sorted(evidence.threads(), key=evidence.rank, reverse=True):
        if not evidence.main or not evidence.is_aside(thread):
            evidence.accept(thread)
    return [exchange for exchange in exchanges if exchange in evidence.main]


def routing(main: list[Exchange], contents: Contents) -> set[Exchange]:
    """The calls of a router whose choices are kept in the history, as if the user had heard them.

    It gives nothing but a label or an object, and another prompt then answers in the same turn.
    """

    def is_label(number: int) -> bool:
        return contents.kinds[number] == "assistant" and bool(
            _LABEL.fullmatch(contents.text(number))
        )

    followed = {a.voice for a, b in pairwise(main) if a.turn is b.turn and a.voice != b.voice}
    if not followed:
        return set()
    speakers = {e.voice for e in main if not all(map(is_label, e.output))}
    routers = followed - speakers if speakers else ()
    return {exchange for exchange in main if exchange.voice in routers and exchange.output}


def reviews(aside: Exchange, contents: Contents) -> bool:
    """Whether a side call judges the agent's draft. A simulated user is shown the draft as well."""
    prompt = contents.text(contents.last(aside.voice, "system"))
    return _REVIEWER.search(f"{aside.record.name.replace('_', ' ')} {prompt[:80]}") is not None


class _Evidence:
    def __init__(self, exchanges: list[Exchange], contents: Contents, tools_run: set[Any]) -> None:
        self._exchanges, self._contents = exchanges, contents
        self._position = {exchange: position for position, exchange in enumerate(exchanges)}
        keys = contents.keys
        last_echo: dict[int, int] = {}
        for position, exchange in enumerate(exchanges):
            last_echo |= dict.fromkeys([keys[number] for number in exchange.history], position)

        self._answering = {exchange for exchange in exchanges if self._is_returned(exchange)}
        """Their output is what the application returned."""
        self._heard = self._answering | {
            exchange
            for position, exchange in enumerate(exchanges)
            for number in exchange.output
            if last_echo.get(keys[number], -1) > position
            or (exchange.turn.trace_id, contents.items[number].tool) in tools_run
        }
        """Their output had an effect: it was returned, carried into a later history, or run."""
        self._answered_turns = {exchange.turn for exchange in self._answering}
        self._names_tell = not any(exchange.place.side_named for exchange in self._heard)
        self._in_dialogue: set[Exchange] = set()
        """Their history has the user answering an earlier output."""
        self.main: set[Exchange] = set()
        self._last_main_of_turn: dict[TracedTurn, int] = {}
        self._dialogue = range(0)
        """The positions between the first and last call of a main thread that is a dialogue."""

    def _is_returned(self, exchange: Exchange) -> bool:
        contents = self._contents
        reply = contents.text(contents.reply(exchange.turn.returned))
        said = contents.text(contents.last(exchange.output, "assistant"))
        return bool(reply) and (reply == said or _quotes(said, reply))

    def threads(self) -> list[Thread]:
        """Calls belong together if they share their prompts, or one carries another's output."""
        keys, kinds = self._contents.keys, self._contents.kinds
        leaders = list(range(len(self._exchanges)))

        def leader(position: int) -> int:
            while leaders[position] != position:
                leaders[position] = position = leaders[leaders[position]]
            return position

        said_by: dict[int, int] = {}
        first_alike: dict[tuple[int, ...], int] = {}
        for position, exchange in enumerate(self._exchanges):
            history = exchange.history
            # With no prompt to go by, the same history shows the same model asked again.
            alike = exchange.voice or tuple(history)
            links = [first_alike.setdefault(alike, position)] if alike else []
            if not any(kinds[number] == "user" for number in history) and not exchange.voice:
                links.append(max(position - 1, 0))
            user_spoke = was_answered = False
            for number in reversed(history):
                user_spoke |= kinds[number] == "user"
                was_answered |= user_spoke and kinds[number] == "assistant"
                if keys[number] in said_by:
                    links.append(said_by[keys[number]])
                    if was_answered:
                        self._in_dialogue.add(exchange)
                    break
            for link in links:
                leaders[leader(position)] = leader(link)
            said_by |= dict.fromkeys([keys[number] for number in exchange.output], position)

        threads: dict[int, Thread] = {}
        for position, exchange in enumerate(self._exchanges):
            threads.setdefault(leader(position), []).append(exchange)
        return list(threads.values())

    def rank(self, thread: Thread) -> tuple[Any, ...]:
        contents = self._contents
        position = self._position[thread[0]]
        before = self._exchanges[max(position - _NEARBY, 0) : position]
        return (
            not self._in_dialogue.isdisjoint(thread),
            not self._answering.isdisjoint(thread),
            not all(map(self._looks_like_a_side_job, thread)),
            not self._heard.isdisjoint(thread),
            any(contents.kinds[number] == "schema" for number in thread[0].voice),
            not self._repeats(thread[0], (n for e in before for n in e.output)),
            max(len(exchange.history) for exchange in thread),
            self._position[thread[-1]],
        )

    def is_aside(self, thread: Thread) -> bool:
        """Whether a thread is a job done beside a better-ranked one, and not the talk going on."""
        if not self._in_dialogue.isdisjoint(thread) or any(map(self._hands_over, thread)):
            return False
        start = self._position[thread[0]]
        for turn in dict.fromkeys(exchange.turn for exchange in thread):
            last = self._last_main_of_turn.get(turn)
            if last is not None and (last > start or turn in self._answered_turns):
                return True
            if last is not None and self._contents.reply(self._exchanges[last].output) is None:
                return False  # The user is still owed a reply, so this agent has taken over.
        if not self._answering.isdisjoint(thread):
            return False
        nearby = self.main.intersection(self._exchanges[max(start - _NEARBY, 0) : start + _NEARBY])
        texts = [n for e in nearby for n in (*e.history[-_TEXTS_COMPARED:], *e.output)]
        if self._contents.utterance(thread[0].history) in texts and not self._heard.isdisjoint(
            thread
        ):
            return False  # It alone acted on the user's very words, before another agent took over.
        if start in self._dialogue or all(map(self._looks_like_a_side_job, thread)):
            return True
        return self._repeats(thread[0], texts)

    def accept(self, thread: Thread) -> None:
        kept = self._without_onlookers(thread)
        self.main.update(kept)
        for exchange in kept:
            known = self._last_main_of_turn.get(exchange.turn, 0)
            self._last_main_of_turn[exchange.turn] = max(known, self._position[exchange])
        if not self._dialogue and not self._in_dialogue.isdisjoint(kept):
            self._dialogue = range(self._position[kept[0]], self._position[kept[-1]])

    def _without_onlookers(self, thread: Thread) -> Thread:
        """Drop calls that are shown the conversation, as a router is, but are never heard in it."""
        heard = [exchange for exchange in thread if exchange in self._heard]
        if not heard:
            return thread
        heard_voices = {exchange.voice for exchange in heard}
        last_heard = max(self._position[e] for e in thread if e.voice in heard_voices)
        onlookers = {
            exchange.voice
            for exchange in thread
            if exchange.voice not in heard_voices
            if self._position[exchange] < last_heard
            or exchange.turn in self._answered_turns
            or self._looks_like_a_side_job(exchange)
            or self._contents.reply(exchange.history) is not None
        }
        return [exchange for exchange in thread if exchange.voice not in onlookers]

    def _hands_over(self, exchange: Exchange) -> bool:
        tools = [self._contents.items[number].tool or "" for number in exchange.output]
        return any(map(hands_off, tools))

    def _looks_like_a_side_job(self, exchange: Exchange) -> bool:
        contents = self._contents
        if exchange in self._heard:
            return False
        if self._names_tell and exchange.place.side_named:
            return True
        asked = contents.text(contents.last(exchange.history, "user"))
        if asked == contents.text(contents.utterance(exchange.turn.given)):
            asked = ""
        prompt = contents.text(contents.last(exchange.voice, "system"))
        return any(_SIDE_PROMPT.search(text[:200]) for text in (prompt, asked))

    def _repeats(self, exchange: Exchange, others: Iterable[int]) -> bool:
        """Whether what a call is asked quotes one of these items, as a template would."""
        contents = self._contents
        asked = contents.text(contents.last(exchange.history, "user"))
        texts = {n for n in others if contents.kinds[n] in ("user", "assistant")}
        return any(_quotes(asked, contents.text(number)) for number in texts)


def _quotes(text: str, quote: str) -> bool:
    return len(quote) >= _SHORTEST_QUOTE and quote in text
