"""What a caller can answer with besides whole turns, from the surest source to the least."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from tracetwin.replay.callers.caller import Origin, Utterance
from tracetwin.replay.callers.goal import Goal
from tracetwin.replay.callers.requests import (
    IDENTITY,
    MOMENTS,
    Request,
    moments_named,
    read_request,
)
from tracetwin.replay.callers.wishes import Wish
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import CallerProfile, Turn, recorded_turns
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.calendar import parse_date
from tracetwin_evaluators.language.fields import holds_a_count, holds_money
from tracetwin_evaluators.language.glossary import WORD, Glossary, Terms
from tracetwin_evaluators.language.lexicon import languages, listed
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import is_question, plain, sentences
from tracetwin_evaluators.language.spelling import IDENTIFIER, as_heard, mentions, squashed
from tracetwin_evaluators.language.stance import stance
from tracetwin_evaluators.language.wording import Lines

_NAME_PARTS = frozenset({"given", "family"})
_NAMED_THINGS = frozenset({"doctor", "medication", "insurance", "where"})
_OPPOSITES = (frozenset(MOMENTS), frozenset({"origin", "destination"}))
_OPEN_QUESTIONS = ("when", "where", "why")
"""Their answers share no word with them."""
_ANSWERS = Act.AGREES | Act.REFUSES | Act.DOES_NOT_KNOW | Act.DOES_NOT_MIND


class CallerKnowledge:
    def __init__(
        self,
        case: Case,
        profile: CallerProfile,
        goal: Goal,
        defaults: Mapping[str, str],
        similar: Sequence[Conversation],
        glossary: Glossary,
    ) -> None:
        self._profile, self._turns = profile, case.turns
        self._goal, self._is_spoken = goal, case.channel == "voice"
        self._defaults, self._similar = defaults, similar
        self._glossary, self._terms = glossary, glossary.terms
        self._vague = glossary.vague | {"id", *MOMENTS}
        self.language = glossary.language
        """That which the caller is speaking."""

    @property
    def lines(self) -> Lines:
        return self._glossary.says(self.language)

    def written_for(self, request: Request) -> Utterance | None:
        """The fact that is filed under this very question, as a replay reports it."""
        sources: dict[Origin, Mapping[str, str]] = {
            "fact": self._profile.facts,
            "default": self._defaults,
        }
        for origin, facts in sources.items():
            for name, value in facts.items():
                if request.text and as_heard(name) == as_heard(request.text):
                    return Utterance(_sentence(value), origin)
        return None

    def stated(self, want: Terms, request: Request) -> tuple[str, Utterance] | None:
        """The value of the caller's own fact that is wanted, and a sentence that gives it."""
        facts = self._profile.facts
        name = self._best_name(want, facts, request)
        return (facts[name], self._statement(name, facts[name], "fact")) if name else None

    def answer(self, want: Terms, request: Request, said: Sequence[str]) -> Utterance | None:
        """For what no fact answers. What they have just said didn't do, so it comes last."""
        found = None
        for each in self._answers(want, request, plain("\n".join(said))):
            if request.asks_again or each.text not in said[-1:]:
                return each
            found = found or each
        return found

    def meant(self, want: Terms) -> Terms:
        """The name of a medication is not the caller's."""
        if "name" not in want or not (thing := want - {"name"} - _NAME_PARTS - self._vague):
            return want
        asked = (w for turn in self._turns for w in read_request(turn.asked, self._glossary).wants)
        is_a_thing = thing & _NAMED_THINGS or any(self.covers(thing, other) for other in asked)
        return thing if is_a_thing else want

    def is_theirs(self, request: Request) -> bool:
        """Whether a question only checks a detail of the caller's, as "Is this Ana Ruiz?" does."""
        own = [*self._profile.facts.values(), *self._profile.on_file.values()]
        stated = [value for value in own if mentions(request.text, value)]
        stated += [wish.words for wish in self._goal.given_in(request.text)]
        rest = request.terms - self._terms(" ".join(stated)) - self._vague - IDENTITY
        return bool(stated) and (
            not rest or self._glossary.listed("expects_yes").occur_in(request.text)
        )

    def tells_too_much(self, text: str, request: Request, spoken: str) -> bool:
        """Whether it gives away more of their goal than is asked, where the goal has the answer."""
        due = [self._wishes_for(want, request) for want in request.wants]
        given = self._goal.given_in(text)
        asked = [wish for wishes in due for wish in wishes]
        is_answer = bool(due) and all(due) and not set(asked).isdisjoint(given)
        return is_answer and any(not (w in asked or self._goal.states(spoken, w)) for w in given)

    def wording_of(self, wish: Wish) -> str:
        return self._said_aloud(wish.value) if wish.kind == "birth" else wish.words

    def correction(self, message: str, spoken: str) -> Utterance | None:
        """The right value, if the agent reads back a near miss of an id that the caller gave."""
        # A number that the agent hands out is often the next after one of the caller's.
        if self._glossary.read(message, "assistant").does(Act.CLAIMS_DONE):
            return None
        values = read_values(plain(message), language=self._glossary.language)
        heard = [squashed(each) for each in IDENTIFIER.findall(message)]
        heard += [value.readings[0] for value in values if value.kind == "id"]
        recorded = as_heard(" ".join(f"{turn.asked} {turn.say}" for turn in self._turns))
        for name, value in (self._profile.on_file | self._profile.facts).items():
            is_an_id = IDENTIFIER.fullmatch(value) and not parse_date(value)
            is_missed = is_an_id and mentions(spoken, value) and not mentions(message, value)
            if is_missed and any(_nearly(squashed(value), h) and h not in recorded for h in heard):
                line = f"{self.lines.no} {self._statement(name, value, 'fact').text}"
                return Utterance(line, "fact")
        return None

    def _answers(self, want: Terms, request: Request, spoken: str) -> Iterator[Utterance]:
        """The caller's own, then labelled stand-ins that don't go against those."""
        own = self._answer_in(self._turns, want)
        if own and not (self._goal.is_outdated(own) or self.tells_too_much(own, request, spoken)):
            yield Utterance(own, "recorded")
        wishes = self._wishes_for(want, request)
        if wishes := [wish for wish in wishes if not self._goal.is_yet_to_come(wish, spoken)]:
            yield Utterance(_sentence(", ".join(map(self.wording_of, wishes))), "fact")
        said = [s for turn in self._turns for s in sentences(plain(turn.say)) if not is_question(s)]
        said = [each for each in said if not self._goal.gives_away(each, spoken)]
        if sentence := self._sentence_on(want, said):
            yield Utterance(sentence, "recorded")
        if "describe" in want:
            yield Utterance(self._profile.objective, "recorded")
        made_up = self._glossary.wording("").says.made_up | self.lines.made_up
        sources: dict[Origin, Mapping[str, str]] = {
            "on_file": self._profile.on_file,
            "default": self._defaults,
        }
        for origin, facts in sources.items():
            # One who gave a wrong date of birth, or none, must not come up with the right one.
            name = self._best_name(want, facts, request)
            if name and (not own or stance(facts[name], own).verdict == "stated"):
                yield self._statement(name, facts[name], origin)
        if own or sentence:
            return
        if not want & IDENTITY and (borrowed := self._answer_in(self._similar_turns, want)):
            yield Utterance(borrowed, "similar")
        if "why" in want:
            yield Utterance(self._profile.objective, "assumed")
        name = self._best_name(want, made_up, request)
        if name and want - self._vague <= self._terms(name) | {"name", "when"}:
            yield self._statement(name, made_up[name], "assumed")

    def _wishes_for(self, want: Terms, request: Request) -> list[Wish]:
        """An id that the agent read out first is no knowledge of the caller's."""
        if "other" in want or (request.takes_yes_or_no and not request.seeks_a_wish):
            return []
        known = [w for w in self._goal.wishes if w.is_own or not IDENTIFIER.fullmatch(w.value)]
        topic = want - self._vague - {"when", "where", "count", "amount"}
        if "birth" in want:
            return [wish for wish in known if wish.kind == "birth"][:1]
        if "when" in want:
            if want.isdisjoint(MOMENTS):  # They can't know of a slot that is yet to be offered.
                known = [wish for wish in known if wish.is_own and wish.kind in MOMENTS] or known
            groups = [
                [w for w in known if w.kind == k]
                for k in MOMENTS
                if not _are_opposed(want, frozenset([k]))
            ]
        elif "where" in want:
            places = (wish for wish in known if "where" in self._terms(wish.field))
            groups = [[w for w in places if not _are_opposed(want, self._terms(w.field))]]
        elif want & {"count", "amount"}:
            counts = [wish for wish in known if "count" in want and holds_a_count(wish.field)]
            groups = [counts or [wish for wish in known if holds_money(wish.field)]]
        else:
            named = {wish.field: wish.words for wish in known if not wish.moment}
            name = self._best_name(want, named, request)
            return [wish for wish in known if wish.field == name][:1]

        def fit(wish: Wish) -> int:
            return len(topic & self._terms(wish.field))

        best = (max(group, key=fit) for group in groups if group)
        return [
            wish for wish in best if fit(wish) or len(topic - self._goal.preferences.spoken_for) < 2
        ]

    def _said_aloud(self, value: str) -> str:
        """Nobody says "1984-03-17" on the phone."""
        day = parse_date(value) if self._is_spoken and len(value) == len("2000-01-01") else None
        if day is None or self.language not in languages():
            return value
        month = listed("months", self.language)[str(day.month)][0]
        parts = {"day": day.day, "month": month, "number": f"{day.month:02}", "year": day.year}
        return re.sub(r"\{(\w+)\}", lambda found: str(parts.get(found[1], "")), self.lines.date)

    @cached_property
    def _similar_turns(self) -> list[Turn]:
        """The turns of other calls that name nobody, those of the most alike call first."""
        own = self._terms(self._profile.objective)
        calls = [turns for call in self._similar if (turns := recorded_turns(call))]
        calls.sort(key=lambda turns: -len(own & self._terms(turns[0].say)))
        return [
            Turn(asked=turn.asked, say=" ".join(self._impersonal(turn.say)))
            for turns in calls
            for turn in turns
        ]

    def covers(self, want: Terms, other: Terms) -> bool:
        """Whether two wordings ask for the same thing."""
        one, two = want - self._vague, other - self._vague
        if (want & IDENTITY) != (other & IDENTITY) or _are_opposed(want, other):
            return False
        return 2 * len(one & two) > min(len(one), len(two)) + abs(len(one) - len(two)) / 2

    def _best_name(self, want: Terms, facts: Mapping[str, str], request: Request) -> str | None:
        def fit(name: str) -> float:
            named = self._terms(name)
            sides = named | moments_named(name, self._glossary)
            if "other" in named ^ want or _are_opposed(want, sides):
                return 0
            specific = named - self._vague or named
            if self._is_a_question(name):
                is_within = specific <= want and want & IDENTITY == named & IDENTITY
                return len(named & want) * (is_within or self.covers(want, named))
            if "name" in named and want & _NAME_PARTS and not named & _NAME_PARTS:
                return 0.5 * (specific <= want)
            if not specific or not specific <= want:
                # "One way or round trip?" names the answer, and not what it is called.
                return 0.5 * (request.has_alternatives and self._is_option(facts[name], want))
            if "id" in named - want and len(want - named) > 1:
                return 0.75 * request.asks_which
            is_plural = name.endswith("s") and name.split()[-1] in request.text.lower()
            return len(named & want) + 1 / (1 + len(named - want)) + 0.1 * is_plural

        best = max(facts, key=fit, default=None)
        return best if best and fit(best) else None

    def _is_option(self, value: str, want: Terms) -> bool:
        named = self._terms(value)
        return bool(named) and named <= want and not IDENTIFIER.fullmatch(value)

    def _is_a_question(self, name: str) -> bool:
        words = WORD.findall(name)
        opens_like_one = 0 < self._glossary.listed("questions").at(words, 0)[0] < len(words)
        return "?" in name or opens_like_one

    def _statement(self, name: str, value: str, origin: Origin) -> Utterance:
        opening = WORD.findall(value)[:1]
        # "No idea" and "it was my son" are answers as they stand; "blue" needs a sentence.
        is_prose = opening and not self._terms(opening[0]) and " " in value and value.islower()
        is_an_answer = is_prose or self._glossary.read(value, "user").does(_ANSWERS)
        value = self._said_aloud(value)
        if self._is_a_question(name) or value.endswith((".", "!", "?")) or is_an_answer:
            return Utterance(_sentence(value), origin)
        own = (line for meaning, line in self.lines.facts.items() if meaning in self._terms(name))
        line = next(own, self.lines.fact).replace("{name}", name.replace("_", " "))
        return Utterance(line.replace("{value}", value), origin)

    def _answer_in(self, turns: Sequence[Turn], want: Terms) -> str | None:
        """The part of a turn that answered the same question, so that it was not put again."""
        requests = [read_request(turn.asked, self._glossary).wants for turn in turns]
        asked = [any(self.covers(want, other) for other in wants) for wants in requests] + [False]
        for at, turn in enumerate(turns):
            if turn.say and asked[at] and not asked[at + 1]:
                if len(requests[at]) == 1:
                    return turn.say
                if found := self._sentence_on(want, sentences(plain(turn.say))):
                    return found
        return None

    def _sentence_on(self, want: Terms, said: Sequence[str]) -> str | None:
        for question in _OPEN_QUESTIONS:
            if question in want and len(want - self._vague) <= 2:
                return next((s for s in said[::-1] if self._tells(question, want, s)), None)
        topic = want - self._vague | want & {"id"}
        about = (s for s in said if topic and 3 * len(topic & self._terms(s)) >= 2 * len(topic))
        return next((s for s in about if want & IDENTITY <= self._terms(s)), None)

    def _tells(self, question: str, want: Terms, sentence: str) -> bool:
        if question == "when":
            values = read_values(sentence, language=self._glossary.language)
            return any(
                value.sure and value.kind in (want & {*MOMENTS} or MOMENTS) for value in values
            )
        if self._glossary.listed("answers", question).occur_in(sentence):
            return True
        words, prepositions = WORD.findall(sentence), self._glossary.listed("prepositions_of_place")
        after = (at + count for at in range(len(words)) if (count := prepositions.at(words, at)[0]))
        return question == "where" and any(w.istitle() for at in after for w in words[at : at + 1])

    def _impersonal(self, text: str) -> Iterator[str]:
        for sentence in sentences(plain(text)):
            if not IDENTIFIER.search(sentence) and not self._terms(sentence) & IDENTITY:
                yield sentence


def _are_opposed(one: Terms, other: Terms) -> bool:
    """As a day and a time are, or the two ends of a journey."""
    sides = ((one & pair, other & pair) for pair in _OPPOSITES)
    return any(own and others and own.isdisjoint(others) for own, others in sides)


def _sentence(value: str) -> str:
    return value[:1].upper() + value[1:] + ("" if value.endswith((".", "!", "?")) else ".")


def _nearly(value: str, other: str) -> bool:
    same = sum(block.size for block in SequenceMatcher(None, value, other).get_matching_blocks())
    return max(len(value), len(other)) - same <= 2
