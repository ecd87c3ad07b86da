"""What the caller is after, by which they choose among options and check a read-back."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise

from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.options import Option, echoes
from tracetwin.replay.callers.preferences import Preferences
from tracetwin.replay.callers.requests import MOMENTS
from tracetwin.replay.callers.wishes import (
    Wish,
    could_replace,
    moment_wish,
    named_values,
    unrecorded_wishes,
    wishes_in,
)
from tracetwin.replay.cases.case import Case
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.language.fields import holds_money, values_of
from tracetwin_evaluators.language.glossary import WORD, Glossary
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.relative_dates import UNTOLD
from tracetwin_evaluators.language.sentences import plain, sentences
from tracetwin_evaluators.language.spelling import IDENTIFIER, mentions
from tracetwin_evaluators.language.stance import agree, stance, words_naming
from tracetwin_evaluators.language.words import folded
from tracetwin_evaluators.tools.effects import ToolEffects

_MOST_RIVALS = 50
_MOST_IN_A_READ_BACK = 2
"""A message with more days or times than this is a timetable."""


class Goal:
    def __init__(self, case: Case, exchanges: Sequence[Exchange], glossary: Glossary) -> None:
        self._case, self._exchanges, self._glossary = case, exchanges, glossary
        self.today = case.now.date() if case.now else None
        self._calls = case.conversation.calls() if case.conversation else []
        self._taken: list[Mention] = []
        self._given_up: list[Wish] = []
        self.states = cache(self._states)

    @cached_property
    def writes(self) -> list[ToolCall]:
        recordings = [self._case.conversation] if self._case.conversation else []
        effects = ToolEffects.of(recordings, self._case.tools)
        return [call for _, call in self._calls if effects.writes(call.tool)]

    @cached_property
    def _writing_steps(self) -> set[int]:
        written = {id(call) for call in self.writes}
        return {step for step, call in self._calls if id(call) in written}

    @cached_property
    def wishes(self) -> list[Wish]:
        """Those of the writes, and of other fields the last that was looked up."""
        recording, profile = self._case.conversation, self._case.caller
        is_scripted = not recording or bool(profile and profile.turns)
        turns = [at for at, _ in recording.messages("user")] if recording else []
        found: list[Wish] = []
        writing = self._writing_steps
        for step, call in sorted(self._calls, key=lambda c: (c[0] not in writing, -c[0])):
            count = None if is_scripted else sum(at < step for at in turns)
            settled = set() if step in writing else {wish.field for wish in found}
            new = wishes_in(call, step, self._exchanges[:count], settled)
            kinds = {wish.kind for wish in found if wish.moment and settled}
            found += [wish for wish in new if wish.kind not in kinds]
        # A write may name a slot by its id alone.
        picks = [each for each in self._exchanges if each.picked or not self.writes]
        found += unrecorded_wishes(picks, found, self._exchanges)
        return list({(wish.field, wish.kind, wish.value): wish for wish in found}.values())

    @cached_property
    def preferences(self) -> Preferences:
        return Preferences(self._exchanges, self.wishes, self._glossary)

    def _states(self, text: str, wish: Wish) -> bool:
        if wish.moment:
            return any(agree(m, wish.moment) and not m.withdrawn for m in self._values(text))
        if sums := self._sums(wish.words):  # As it was said, whatever unit the tool takes.
            return any(each.readings[0] in sums for each in self._values(text))
        found = stance(wish.value, text, wish.field, language=self._glossary.language)
        return found.verdict == "stated" or self._is_called(wish.value, text)

    def unmet(self, message: str) -> list[Wish]:
        """The wishes for which a message gives another value."""
        text = plain(message)
        stated = [wish for wish in self.wishes if self.states(text, wish)]
        met = {(wish.field, wish.kind) for wish in stated}
        support = Counter(wish.call for wish in stated)
        open_ones = (wish for wish in self.wishes if (wish.field, wish.kind) not in met)
        # Of two bookings, the message is about the one with which it has more in common.
        differing = {
            (wish.field, wish.kind): wish
            for wish in sorted(open_ones, key=lambda wish: support[wish.call])
            if self._is_contradicted(wish, text)
        }
        return list(differing.values())

    def best(self, options: Sequence[Option]) -> list[Option]:
        """Those that meet the most wishes, and then echo most of what the caller said."""
        scores = [self._fit(option) for option in options]
        return [option for option, s in zip(options, scores, strict=True) if s == max(scores)]

    def favours(self, option: Option) -> bool:
        """Whether it has something that the caller wants, and lacks nothing."""
        met, echoed = self._fit(option)
        return bool(met or (echoed and not IDENTIFIER.search(option.text))) and not self.unmet(
            option.text
        )

    def holds_all_of(self, text: str, turn: str) -> bool:
        """Whether a text has every wish that a turn gives, so that the turn would add nothing."""
        given = [wish for wish in self.wishes if self.states(plain(turn), wish)]
        return bool(given) and all(self.states(plain(text), wish) for wish in given)

    def is_yet_to_come(self, wish: Wish, spoken: str) -> bool:
        """Whether it is a later change of mind, which the agent must be seen to follow."""
        first = next((e for e in self._exchanges if self.states(plain(e.turn.say), wish)), None)
        return bool(first and first.amends) and not self.states(spoken, wish)

    def is_outdated(self, turn: str) -> bool:
        """Whether it speaks of something that the caller has since given up for another."""
        return any(self.states(plain(turn), wish) for wish in self._given_up)

    def moments_in(self, text: str) -> list[Mention]:
        return [m for m in self._values(plain(text)) if m.sure and m.kind in MOMENTS]

    def accept(self, offer: str) -> None:
        """What the caller has said yes to is no mistake when it is read back."""
        self._taken += self.moments_in(offer)

    def take(self, offer: str) -> None:
        """From now on the caller wants this, in place of what it differs from."""
        gone = self.unmet(offer)
        self._given_up += gone
        kept = (wish for wish in self.wishes if wish not in gone)
        self.wishes = [replace(w, is_own=True) if self.states(offer, w) else w for w in kept]
        self.accept(offer)
        for mention in {each.kind: each for each in reversed(self.moments_in(offer))}.values():
            if not any(wish.moment and agree(wish.moment, mention) for wish in self.wishes):
                self.wishes.append(moment_wish(mention, plain(offer)))

    def _fit(self, option: Option) -> tuple[int, int]:
        met = {(wish.kind, wish.words) for wish in self.wishes if self._offers(option, wish)}
        # The words of a day or a time have been weighed as a value.
        has_a_moment = any(value.kind in MOMENTS for value in option.values)
        echoed = (
            term for term in echoes(option.terms, self.preferences.spoken_for) if term.isalpha()
        )
        return len(met), sum(not (has_a_moment and values_of(term, self.today)) for term in echoed)

    def _offers(self, option: Option, wish: Wish) -> bool:
        if wish.moment:
            return any(agree(value, wish.moment) for value in option.values)
        return self.states(option.text, wish)

    def _is_contradicted(self, wish: Wish, text: str) -> bool:
        if wish.moment is None:
            is_at_stake = wish.call in self._writing_steps or not self.writes
            return (is_at_stake or bool(IDENTIFIER.fullmatch(wish.value))) and self._has_another(
                wish, text
            )
        if UNTOLD in wish.moment.readings:
            return False
        is_about_birth = "birth" in self._glossary.terms(text)
        alike = [each for each in self._values(text) if each.kind == wish.moment.kind]
        if len({each.readings for each in alike}) > _MOST_IN_A_READ_BACK:
            return False
        for said in alike:
            if UNTOLD in said.readings or not could_replace(said, wish.moment, self.today):
                continue
            is_plain = said.sure and not (said.rough or said.withdrawn)
            is_in_its_role = said.kind == "time" or is_about_birth == (wish.kind == "birth")
            if is_plain and is_in_its_role and not self._is_expected(said):
                return True
        return False

    def _is_expected(self, said: Mention) -> bool:
        """As the day of the visit that is to be moved, which is no wish and yet no mistake."""
        wanted = [*self._taken, *(wish.moment for wish in self.wishes if wish.moment)]
        if any(agree(said, each) for each in wanted):
            return True
        is_known, is_wrong = (
            any(agree(said, each) for each in found) for found in (self._background, self._wrong)
        )
        return is_known and not is_wrong

    @cached_property
    def _background(self) -> list[Mention]:
        turns = (exchange.turn for exchange in self._exchanges)
        return [m for turn in turns for m in self._values(plain(f"{turn.asked}\n{turn.say}"))]

    @cached_property
    def _wrong(self) -> list[Mention]:
        """What the caller turned down or passed over, and what the agent wrote unasked."""
        return [*self._passed_over(), *self.preferences.replaced]

    def _passed_over(self) -> Iterator[Mention]:
        for exchange in self._exchanges:
            if exchange.says_yes is False or exchange.amends:
                yield from self._values(plain(exchange.turn.asked))
            yield from (value for option in exchange.options for value in option.values)
        for call in self.writes:
            yield from (m for _, v in named_values(call.args) for m in values_of(v, self.today))

    @cached_property
    def _rivals(self) -> defaultdict[str, set[str]]:
        """The other names that each field has had."""
        found = defaultdict[str, set[str]](set)
        for _, call in self._calls:
            for field, value in named_values([call.args, call.result]):
                if len(found[field]) < _MOST_RIVALS and not values_of(value):
                    found[field].add(value)
        return found

    def _is_called(self, name: str, text: str) -> bool:
        """People shorten "Anita Patel" to "Dr. Patel"."""
        words = WORD.findall(name)
        is_a_person = len(words) == 2 and name.istitle() and not IDENTIFIER.search(name)
        has_a_title = is_a_person and "doctor" in self._glossary.terms(text)
        return has_a_title and bool(words_naming(words[1], text, self._glossary.language))

    def _has_another(self, wish: Wish, text: str) -> bool:
        others = sorted({each.value for each in self.wishes} - {wish.value})
        lowered, language = text.lower(), self._glossary.language
        # A name that the caller used too is part of the story, as the other end of a journey is.
        rivals = [
            rival
            for rival in sorted(self._rivals[wish.field].difference(others))
            if (rival.lower() in lowered and mentions(text, rival)) or self._is_called(rival, text)
            if not any(mentions(e.turn.say, rival) and not e.amends for e in self._exchanges)
        ]
        if rivals or self._is_replaced(wish, text) or self._is_passed_over(wish, text):
            return True
        if self._sums(wish.words) or holds_money(wish.field):
            return self._has_a_rival_sum(wish, text)
        others += (each for e in self._exchanges for each in IDENTIFIER.findall(e.turn.say))
        beside = {other: other for other in others if other != wish.value}
        found = stance(wish.value, text, wish.field, beside=beside, language=language)
        return found.verdict == "contradicted"

    def _is_passed_over(self, wish: Wish, text: str) -> bool:
        """Whether it has an option that stood beside the one that the caller took."""
        return any(
            option.terms and echoes(option.terms, self._glossary.terms(text)) == option.terms
            for exchange in self._exchanges
            if exchange.picked and self.states(exchange.picked.name, wish)
            for option in exchange.options
            if option != exchange.picked
        )

    def _has_a_rival_sum(self, wish: Wish, text: str) -> bool:
        """A fee or a balance is no wrong amount of a transfer."""
        terms, own = self._glossary.terms, self.preferences.spoken_for
        own |= terms(f"{wish.field} amount total pay")
        for sentence in sentences(text):
            if sums := [each for each in self._values(sentence) if each.kind == "amount"]:
                words = WORD.findall(sentence[: sums[0].start] + " " + sentence[sums[0].end :])
                named = " ".join(word for word in words if folded(word) in meanings("money_fields"))
                around = terms(sentence[: sums[0].start])
                is_unrelated = around and not echoes(terms(" ".join(words)), own)
                if not (terms(named) - own or is_unrelated):
                    return True
        return False

    def _sums(self, text: str) -> list[float]:
        return [each.readings[0] for each in self._values(text) if each.kind == "amount"]

    def _is_replaced(self, wish: Wish, text: str) -> bool:
        """By a name that the call never had: after the same word, or before the same noun."""
        own, words = WORD.findall(wish.words), WORD.findall(text)
        if not (own and "".join(own).isalpha()):
            return False
        known, terms = self._known_words, self._glossary.terms
        is_about_it = any(self.states(text, other) for other in self.wishes)
        for one, two in pairwise(words):
            if len(own) == 2 and two == own[1] and one.lower() != own[0].lower() and terms(one):
                return True
            is_a_new_name = two.istitle() and two.lower() not in known and not values_of(two)
            is_in_its_place = (one.lower(), own[0].lower()) in self._known_pairs
            if is_a_new_name and is_in_its_place and (is_about_it or terms(one)):
                return wish.value.istitle()
        return False

    @cached_property
    def _known_pairs(self) -> set[tuple[str, str]]:
        said = " ".join(f"{each.turn.asked} {each.turn.say}" for each in self._exchanges)
        return set(pairwise(WORD.findall(said.lower())))

    @cached_property
    def _known_words(self) -> set[str]:
        """Those that the caller said, or said yes to."""
        said = " ".join(f"{each.taken} {each.turn.say}" for each in self._exchanges)
        return set(WORD.findall(said.lower()))

    def _values(self, text: str) -> tuple[Mention, ...]:
        return read_values(text, self.today, self._glossary.language)
