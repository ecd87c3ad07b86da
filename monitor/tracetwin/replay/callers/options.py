"""The options that an agent's message lays out, and the one that an answer points to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from tracetwin.replay.callers.requests import LIST_ITEM, MOMENTS, Request
from tracetwin_evaluators.language.glossary import WORD, Glossary, Terms
from tracetwin_evaluators.language.lexicon import meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import is_question, plain, sentences
from tracetwin_evaluators.language.stance import agree
from tracetwin_evaluators.language.words import folded

_NUMBERED = re.compile(r"\d{1,2}[.)]\s|#*\s*\w+ \d{1,2}:")
_TOKEN = re.compile(r"[^\s,;:?¿]+(?::\d\d\w*)?|[,;:]")
_SHORTEST_STEM = 4
_MOST_WORDS_OF_A_LABEL = 3
_MOST_WORDS_OF_A_PLACE = 6
"""In a longer answer, "first" is seldom the place of an option."""


@dataclass(frozen=True)
class Option:
    name: str
    """What a caller says to take it."""
    text: str
    values: tuple[Mention, ...]
    """With the day of the option before it, where it gives only a time."""
    terms: Terms
    """Those that not every option has."""


def read_options(request: Request, glossary: Glossary, today: date | None) -> list[Option]:
    """Two or more, or none."""
    if not request.may_offer_options:
        return []
    message = plain(request.message)
    texts = _listed(message) if request.offers_a_list else []
    for sentence in reversed(sentences(message)):
        texts = texts or _in_a_sentence(sentence, glossary, today)
    if request.only_lays_out and not all(_has_a_moment(text, glossary) for text in texts):
        return []
    shared = frozenset.intersection(*map(glossary.terms, texts or [""]))
    options: list[Option] = []
    for text in texts:
        values = read_values(text, today, glossary.language)
        if options and {value.kind for value in values} & {*MOMENTS} == {"time"}:
            values += tuple(value for value in options[-1].values if value.kind == "date")
        name = text.partition("\n")[0].rstrip(".:")
        options.append(Option(name, text, values, glossary.terms(text) - shared))
    return options


def named_in(
    answer: str, options: Sequence[Option], glossary: Glossary, today: date | None
) -> Option | None:
    """The one option whose values or words an answer repeats most."""
    said = [m for m in read_values(answer, today, glossary.language) if not m.withdrawn]
    said = [m for m in said if m.sure or m.kind != "date"]  # "The second" is a place.

    def echo(option: Option) -> tuple[int, int]:
        same = [any(_may_mean(one, other) for other in option.values) for one in said]
        if any(m.sure and m.kind in MOMENTS and not s for m, s in zip(said, same, strict=True)):
            return 0, 0
        return sum(same), len(echoes(option.terms, glossary.terms(answer)))

    scores = [echo(option) for option in options]
    best = max(scores, default=(0, 0))
    return options[scores.index(best)] if any(best) and scores.count(best) == 1 else None


def _may_mean(said: Mention, offered: Mention) -> bool:
    """A bare "eleven" takes 11:00. "Two" may be the second option."""
    if offered.kind == "time" and said.kind in ("number", "count") and said.readings[0] > 3:
        return any(each.hour % 12 == said.readings[0] % 12 for each in offered.readings)
    return agree(said, offered)


def echoes(terms: Terms, others: Terms) -> Terms:
    """The terms that begin one of the others, or begin with one, as "deliv" and "deliveri" do."""

    def are_akin(*pair: str) -> bool:
        short, long = sorted(pair, key=len)
        return short == long or (len(short) >= _SHORTEST_STEM and long.startswith(short))

    return frozenset(term for term in terms if any(are_akin(term, other) for other in others))


def placed_in(answer: str, options: Sequence[Option], glossary: Glossary) -> Option | None:
    """As by "the second one" or "option 2"."""
    words = [folded(word) for word in WORD.findall(answer)]
    ordinals = meanings("ordinals", glossary.language)
    places = [ordinals[word] for word in words if word in ordinals]
    if len(words) <= _MOST_WORDS_OF_A_PLACE:
        places += [word for word in words if word.isdecimal()]
    fitting = {int(place) for place in places if place in map(str, range(1, len(options) + 1))}
    return options[fitting.pop() - 1] if len(fitting) == 1 else None


def _has_a_moment(text: str, glossary: Glossary) -> bool:
    return any(value.kind in MOMENTS for value in read_values(text, None, glossary.language))


def _listed(message: str) -> list[str]:
    """The items of a list, each with the lines of detail below it."""
    lines = [line for line in message.splitlines() if line.strip()]
    marker = _NUMBERED if any(map(_NUMBERED.match, lines)) else LIST_ITEM
    items: list[str] = []
    for line in lines:
        if found := marker.match(line):
            items.append(line[found.end() :].strip() or line)
        elif items and (line[0].isspace() or LIST_ITEM.match(line)):
            items[-1] += f"\n{line.strip()}"
    return items if len(items) > 1 else []


def _in_a_sentence(sentence: str, glossary: Glossary, today: date | None) -> list[str]:
    """From "I have Tuesday at 9, Friday at 2 or Monday", or "Window or aisle?"."""
    values = [
        m
        for m in read_values(sentence, today, glossary.language)
        if m.kind not in ("number", "count")
    ]
    parts = _parts(sentence, values, glossary)
    if len(parts) < 2:
        return []

    def is_a_value(token: re.Match[str]) -> bool:
        return any(m.start < token.end() and token.start() < m.end for m in values)

    trimmed = []
    for part in parts:
        telling = [at for at, t in enumerate(part) if is_a_value(t) or glossary.terms(t[0])]
        if not telling:
            return []  # "Yes or no?"
        is_a_label = not values and len(part) - telling[0] <= _MOST_WORDS_OF_A_LABEL
        trimmed.append(part[telling[0] : None if is_a_label else telling[-1] + 1])
    # The first also holds the words that lead up to them all.
    first = trimmed[0]
    longest = max(sum(bool(glossary.terms(t[0])) for t in part) for part in trimmed[1:]) or 1
    marked = (
        at for at, t in enumerate(first) if is_a_value(t) or (t.start() > 1 and t[0].istitle())
    )
    starts = [at for at, token in enumerate(first) if glossary.terms(token[0])] or [0]
    trimmed[0] = first[next(marked, starts[-longest:][0]) :]
    are_named = (any(is_a_value(t) or t[0].istitle() for t in part) for part in trimmed)
    if not (is_question(sentence) or all(are_named)):
        return []
    if not values and max(map(len, trimmed)) > _MOST_WORDS_OF_A_LABEL + 1:
        return []  # Two questions, and not two answers.
    return [sentence[part[0].start() : part[-1].end()].rstrip(".!") for part in trimmed]


def _parts(sentence: str, values: list[Mention], glossary: Glossary) -> list[list[re.Match[str]]]:
    """Cut at each "or", and at each comma or "and" that stands between like things."""
    pieces: list[tuple[str, list[re.Match[str]]]] = [("", [])]
    for token in _TOKEN.finditer(sentence):
        is_inside = any(m.start < token.start() and token.end() < m.end for m in values)
        is_or = glossary.listed("alternatives").at([token[0]], 0)[0]
        is_joint = token[0] in ",;:" or glossary.listed("joins").at([token[0]], 0)[0]
        if is_or:
            pieces.append(("or", []))
        elif is_joint and not is_inside:
            pieces.append((token[0], []))
        else:
            pieces[-1][1].append(token)

    def kinds(tokens: list[re.Match[str]]) -> set[str]:
        inside = (m for m in values if tokens[0].start() < m.end and m.start < tokens[-1].end())
        return {m.kind for m in inside}

    pieces = [piece for piece in pieces if piece[1]]
    has_an_or = any(joint == "or" for joint, _ in pieces)
    parts: list[list[re.Match[str]]] = []
    for joint, tokens in pieces:
        if not parts or joint == ":":
            parts = [tokens]
            continue
        is_alike = kinds(parts[-1]) & kinds(tokens) & {*MOMENTS, "id"}
        is_a_label = has_an_or and not values and len(tokens) <= _MOST_WORDS_OF_A_LABEL
        # In "Which car is it, the Golf or the Civic?", the options follow the question.
        before = " ".join(token[0] for token in parts[-1])
        asks = any(glossary.listed(name).occur_in(before) for name in ("which", "open_questions"))
        if joint == "," and has_an_or and asks and len(parts) == 1 and not is_alike:
            parts = [tokens]
        elif joint == "or" or is_alike or (joint == "," and is_a_label):
            parts.append(tokens)
        else:
            parts[-1] += tokens
    return parts
