"""What else would do for a caller who can't have what they took in the recording."""

from collections.abc import Iterator, Sequence
from datetime import time

from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.options import Option, echoes
from tracetwin.replay.callers.requests import MOMENTS
from tracetwin.replay.callers.wishes import Wish, is_a_birth_date
from tracetwin_evaluators.language.glossary import WORD, Glossary, Phrases, Terms
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, languages, listed
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.stance import agree

_MINUTES_A_DAY = 24 * 60
_FIRST_OPEN_HOUR = 7
_REACH = 4
"""How many words before a value can turn it into a bound, or rule it out."""


class Preferences:
    def __init__(
        self, exchanges: Sequence[Exchange], wishes: Sequence[Wish], glossary: Glossary
    ) -> None:
        self._glossary = glossary
        self._wanted = [wish.moment for wish in wishes if wish.moment and wish.kind != "birth"]
        self._hours = set(range(_MINUTES_A_DAY))
        """The minutes of the day that suit."""
        self._refused: list[list[Mention]] = []
        """Each is a day, a time, or a time on a day."""
        self.replaced: list[Mention] = []
        """Values that the caller gave and then changed."""
        self.limits: list[str] = []
        """The sentences that rule something out."""
        spoken: list[str] = []
        against: list[str] = []
        earlier: list[Mention] = []
        for exchange in exchanges:
            said = exchange.values(plain(exchange.turn.say))
            if exchange.amends:
                self.replaced += [old for old in earlier if old.kind in {m.kind for m in said}]
            earlier += said
            if exchange.says_yes is False and not exchange.request.reads_back:
                offers = [option.values for option in exchange.options]
                self._refuse(offers or [tuple(exchange.values(plain(exchange.turn.asked)))])
            for sentence in exchange.reply.sentences:
                before = len(self._refused), len(self._hours)
                self._read_limits(glossary.without_greeting(sentence.text), exchange)
                self.limits += [sentence.text] * (before != (len(self._refused), len(self._hours)))
                for clause in sentence.text.split(","):
                    (against if self._leans("against", clause) else spoken).append(clause)
            against += [exchange.request.text] if exchange.says_yes is False else []
            if exchange.picked:
                spoken.append(exchange.picked.name)
                against += (each.name for each in exchange.options if not each.values)
        self._said = " ".join(spoken)
        self.spoken_for = glossary.terms(self._said)
        """The terms of what they asked for or picked."""
        self._spoken_against = glossary.terms(" ".join(against)) - self.spoken_for

    def is_against(self, terms: Terms) -> bool:
        return bool(terms) and echoes(terms, self._spoken_against) == terms

    def allows(self, values: Sequence[Mention]) -> bool:
        """Whether nothing that the caller said rules out an offer with these values."""
        for refused in self._refused:
            if all(any(agree(part, value) for value in values) for part in refused):
                return False
        times = [m for m in values if m.kind == "time" and not self._is_wanted(m)]
        return not times or _place(times[0]) in self._hours

    def nearest(self, options: Sequence[Option]) -> Option:
        """The cheapest, earliest or latest if they asked for that, or else the most like theirs."""
        for leaning, kinds, sign in (
            ("cheapest", ["amount"], 1),
            ("earliest", MOMENTS, 1),
            ("latest", MOMENTS, -1),
        ):
            places = [[sign * at for at in _places(option.values, kinds)] for option in options]
            if self._leans(leaning, self._said) and all(places):
                return options[places.index(min(places))]

        def distance(option: Option) -> list[float]:
            pairs = ((_places(option.values, [k]), _places(self._wanted, [k])) for k in MOMENTS)
            return [abs(offered[0] - wanted[0]) for offered, wanted in pairs if offered and wanted]

        return min(options, key=distance)

    def _refuse(self, offers: Sequence[Sequence[Mention]]) -> None:
        for values in offers:
            moments = [value for value in values if value.kind in MOMENTS]
            if not all(map(self._is_wanted, moments)):
                self._refused.append(moments)

    def _read_limits(self, sentence: str, exchange: Exchange) -> None:
        """From "after 3", "in the morning" and "I can't do Friday"."""
        for mention in exchange.values(sentence):
            lead = " ".join(WORD.findall(sentence[: mention.start])[-_REACH:])
            is_against = mention.withdrawn or self._leans("against", lead)
            is_after, is_before = self._leans("after", lead), self._leans("before", lead)
            if mention.kind == "time" and is_after != is_before:
                later = set(range(int(_place(mention)), _MINUTES_A_DAY))
                self._limit(later if is_after != is_against else self._hours - later)
            elif is_against and not is_a_birth_date(mention, exchange):
                self._refuse([[mention]])
        if not any(mention.kind == "time" for mention in exchange.values(sentence)):
            for part in self._parts_of_the_day(sentence):
                self._limit(self._hours - part if self._leans("against", sentence) else part)

    def _limit(self, minutes: set[int]) -> None:
        """Unless they went on to take a time outside it."""
        if all(_place(each) in minutes for each in self._wanted if each.kind == "time"):
            self._hours = self._hours & minutes or minutes

    def _parts_of_the_day(self, sentence: str) -> Iterator[set[int]]:
        language = self._glossary.language
        language = language if language in languages() else FIRST_LANGUAGE
        for word_class in ("day_parts_first", "day_parts"):
            for hours, words in listed(word_class, language).items():
                # "I am" is no time of day, and "mornings" is one.
                forms = (f"{w.replace(' ', '_')}*" for w in words if len(w) > len("a.m."))
                if Phrases([("", " ".join(forms))]).occur_in(sentence):
                    start, end = map(int, hours.split("-"))
                    yield set(
                        range(max(start, 12) * 60 if start else 0, end * 60 if start else 720)
                    )

    def _is_wanted(self, mention: Mention) -> bool:
        return any(agree(mention, wanted) for wanted in self._wanted)

    def _leans(self, leaning: str, text: str) -> bool:
        return self._glossary.listed("leanings", leaning).occur_in(text)


def _places(values: Sequence[Mention], kinds: Sequence[str]) -> list[float]:
    firsts = (next((m for m in values if m.kind == kind), None) for kind in kinds)
    return [_place(mention) for mention in firsts if mention]


def _place(mention: Mention) -> float:
    """Where a value lies among others of its kind. "At 3" is in the afternoon."""
    first = mention.readings[0]
    if isinstance(first, time):
        hour = min(mention.readings, key=lambda each: (each.hour < _FIRST_OPEN_HOUR, each))
        return float(hour.hour * 60 + hour.minute)
    if mention.kind == "date":
        return float(first.year * 372 + first.month * 31 + first.day + first.weekday)
    return float(first)
