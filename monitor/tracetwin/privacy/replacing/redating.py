"""Puts another date in a date's place, in the same spelling and language."""

from collections.abc import Iterator

from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.digits import Run, renumber
from tracetwin_evaluators.language.edits import TextEdit
from tracetwin_evaluators.language.lexicon import FIRST_LANGUAGE, listed, meanings
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.scanning import Word, scan
from tracetwin_evaluators.language.words import cased_like, folded


def spellings(date: Day) -> Iterator[str]:
    """The digits of a date, in each order and padding."""
    year, month, day = date[:3]
    for m in (f"{month:02}", str(month)):
        for d in (f"{day:02}", str(day)):
            yield f"{year}{m}{d}"
            for y in (str(year), str(year)[2:]):
                yield from (f"{m}{d}{y}", f"{d}{m}{y}")


def redate(text: str, mention: Mention, new: Day) -> Iterator[TextEdit]:
    """For a date that names its month."""
    words = scan(text, "")
    for (start, end), number in zip(mention.parts, (new.month, new.day), strict=True):
        old = text[start:end]
        if old[0].isdigit():
            yield start, end, _in_figures(old, number)
        else:
            said = [word for word in words if start <= word.start < end]
            name = _in_words(said[-1], number) or str(number)
            yield start, end, cased_like(old, name.capitalize())


def redictate(window: Run, digits: str) -> Iterator[TextEdit]:
    """For a date in numbers. A day that was one number stays one, or it would be read as two."""
    at = 0
    for piece in window:
        new = digits[at : at + len(piece.digits)]
        at += len(new)
        if piece.spoken and len(new) == 2 and new != piece.digits and new[0] != "0":
            yield piece.start, piece.end, listed("numbers", piece.language).get(new, [new])[0]
        else:
            yield from renumber([piece], new)


def _in_figures(model: str, number: int) -> str:
    ending = model.lstrip("0123456789")
    if ending.lower() in listed("ordinal_endings", FIRST_LANGUAGE)[""]:
        return f"{number}{listed('ordinals', FIRST_LANGUAGE)[str(number)][0][-2:]}"
    # Only the first of a month has an ending such as "1er" or "1º".
    keeps_ending = ending.startswith("-") or model.removesuffix(ending) != "1"
    return str(number).zfill(len(model) if model.isdigit() else 0) + ending * keeps_ending


def _in_words(model: Word, number: int) -> str | None:
    language = model.senses.get("language", FIRST_LANGUAGE)
    word_class = next((c for c in ("months", "ordinals") if c in model.senses), "numbers")
    if language == FIRST_LANGUAGE and word_class == "numbers":
        word_class = "ordinals"
    names = listed(word_class, language)
    if word_class == "ordinals" and "10" not in names:  # Such a language counts its days.
        names = listed("numbers", language)
    old = [*map(folded, names.get(meanings(word_class, language).get(model.text, ""), ()))]
    form = old.index(model.text) if model.text in old else 0
    if forms := names.get(str(number)):
        return forms[min(form, len(forms) - 1)]
    return None
