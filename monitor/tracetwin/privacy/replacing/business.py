"""What belongs to the business and not to a caller, and so stays: a doctor, a branch, a product."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import pairwise, permutations
from typing import Any

import msgspec

from tracetwin.privacy.kinds import is_listed, kind_of, listed
from tracetwin.privacy.made_up_names import NAMING, name_key
from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.replacing.readings import TOKEN, WORD, Leaf, texts_in
from tracetwin.privacy.settings import PrivacySettings
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.identifiers import names_an_id
from tracetwin_evaluators.language.digits import digit_runs, digits_of
from tracetwin_evaluators.values import Location, decoded

MOST_OBSERVED = 1000
"""So many conversations show what callers share."""

_CALLERS_OF_A_PROMPT = 2
_CALLERS_OF_A_VALUE = 3
_MANY_CALLERS = 5
_LONGEST_VALUE = 100
_MOST_WORDS_OF_A_NAME = 6
_SHORTEST_NUMBER = 5
_PARTS_OF_A_NAME = ("first", "last", "given", "family")
_FIRST = re.compile("first|given|fore", re.I)
_FULL_NAME = "full_name"
_GAP = re.compile(r"[.,]?[ _-]?")
_NAMING = re.compile(rf"\b(?:{'|'.join(NAMING['naming'].split())})", re.I)
_Caller = tuple[str, str]


class BusinessPhrases:
    """What some texts name."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        self.pairs: set[tuple[str, ...]] = set()
        """Neighbours that may be one name or address, by their `name_key`, in either order."""
        self._texts: dict[str, None] = {}
        self._searched = 0, "", ""

    def add(self, text: str, any_case: bool = False) -> None:
        if text in self._texts:
            return
        self._texts[text] = None
        tokens = list(TOKEN.finditer(text))
        self.words.update(name_key(token[0]) for token in tokens)
        for one, other in _neighbours(tokens):
            if any_case or len(tokens) <= 3 or not (one[0].islower() or other[0].islower()):
                self.pairs.update(permutations((name_key(one[0]), name_key(other[0]))))

    def holds(self, value: str) -> bool:
        """Whether the texts give a number, an email address or an id."""
        if self._searched[0] != len(self._texts):
            whole = "\n".join(self._texts).lower()
            written = re.findall(r"\d[\d ().-]{3,}\d", whole)
            runs = (digits_of(run) for each in written for run in digit_runs(each))
            self._searched = len(self._texts), whole, f" {' '.join(runs)} "
        _, whole, numbers = self._searched
        if value.isdecimal():
            return len(value) >= _SHORTEST_NUMBER and f"{value} " in numbers
        value = value.lower()
        edge = rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])"
        return value in whole and re.search(edge, whole) is not None


class Business:
    """`traffic` shows what callers share. `written` is any JSON of its own, such as a suite."""

    def __init__(
        self,
        traffic: Iterable[Conversation] = (),
        written: Any = (),
        privacy: PrivacySettings | None = None,
    ) -> None:
        self._privacy = privacy or PrivacySettings()
        self._listed = listed([*self._privacy.personal_fields, *self._privacy.redact_fields])
        self.shared = BusinessPhrases()
        """Of different callers alike, or listed by the user."""
        self.written = BusinessPhrases()
        """By the business, but it might name a caller."""
        self.verbatim: set[tuple[str, str]] = set()
        """Fields and texts that are the same for different callers, and are never rewritten."""
        self.people: set[str] = set()
        """The `name_key` of each word that the traffic holds in a field for a person's name."""
        self.stated: set[str] = set()
        """That of each word in a person's field, or in a turn in which a caller is named."""
        self.given_names: set[str] = set()
        """Those among them that fields show to come first."""
        self._unshared: dict[str, None] = {}
        self._given = BusinessPhrases()
        self._titled = BusinessPhrases()
        """Only said with a title, which a caller may have too."""
        self._read: set[str] = set()
        for leaf in texts_in(written):
            self.written.add(leaf.text, any_case=True)
        self.observe(traffic)

    def observe(self, traffic: Iterable[Conversation]) -> None:
        setups: dict[bytes, tuple[Conversation, list[_Caller]]] = {}
        values: defaultdict[tuple[str, str], set[_Caller]] = defaultdict(set)
        everyone = set()
        for conversation in traffic:
            everyone.add(caller := _caller_of(conversation))
            key = msgspec.json.encode(conversation.setup)
            setups.setdefault(key, (conversation, []))[1].append(caller)
            for value in _values_of(conversation):
                values[value].add(caller)
        self._observe_setups(setups.values(), is_varied=_count(everyone) >= _CALLERS_OF_A_PROMPT)
        for (field, text), callers in values.items():
            if field == _FULL_NAME:
                self.people.update(map(name_key, WORD.findall(text)))
            if len(callers) < _CALLERS_OF_A_VALUE or is_listed(field, self._listed):
                continue
            is_shared = _is_shared(field, callers, len(everyone))
            if is_shared and self._without_secrets({field: text}) == {field: text}:
                self.shared.add(text)
                self.verbatim.add((field, text))

    @cached_property
    def _without_secrets(self) -> Callable[[Any], Any]:
        """A key in a prompt is the business's too, but must not stay."""
        return Redactor(self._privacy, b"").scrub

    def _observe_setups(
        self, setups: Iterable[tuple[Conversation, list[_Caller]]], is_varied: bool
    ) -> None:
        heard: defaultdict[tuple[str, str], list[_Caller]] = defaultdict(list)
        for conversation, callers in setups:
            for leaf in texts_in(msgspec.to_builtins(conversation.setup.tools)):
                self.written.add(text := self._without_secrets(leaf.text))
                heard[leaf.field, text] += callers
            for prompt in conversation.setup.prompts:
                whole = self._without_secrets(prompt.text)
                for text in dict.fromkeys([whole, *re.split(r"\n|(?<=[a-z]{4}[.!?]) ", whole)]):
                    heard["text", text] += callers
        for (field, text), callers in heard.items():
            if _count(callers) >= _CALLERS_OF_A_PROMPT:
                self.shared.add(text)
                self.verbatim.add((field, text))
            elif field == "text" and (not is_varied or len(callers) >= _CALLERS_OF_A_VALUE):
                self._unshared[text] = None

    def learn(self, leaves: list[Leaf]) -> None:
        """Notes who has a title, and what callers gave to tools as their own."""
        records: defaultdict[Location, list[str]] = defaultdict(list)
        for text in naming_turns(leaves):
            self.stated.update(map(name_key, WORD.findall(text)))
        for leaf in leaves:
            kind = kind_of(leaf.field)
            if kind in ("handle", "email") or is_part_of_a_name(leaf.field):
                self.stated.update(map(name_key, WORD.findall(leaf.text)))
            if is_part_of_a_name(leaf.field) and (_FIRST.search(leaf.field) or " " in leaf.text):
                self.given_names.update(map(name_key, WORD.findall(leaf.text)[:1]))
            if is_listed(leaf.field, self._listed):
                self._given.add(leaf.text)
            if kind and ("args" in leaf.at or leaf.field == "user_id"):
                self._given.add(leaf.text)
                if kind in ("name", "handle", "email"):
                    records[leaf.at[:-1]] += WORD.findall(leaf.text)
            elif not kind and leaf.text not in self._read:
                self._read.add(leaf.text)
                for titled in _titled().finditer(leaf.text):
                    name = titled[0] if titled[2] and titled[2].istitle() else titled[1]
                    if leaf.role or leaf.field in ("objective", "reason"):
                        self._titled.add(name.split(maxsplit=1)[-1])
                    else:
                        self.written.add(name)
        for words in records.values():
            keys = map(name_key, words[:_MOST_WORDS_OF_A_NAME])
            self._given.pairs.update(permutations(keys, 2))

    def presume(self, names: Iterable[str]) -> None:
        """Where nothing shows if a prompt is shared, takes the parts that name no known caller."""
        callers = self.stated.intersection(names)
        for text in self._unshared if callers else ():
            tokens = WORD.findall(text)
            if callers.isdisjoint(map(name_key, tokens)):
                self.written.add(re.sub(r"\S*[\d@]\S*", "\n", text))

    def has_word(self, key: str) -> bool:
        return key in self.shared.words or key in self.written.words or key in self._titled.words

    def has_pair(self, one: str, other: str) -> bool:
        pair = one, other
        if one in _titles():
            return other in self.shared.words or other in self.written.words
        return pair in self.shared.pairs or (
            (pair in self.written.pairs or pair in self._titled.pairs)
            and pair not in self._given.pairs
        )

    def has_value(self, value: str, is_an_id: bool) -> bool:
        """An id that a caller gave is theirs, even if the prompt has it as an example."""
        if not is_an_id and self.shared.holds(value):
            return True
        is_named = self.written.holds(value) or self.shared.holds(value)
        return is_named and not self._given.holds(value)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where a text gives one of its names or addresses of several words."""
        return [
            (one.start(), other.end())
            for one, other in _neighbours(list(TOKEN.finditer(text)))
            if self.has_pair(name_key(one[0]), name_key(other[0]))
        ]


def naming_turns(leaves: Iterable[Leaf]) -> Iterator[str]:
    """What callers said when they were asked for a name, or gave one."""
    is_asked = False
    for leaf in leaves:
        if leaf.role == "assistant":
            is_asked = bool(_NAMING.search(leaf.text))
        elif leaf.role and (is_asked or _NAMING.search(leaf.text)):
            yield leaf.text


def is_part_of_a_name(field: str) -> bool:
    return kind_of(field) == "name" or field.lower() in _PARTS_OF_A_NAME


def full_names(leaves: Iterable[Leaf]) -> Iterator[str]:
    """For each record that has fields for a person's name, all of them as one."""
    records = defaultdict(list)
    for leaf in leaves:
        if is_part_of_a_name(leaf.field) and len(leaf.text) <= _LONGEST_VALUE:
            records[leaf.at if isinstance(leaf.at[-1], int) else leaf.at[:-1]].append(leaf.text)
    return map(" ".join, records.values())


def _neighbours(tokens: list[re.Match[str]]) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    for one, other in pairwise(tokens):
        is_a_number = one[0].isdecimal() and other[0].isdecimal()
        is_next = one.end() < other.start() and _GAP.fullmatch(one.string, one.end(), other.start())
        if is_next and not is_a_number:
            yield one, other


@cache
def _titles() -> frozenset[str]:
    return frozenset(map(name_key, NAMING["titles"].split()))


@cache
def _titled() -> re.Pattern[str]:
    titles, word = "|".join(NAMING["titles"].split()), r"[^\W\d_]{2,}"
    return re.compile(rf"((?<![^\W_])(?i:{titles})(?:\. ?|[ _]){word})(?: ({word}))?")


def _caller_of(conversation: Conversation) -> _Caller:
    """The field and value by which the caller is best known. Both are empty if there is none."""
    if conversation.user_id:
        return "user_id", conversation.user_id
    given = [leaf for _, call in conversation.calls() for leaf in texts_in(decoded(call.args))]
    for is_telling in (kind_of, names_an_id):
        for leaf in given:
            if is_telling(leaf.field):
                return leaf.field, leaf.text.casefold()
    return "", ""


def _count(callers: Iterable[_Caller]) -> int:
    """How many different people there are at least: one may be known by several fields."""
    by_field = defaultdict(set)
    for field, value in callers:
        by_field[field].add(value)
    return max(map(len, by_field.values()), default=0)


def _is_shared(field: str, callers: set[_Caller], everyone: int) -> bool:
    if kind_of(field):  # Namesakes and households share these too, but only a few.
        return _count(callers) >= max(_MANY_CALLERS, everyone // 10)
    # One person may have several orders, but hardly several birth dates.
    surely = _count(caller for caller in callers if kind_of(caller[0]))
    return surely >= _CALLERS_OF_A_VALUE or _count(callers) >= _MANY_CALLERS


def _values_of(conversation: Conversation) -> set[tuple[str, str]]:
    calls = [[decoded(call.args), decoded(call.result)] for _, call in conversation.calls()]
    leaves = list(texts_in(calls))
    return {(_FULL_NAME, name) for name in full_names(leaves)} | {
        (leaf.field, leaf.text)
        for leaf in leaves
        if len(leaf.text) <= _LONGEST_VALUE and not is_part_of_a_name(leaf.field)
        if kind_of(leaf.field) in ("phone", "email", "street")
        or (kind_of(leaf.field) is None and not any(map(str.isdigit, leaf.text)))
    }
