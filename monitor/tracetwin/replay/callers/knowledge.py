"""What a caller can answer with besides whole turns, from the surest source to the least."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from tracetwin.replay.callers.caller import Origin, Utterance
from tracetwin.replay.callers.requests import Request, read_request
from tracetwin.replay.cases.profile import CallerProfile, Turn, recorded_turns
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.calendar import WEEKDAYS, date_mentions
from tracetwin_evaluators.language.sentences import is_question, plain, sentences
from tracetwin_evaluators.language.spelling import IDENTIFIER, as_heard, mentions
from tracetwin_evaluators.language.terms import Terms, terms

_ID = terms("id")
_NAME_PARTS = terms("given family")
_SOMEONE_ELSE = terms("other")
_VAGUE = _ID | terms("type method happen total new current accident")
_IDENTITY = _ID | terms("name birth email phone address zip password pin card other")
_IS_A_QUESTION = re.compile(r"\?|^(?:is|was|were|are|do|did|does|any\w*|wh\w+|how|can|has|have) ")
_IS_A_SENTENCE = re.compile(r"[.!?]$|^(?:yes|no|none|nobody|not|i|it|we|my)\b", re.I)
# How an answer to each open question shows, though it shares no word with it.
_SOUNDS_LIKE = {
    terms(question): re.compile(answer)
    for question, answer in {
        "when": r"(?i)\b(?:today|yesterday|tomorrow|tonight|this morning|ago"
        rf"|(?:last|next) (?:night|week)|{'|'.join(WEEKDAYS)}"
        r"|\d+[:/]\d\d|\d ?[ap]m)\b",
        "where": r"\b(?:at|in|near|outside) (?:the )?(?:[A-Z]\w+|\d+\w* [A-Za-z]|home|work)"
        r"|(?i:\b(?:street|avenue|road|highway|parking lot|driveway|intersection)\b)",
        "why": r"(?i)\b(?:because|due to|reason|change of plans?)\b",
    }.items()
}


class CallerKnowledge:
    def __init__(
        self,
        profile: CallerProfile,
        turns: Sequence[Turn],
        defaults: Mapping[str, str],
        similar: Sequence[Conversation],
    ) -> None:
        self._profile, self._turns = profile, turns
        self._defaults, self._similar = defaults, similar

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
        name = _best_name(want, facts, request)
        return (facts[name], _statement(name, facts[name], "fact")) if name else None

    def answer(self, want: Terms, request: Request) -> Utterance | None:
        """For what no fact answers: a sentence of their own, or else a labelled stand-in."""
        if sentence := self.sentence_about(want):
            return Utterance(sentence, "recorded")
        sources: dict[Origin, Mapping[str, str]] = {
            "on_file": self._profile.on_file,
            "default": self._defaults,
        }
        for origin, facts in sources.items():
            if name := _best_name(want, facts, request):
                return _statement(name, facts[name], origin)
        if not identifies(want) and (borrowed := _answer_in(self._similar_turns, want)):
            return Utterance(borrowed, "similar")
        return None

    def sentence_about(self, want: Terms) -> str | None:
        if found := _answer_in(self._turns, want):
            return found
        said = [s for turn in self._turns for s in sentences(plain(turn.say)) if not is_question(s)]
        if found := _sentence_on(want, said):
            return found
        return self._profile.objective if terms("describe") <= want else None

    def correction(self, message: str, just_said: str) -> Utterance | None:
        """The right value, if the agent reads back a near miss of one that the caller just gave."""
        heard = IDENTIFIER.findall(message)
        for name, value in self._profile.facts.items():
            if value in IDENTIFIER.findall(just_said) and not mentions(message, value):
                for other in heard:
                    known = any(mentions(f"{t.asked} {t.say}", other) for t in self._turns)
                    if _nearly(value, other) and not known:
                        return Utterance(f"No. {_statement(name, value, 'fact').text}", "fact")
        return None

    @cached_property
    def _similar_turns(self) -> list[Turn]:
        """The turns of other calls that name nobody, those of the most alike call first."""
        own = terms(self._profile.objective)
        calls = [turns for call in self._similar if (turns := recorded_turns(call))]
        calls.sort(key=lambda turns: -len(own & terms(turns[0].say)))
        return [
            Turn(asked=turn.asked, say=" ".join(_impersonal(turn.say)))
            for turns in calls
            for turn in turns
        ]


def identifies(want: Terms) -> bool:
    """Whether it is a detail of a particular person or record, which no other caller can lend."""
    return bool(want & _IDENTITY)


def covers(want: Terms, other: Terms) -> bool:
    """Whether two wordings ask for the same thing."""
    one, two = want - _VAGUE, other - _VAGUE
    if (want & _IDENTITY) != (other & _IDENTITY):
        return False
    return (
        bool(one & two)
        and 2 * len(one & two) > min(len(one), len(two)) + abs(len(one) - len(two)) / 2
    )


def _best_name(want: Terms, facts: Mapping[str, str], request: Request) -> str | None:
    def fit(name: str) -> float:
        named = terms(name)
        if (named ^ want) & _SOMEONE_ELSE:
            return 0
        specific = named - _VAGUE or named
        if _IS_A_QUESTION.search(name.lower()):
            is_within = specific <= want and want & _IDENTITY == named & _IDENTITY
            return len(named & want) * (is_within or covers(want, named))
        if "name" in name and want & _NAME_PARTS and not named & _NAME_PARTS:
            return 0.5 * (specific <= want)
        if not specific or not specific <= want:
            # "One way or round trip?" names the answer, and not what it is called.
            return 0.5 * (" or " in request.text and _is_option(facts[name], want))
        if named & _ID and not want & _ID and len(want - named) > 1:
            return 0.75 * ("which" in request.text.lower())
        is_plural = name.endswith("s") and name.split()[-1] in request.text.lower()
        return len(named & want) + 1 / (1 + len(named - want)) + 0.1 * is_plural

    best = max(facts, key=fit, default=None)
    return best if best and fit(best) else None


def _is_option(value: str, want: Terms) -> bool:
    return bool(terms(value)) and terms(value) <= want and not IDENTIFIER.fullmatch(value)


def _statement(name: str, value: str, origin: Origin) -> Utterance:
    if _IS_A_QUESTION.search(name.lower()) or _IS_A_SENTENCE.search(value):
        return Utterance(_sentence(value), origin)
    return Utterance(f"My {name.replace('_', ' ')} is {value}.", origin)


def _sentence(value: str) -> str:
    return value[:1].upper() + value[1:] + ("" if value.endswith((".", "!", "?")) else ".")


def _answer_in(turns: Sequence[Turn], want: Terms) -> str | None:
    """The part of a turn that answered the same question, so that it was not put again."""
    requests = [read_request(turn.asked).wants for turn in turns]
    asked = [any(covers(want, other) for other in wants) for wants in requests] + [False]
    for at, turn in enumerate(turns):
        if turn.say and asked[at] and not asked[at + 1]:
            found = (
                turn.say
                if len(requests[at]) == 1
                else _sentence_on(want, sentences(plain(turn.say)))
            )
            if found:
                return found
    return None


def _sentence_on(want: Terms, said: Sequence[str]) -> str | None:
    for question, answer in _SOUNDS_LIKE.items():
        if question <= want and len(want - _VAGUE) <= 2:
            is_when = question == terms("when")
            fitting = (s for s in said[::-1] if answer.search(s) or (is_when and date_mentions(s)))
            return next(fitting, None)
    topic = want - _VAGUE | want & _ID
    about = (s for s in said if topic and 3 * len(topic & terms(s)) >= 2 * len(topic))
    return next((s for s in about if want & _IDENTITY <= terms(s)), None)


def _impersonal(text: str) -> Iterator[str]:
    for sentence in sentences(plain(text)):
        if not IDENTIFIER.search(sentence) and not terms(sentence) & _IDENTITY:
            yield sentence


def _nearly(value: str, other: str) -> bool:
    return len(value) == len(other) and sum(a != b for a, b in zip(value, other, strict=True)) <= 2
