"""What a caller can answer with besides whole turns, from the surest source to the least."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tracetwin.replay.callers.caller import Origin, Utterance
from tracetwin.replay.callers.requests import IDENTITY, Request, read_request
from tracetwin.replay.cases.profile import CallerProfile, Turn, recorded_turns
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import WORD, Glossary, Terms
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import is_question, plain, sentences
from tracetwin_evaluators.language.spelling import IDENTIFIER, as_heard, mentions

_NAME_PARTS = frozenset({"given", "family"})
_OPEN_QUESTIONS = ("when", "where", "why")
"""Their answers share no word with them."""
_ANSWERS = Act.AGREES | Act.REFUSES | Act.DOES_NOT_KNOW | Act.DOES_NOT_MIND


class CallerKnowledge:
    def __init__(
        self,
        profile: CallerProfile,
        turns: Sequence[Turn],
        defaults: Mapping[str, str],
        similar: Sequence[Conversation],
        glossary: Glossary,
    ) -> None:
        self._profile, self._turns = profile, turns
        self._defaults, self._similar = defaults, similar
        self._glossary, self._terms = glossary, glossary.terms
        self._vague = glossary.vague | {"id"}
        self.lines = glossary.says(glossary.language)
        """Those of the language that the caller is speaking."""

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

    def answer(self, want: Terms, request: Request) -> Utterance | None:
        """For what no fact answers: a sentence of their own, or else a labelled stand-in."""
        if sentence := self.sentence_about(want):
            return Utterance(sentence, "recorded")
        sources: dict[Origin, Mapping[str, str]] = {
            "on_file": self._profile.on_file,
            "default": self._defaults,
        }
        for origin, facts in sources.items():
            if name := self._best_name(want, facts, request):
                return self._statement(name, facts[name], origin)
        if not identifies(want) and (borrowed := self._answer_in(self._similar_turns, want)):
            return Utterance(borrowed, "similar")
        return None

    def sentence_about(self, want: Terms) -> str | None:
        if found := self._answer_in(self._turns, want):
            return found
        said = [s for turn in self._turns for s in sentences(plain(turn.say)) if not is_question(s)]
        if found := self._sentence_on(want, said):
            return found
        return self._profile.objective if "describe" in want else None

    def correction(self, message: str, just_said: str) -> Utterance | None:
        """The right value, if the agent reads back a near miss of one that the caller just gave."""
        heard = IDENTIFIER.findall(message)
        for name, value in self._profile.facts.items():
            if value in IDENTIFIER.findall(just_said) and not mentions(message, value):
                for other in heard:
                    known = any(mentions(f"{t.asked} {t.say}", other) for t in self._turns)
                    if _nearly(value, other) and not known:
                        return Utterance(
                            f"{self.lines.no} {self._statement(name, value, 'fact').text}", "fact"
                        )
        return None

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
        if (want & IDENTITY) != (other & IDENTITY):
            return False
        return 2 * len(one & two) > min(len(one), len(two)) + abs(len(one) - len(two)) / 2

    def _best_name(self, want: Terms, facts: Mapping[str, str], request: Request) -> str | None:
        def fit(name: str) -> float:
            named = self._terms(name)
            if "other" in named ^ want:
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
                return next((s for s in said[::-1] if self._tells(question, s)), None)
        topic = want - self._vague | want & {"id"}
        about = (s for s in said if topic and 3 * len(topic & self._terms(s)) >= 2 * len(topic))
        return next((s for s in about if want & IDENTITY <= self._terms(s)), None)

    def _tells(self, question: str, sentence: str) -> bool:
        if question == "when":
            values = read_values(sentence, language=self._glossary.language)
            return any(value.sure and value.kind in ("date", "time") for value in values)
        if self._glossary.listed("answers", question).occur_in(sentence):
            return True
        words, prepositions = WORD.findall(sentence), self._glossary.listed("prepositions_of_place")
        after = (at + count for at in range(len(words)) if (count := prepositions.at(words, at)[0]))
        return question == "where" and any(w.istitle() for at in after for w in words[at : at + 1])

    def _impersonal(self, text: str) -> Iterator[str]:
        for sentence in sentences(plain(text)):
            if not IDENTIFIER.search(sentence) and not self._terms(sentence) & IDENTITY:
                yield sentence


def identifies(want: Terms) -> bool:
    """Whether it is a detail of a particular person or record, which no other caller can lend."""
    return bool(want & IDENTITY)


def _sentence(value: str) -> str:
    return value[:1].upper() + value[1:] + ("" if value.endswith((".", "!", "?")) else ".")


def _nearly(value: str, other: str) -> bool:
    return len(value) == len(other) and sum(a != b for a, b in zip(value, other, strict=True)) <= 2
