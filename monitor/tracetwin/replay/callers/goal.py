"""What the caller is after, as it stands at each point of a replay."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

from tracetwin.replay.callers.exchanges import Exchange
from tracetwin.replay.callers.options import Option, echoes
from tracetwin.replay.callers.preferences import Preferences
from tracetwin.replay.callers.requests import MOMENTS
from tracetwin.replay.callers.wishes import Wish, moment_wish, unrecorded_wishes, wishes_in
from tracetwin.replay.cases.case import Case
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.language.fields import values_of
from tracetwin_evaluators.language.glossary import WORD, Glossary
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import plain
from tracetwin_evaluators.language.spelling import IDENTIFIER
from tracetwin_evaluators.language.stance import agree, stance, words_naming
from tracetwin_evaluators.tools.effects import ToolEffects


class Goal:
    def __init__(self, case: Case, exchanges: Sequence[Exchange], glossary: Glossary) -> None:
        self._case, self._exchanges, self._glossary = case, exchanges, glossary
        self.today = case.now.date() if case.now else None
        self.calls = case.conversation.calls() if case.conversation else []
        self.taken: list[Mention] = []
        self._given_up: list[Wish] = []
        self.states = cache(self._states)

    @cached_property
    def writes(self) -> list[ToolCall]:
        recordings = [self._case.conversation] if self._case.conversation else []
        effects = ToolEffects.of(recordings, self._case.tools)
        return [call for _, call in self.calls if effects.writes(call.tool)]

    @cached_property
    def writing_steps(self) -> set[int]:
        written = {id(call) for call in self.writes}
        return {step for step, call in self.calls if id(call) in written}

    @cached_property
    def wishes(self) -> list[Wish]:
        """Those of the writes, and of other fields the last that was looked up."""
        recording, profile = self._case.conversation, self._case.caller
        is_scripted = not recording or bool(profile and profile.turns)
        turns = [at for at, _ in recording.messages("user")] if recording else []
        found: list[Wish] = []
        writing = self.writing_steps
        for step, call in sorted(self.calls, key=lambda c: (c[0] not in writing, -c[0])):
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
            return any(agree(m, wish.moment) and not m.withdrawn for m in self.values(text))
        if sums := self.sums(wish.words):  # As it was said, whatever unit the tool takes.
            return any(each.readings[0] in sums for each in self.values(text))
        found = stance(wish.value, text, wish.field, language=self._glossary.language)
        return found.verdict == "stated" or is_called(wish.value, text, self._glossary)

    def best(self, options: Sequence[Option]) -> list[Option]:
        """Those that meet the most wishes, and then echo most of what the caller said."""
        scores = [self._fit(option) for option in options]
        return [option for option, s in zip(options, scores, strict=True) if s == max(scores)]

    def is_drawn_to(self, option: Option) -> bool:
        """Shared words are not enough to pick a record."""
        met, echoed = self._fit(option)
        return bool(met or (echoed and not IDENTIFIER.search(option.text)))

    def given_in(self, text: str) -> list[Wish]:
        return [wish for wish in self.wishes if self.states(plain(text), wish)]

    def holds_all_of(self, text: str, turn: str) -> bool:
        """Whether a text has every wish that a turn gives, so that the turn would add nothing."""
        given = self.given_in(turn)
        return bool(given) and all(self.states(plain(text), wish) for wish in given)

    def is_yet_to_come(self, wish: Wish, spoken: str) -> bool:
        """Whether it is a later change of mind, which the agent must be seen to follow."""
        first = next((e for e in self._exchanges if self.states(plain(e.turn.say), wish)), None)
        return bool(first and first.amends) and not self.states(spoken, wish)

    def gives_away(self, text: str, spoken: str) -> bool:
        return any(self.is_yet_to_come(wish, spoken) for wish in self.given_in(text))

    def is_outdated(self, turn: str) -> bool:
        """Whether it speaks of something that the caller has since given up for another."""
        return any(self.states(plain(turn), wish) for wish in self._given_up)

    def moments_in(self, text: str) -> list[Mention]:
        return [m for m in self.values(plain(text)) if m.sure and m.kind in MOMENTS]

    def accept(self, offer: str) -> None:
        """What the caller has said yes to is no mistake when it is read back."""
        self.taken += self.moments_in(offer)

    def take(self, offer: str, gone: Sequence[Wish]) -> None:
        """From now on the caller wants this, in place of the wishes that are `gone`."""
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

    def sums(self, text: str) -> list[float]:
        return [each.readings[0] for each in self.values(text) if each.kind == "amount"]

    def values(self, text: str) -> tuple[Mention, ...]:
        return read_values(text, self.today, self._glossary.language)


def is_called(name: str, text: str, glossary: Glossary) -> bool:
    """People shorten "Anita Patel" to "Dr. Patel"."""
    words = WORD.findall(name)
    is_a_person = len(words) == 2 and name.istitle() and not IDENTIFIER.search(name)
    has_a_title = is_a_person and "doctor" in glossary.terms(text)
    return has_a_title and bool(words_naming(words[1], text, glossary.language))
