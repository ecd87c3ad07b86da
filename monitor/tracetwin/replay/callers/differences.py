"""Finds where a message gives another value than the caller wants."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby, pairwise

from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.goal import Goal, is_called
from tracetwin.replay.callers.options import echoes
from tracetwin.replay.callers.requests import actions_in
from tracetwin.replay.callers.wishes import Wish, could_replace, named_values
from tracetwin_evaluators.language.fields import holds_money, values_of
from tracetwin_evaluators.language.glossary import WORD, Glossary
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.relative_dates import UNTOLD
from tracetwin_evaluators.language.sentences import plain, sentences
from tracetwin_evaluators.language.spelling import IDENTIFIER, mentions
from tracetwin_evaluators.language.stance import agree, stance
from tracetwin_evaluators.language.words import folded

_MOST_RIVALS = 50
_MOST_IN_A_READ_BACK = 2
"""A message with more days, times or sums than this is a timetable or a bill."""
_PHRASE_END = re.compile(r"[^\w\s'’]|\n")


class Differences:
    def __init__(self, goal: Goal, exchanges: Sequence[Exchange], glossary: Glossary) -> None:
        self._goal, self._exchanges, self._glossary = goal, exchanges, glossary

    def unmet(self, message: str) -> list[Wish]:
        """The wishes for which a message gives another value."""
        text = plain(message)
        stated = self._goal.given_in(text)
        support = Counter(wish.call for wish in stated)
        open_ones = (w for w in self._goal.wishes if not any(_settles(s, w) for s in stated))
        # Of two bookings, the message is about the one with which it has more in common.
        differing = {
            (wish.field, wish.kind): wish
            for wish in sorted(open_ones, key=lambda wish: support[wish.call])
            if self._contradicts(wish, text)
        }
        return list(differing.values())

    def adds_nothing_to(self, message: str, earlier: str) -> bool:
        """Whether each value, id, name and deed of a message was in an earlier one."""
        text, earlier = plain(message), plain(earlier)
        known, glossary = self._goal.values(earlier), self._glossary
        names = [*IDENTIFIER.findall(text), *(name for _, name in _names(text))]
        return (
            all(any(agree(m, other) for other in known) for m in self._goal.values(text) if m.sure)
            and all(mentions(earlier, name) for name in names)
            and actions_in(text, glossary) <= actions_in(earlier, glossary)
        )

    def _contradicts(self, wish: Wish, text: str) -> bool:
        if wish.moment is None:
            is_at_stake = wish.call in self._goal.writing_steps or not self._goal.writes
            is_an_id = bool(IDENTIFIER.fullmatch(wish.value))
            return (is_at_stake or is_an_id) and self._has_another(wish, text)
        if UNTOLD in wish.moment.readings:
            return False
        is_about_birth = "birth" in self._glossary.terms(text)
        alike = [each for each in self._goal.values(text) if each.kind == wish.moment.kind]
        if len({each.readings for each in alike}) > _MOST_IN_A_READ_BACK:
            return False
        for said in alike:
            if UNTOLD in said.readings or not could_replace(said, wish.moment, self._goal.today):
                continue
            is_plain = said.sure and not (said.rough or said.withdrawn)
            is_in_its_role = said.kind == "time" or is_about_birth == (wish.kind == "birth")
            if is_plain and is_in_its_role and not self._is_expected(said):
                return True
        return False

    def _is_expected(self, said: Mention) -> bool:
        """As the day of the visit that is to be moved, which is no wish and yet no mistake."""
        wanted = [*self._goal.taken, *(wish.moment for wish in self._goal.wishes if wish.moment)]
        if any(agree(said, each) for each in wanted):
            return True
        is_known, is_wrong = (
            any(agree(said, each) for each in found) for found in (self._background, self._wrong)
        )
        return is_known and not is_wrong

    @cached_property
    def _background(self) -> list[Mention]:
        turns = (exchange.turn for exchange in self._exchanges)
        return [m for turn in turns for m in self._goal.values(plain(f"{turn.asked}\n{turn.say}"))]

    @cached_property
    def _wrong(self) -> list[Mention]:
        """What the caller turned down or passed over, and what the agent wrote unasked."""
        return [*self._passed_over(), *self._goal.preferences.replaced]

    def _passed_over(self) -> Iterator[Mention]:
        for exchange in self._exchanges:
            if exchange.says_yes is False or exchange.amends:
                yield from self._goal.values(plain(exchange.turn.asked))
            yield from (value for option in exchange.options for value in option.values)
        for call in self._goal.writes:
            yield from (
                m for _, v in named_values(call.args) for m in values_of(v, self._goal.today)
            )

    @cached_property
    def _rivals(self) -> defaultdict[str, set[str]]:
        """The other names that each field has had."""
        found = defaultdict[str, set[str]](set)
        for _, call in self._goal.calls:
            for field, value in named_values([call.args, call.result]):
                if len(found[field]) < _MOST_RIVALS and not values_of(value):
                    found[field].add(value)
        return found

    def _has_another(self, wish: Wish, text: str) -> bool:
        others = sorted({each.value for each in self._goal.wishes} - {wish.value})
        lowered, language = text.lower(), self._glossary.language
        rivals = [
            rival
            for rival in sorted(self._rivals[wish.field].difference(others))
            if (rival.lower() in lowered and mentions(text, rival))
            or is_called(rival, text, self._glossary)
            if not self._is_part_of_the_story(rival, wish)
        ]
        if rivals or self._is_replaced(wish, text) or self._is_passed_over(wish, text):
            return True
        if self._goal.sums(wish.words) or holds_money(wish.field):
            return self._has_a_rival_sum(wish, text)
        others += (each for e in self._exchanges for each in IDENTIFIER.findall(e.turn.say))
        others += (i for i in IDENTIFIER.findall(text) if self._is_part_of_the_story(i, wish))
        beside = {other: other for other in others if other != wish.value}
        # "Three people" says what is counted, where the name of the field may not.
        is_a_count = any(each.counted for each in values_of(wish.words))
        value = wish.words if is_a_count else wish.value
        found = stance(value, text, wish.field, beside=beside, language=language)
        return found.verdict == "contradicted"

    def _is_part_of_the_story(self, name: str, wish: Wish) -> bool:
        """As the other end of a journey is, or the flight that the wanted one is to replace."""
        return any(
            (mentions(each.turn.say, name) and not each.amends)
            or (mentions(each.taken, name) and self._goal.states(each.taken, wish))
            for each in self._exchanges
        )

    def _is_passed_over(self, wish: Wish, text: str) -> bool:
        """Whether it has an option that stood beside the one that the caller took."""
        return any(
            option.terms and echoes(option.terms, self._glossary.terms(text)) == option.terms
            for exchange in self._exchanges
            if exchange.picked and self._goal.states(exchange.picked.name, wish)
            for option in exchange.options
            if option != exchange.picked
        )

    def _has_a_rival_sum(self, wish: Wish, text: str) -> bool:
        """A fee or a balance is no wrong amount of a transfer."""
        if len(set(self._goal.sums(text))) > _MOST_IN_A_READ_BACK and not wish.is_own:
            return False
        terms, own = self._glossary.terms, self._goal.preferences.spoken_for
        own |= terms(f"{wish.field} amount total pay")
        for sentence in sentences(text):
            if sums := [each for each in self._goal.values(sentence) if each.kind == "amount"]:
                words = WORD.findall(sentence[: sums[0].start] + " " + sentence[sums[0].end :])
                named = " ".join(word for word in words if folded(word) in meanings("money_fields"))
                around = terms(sentence[: sums[0].start])
                is_unrelated = around and not echoes(terms(" ".join(words)), own)
                if not (terms(named) - own or is_unrelated):
                    return True
        return False

    def _is_replaced(self, wish: Wish, text: str) -> bool:
        """By a name that the call never had: after the same word, or before the same noun."""
        own = WORD.findall(wish.words)
        if not (own and "".join(own).isalpha()):
            return False
        terms, first = self._glossary.terms, own[0].lower()
        pairs = (pair for part in _PHRASE_END.split(text) for pair in pairwise(WORD.findall(part)))
        if any([two] == own[1:] and one.lower() != first and terms(one) for one, two in pairs):
            return True
        is_about_it = bool(self._goal.given_in(text))
        return wish.value[0].isupper() and any(
            (cue.lower(), first) in self._known_pairs and (is_about_it or terms(cue))
            for cue, name in _names(text)
            if not (values_of(name) or self._known_words.issuperset(name.lower().split()))
        )

    @cached_property
    def _known_pairs(self) -> set[tuple[str, str]]:
        said = " ".join(f"{each.turn.asked} {each.turn.say}" for each in self._exchanges)
        return set(pairwise(WORD.findall(said.lower())))

    @cached_property
    def _known_words(self) -> set[str]:
        """Those that the caller said, or said yes to."""
        said = " ".join(f"{each.taken} {each.turn.say}" for each in self._exchanges)
        return set(WORD.findall(said.lower()))


def _settles(stated: Wish, wish: Wish) -> bool:
    """One order's id settles which order is meant, but one leg of a trip leaves the other open."""
    is_another_part = stated != wish and stated.call == wish.call
    if is_another_part and IDENTIFIER.fullmatch(wish.value) and not wish.moment:
        return False
    return (stated.field, stated.kind) == (wish.field, wish.kind)


def _names(text: str) -> Iterator[tuple[str, str]]:
    """Each run of capitalised words after the word before it. "Total Price:" is no name."""
    for sentence in sentences(text):
        words = list(WORD.finditer(sentence))
        runs = [list(run) for _, run in groupby(words[1:], key=lambda w: _is_capitalised(w[0]))]
        for before, run in pairwise([words[:1], *runs]):
            if _is_capitalised(run[0][0]) and not sentence[run[-1].end() :].startswith(":"):
                yield before[-1][0], " ".join(word[0] for word in run)


def _is_capitalised(word: str) -> bool:
    return word.istitle() and len(word) > 1
