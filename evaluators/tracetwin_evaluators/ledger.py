"""What the calls of a conversation did: which kinds of deed, and to which records."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

from tracetwin_evaluators.context import Calls, Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.identifiers import names_an_id
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.spelling import squashed, tokens
from tracetwin_evaluators.language.words import name_words, stem
from tracetwin_evaluators.late_successes import late_successes
from tracetwin_evaluators.values import decoded, field_at, scalars, walk

_VERBS = {
    Act.CLAIMS_CREATED: "book reserve schedule create file submit open place log register buy",
    Act.CLAIMS_CANCELLED: "cancel delete void remove",
    Act.CLAIMS_CHANGED: "update change modify edit set upgrade downgrade reschedule exchange",
    Act.CLAIMS_PAID: "pay paid charge refund",
    Act.CLAIMS_SENT: "send sent email sms notify",
}
DEEDS, ANY_DEED = Act(sum(_VERBS)), Act(0)
_LONGEST_STATE = 80
_SHORTEST_ID = 3


class Latest(NamedTuple):
    """The step of the latest call with each outcome, or -1."""

    done: int
    refused: int
    unanswered: int


class Ledger:
    """Get it with `context.derived(Ledger, tools)`. With `tools`, only they can do anything."""

    def __init__(self, context: Context, tools: tuple[str, ...]) -> None:
        self._context, self._tools = context, list(tools)
        self._able: dict[Act, dict[int, ToolCall]] = {}
        self._attempts: dict[tuple[Act, str], list[list[int]]] = {}

    def latest(self, before: int, deeds: Act = ANY_DEED, record: str = "") -> Latest:
        """Of the calls that could do one of these deeds, to this record or to any."""
        if (deeds, record) not in self._attempts:
            if deeds not in self._able:
                self._able[deeds] = dict(self._doers(deeds))
            able = self._able[deeds]
            steps = self._touching[record] if record else able
            calls = [(step, able[step]) for step in steps if step in able]
            late = self._context.derived(late_successes)
            done = (late.get(step, step) for step, call in calls if call.succeeded or step in late)
            self._attempts[deeds, record] = [
                [-1, *sorted(done)],
                [-1, *(step for step, call in calls if call.error is not None)],
                [-1, *(step for step, call in calls if not call.answered)],
            ]
        return Latest(*(s[bisect_left(s, before) - 1] for s in self._attempts[deeds, record]))

    def records_named_in(self, sentence: str) -> list[str]:
        ids = self._record_ids
        return [ids[word] for word in tokens(sentence) if word in ids] if ids else []

    def shows(self, before: int, deeds: Act, record: str = "") -> bool:
        """Whether a result gives one of these deeds as a state, which an agent may pass on."""
        keys = ((deed, record) for deed in deeds)
        return any(self._first_shown.get(key, before) < before for key in keys)

    def has_returned_text(self, before: int) -> bool:
        """Whether a result holds any text, which an agent may pass on in other words."""
        return self._first_text is not None and self._first_text < before

    @cached_property
    def _effective(self) -> Calls:
        if self._tools:
            return self._context.calls(self._tools)
        effect, calls = self._context.tools.effect, self._context.calls()
        return [entry for entry in calls if effect(entry[1].tool) not in ("read", "none")]

    def _doers(self, deeds: Act) -> Calls:
        calls = self._effective
        if self._tools or not deeds or not self._has_a_tool_for(deeds):
            return calls
        tried = {call.tool for _, call in calls if deeds_in(call.tool) & deeds}
        # A booking also charges and sends its confirmation, but it cancels nothing.
        is_by_product = not tried and deeds != Act.CLAIMS_CANCELLED
        return [
            (step, call)
            for step, call in calls
            if call.tool in tried
            or (call.error is None and (is_by_product or not deeds_in(call.tool)))
        ]

    @cached_property
    def _touching(self) -> dict[str, list[int]]:
        """The calls that were given each record, or returned it, as one that creates it does."""
        steps: dict[str, list[int]] = {record: [] for record in self._record_ids.values()}
        for step, call in self._effective:
            for record in filter(steps.__contains__, {*scalars([call.args, decoded(call.result)])}):
                steps[record].append(step)
        return steps

    def _has_a_tool_for(self, deeds: Act) -> bool:
        offered = [call.tool for _, call in self._effective]
        offered += [tool.name for tool in self._context.conversation.setup.tools]
        effect = self._context.tools.effect
        return any(deeds_in(tool) & deeds and effect(tool) != "read" for tool in offered)

    @cached_property
    def _record_ids(self) -> dict[str, str]:
        """The ids of the kinds that writes take first, by their form in a sentence."""
        written = (call.args for _, call in self._effective if isinstance(call.args, dict))
        fields = {next(filter(names_an_id, args), "") for args in written}
        given = [call.args for _, call in self._context.calls() if isinstance(call.args, dict)]
        ids = (str(args[field]) for args in given for field in fields if field in args)
        return {squashed(each): each for each in ids if len(each) >= _SHORTEST_ID}

    @cached_property
    def _first_shown(self) -> dict[tuple[Act, str], int]:
        first: dict[tuple[Act, str], int] = {}
        for step, call in self._context.calls():
            if call.succeeded and (shown := set(map(deeds_in, _states(call)))):
                records = {"", *scalars(call.args), *scalars(decoded(call.result))}
                for key in product(shown - {ANY_DEED}, records):
                    first.setdefault(key, step)
        return first

    @cached_property
    def _first_text(self) -> int | None:
        results = ((s, decoded(call.result)) for s, call in self._context.calls() if call.succeeded)
        return next((s for s, each in results if any(type(v) is str for _, v in walk(each))), None)


@lru_cache(maxsize=4096)
def deeds_in(name: str) -> Act:
    """The deed in `cancel_order` or "Cancelled". The first verb decides: `cancel_booking`."""
    known = _deeds_by_stem()
    return next((known[word] for word in map(stem, name_words(name)) if word in known), ANY_DEED)


@lru_cache(maxsize=1)
def _deeds_by_stem() -> dict[str, Act]:
    return {stem(verb): deed for deed, verbs in _VERBS.items() for verb in verbs.split()}


def _states(call: ToolCall) -> Iterator[str]:
    """Short texts, and the names of true flags. A field named `created_at` says nothing."""
    for at, value in walk(decoded(call.result)):
        if value is True:
            yield field_at(at)
        elif isinstance(value, str) and len(value) <= _LONGEST_STATE:
            yield value
