"""Amounts of money, counts with what they count, and other numbers."""

import re
from collections.abc import Iterator

from tracetwin_evaluators.language.grammar import GrammarMatch, ScannedText, passage
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.scanning import Word

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_ONLY_NUMERALS = bytes(code if chr(code) in "0123456789.," else 32 for code in range(256))
_MOST_DIGITS = 20

# "1 200" and "nineteen ninety nine" may each be one number.
_GROUPED = """(?: (?=<figure>) <digit|pair|triple> (?: (?=<figure>) <triple> ){1,3}
    | (?=<spoken>) <digit|pair> (?=<spoken>) (?: <pair> | <digit> <digit> ) | <number> )"""
_AMOUNTS = [
    f"<sign> (whole:{_GROUPED}) <currency>?",
    f"""(?<!<sign>) (whole:{_GROUPED}) <of>? <currency|sign>
        (?: <comma>? <and>? (cents:<digit|pair>) <cents>
        | (?<!<sign>) <and>? (maybe:<pair>) (?!<word|things>) )?""",
    "(?<!<number>) <currency_code> (?=<figure>) (whole:<number>) (?!<word|things>)",
    "(cents:<digit|pair>) <cents>",
]
_COUNTED = "(counted: <things>{1,2} | <word>{1,2} <things> (?!<word>) | <word>{1,3})"


def amounts(text: ScannedText) -> Iterator[Mention]:
    for form in _AMOUNTS if text.has("<sign|currency|cents>") else ():
        for found in text.find(form):
            whole = _grouped(found.words("whole"), last="number" in found.words()[0].senses)
            cents = int(found.digits("cents") or found.digits("maybe") or 0) / 100
            readings = [round(each + cents, 6) for each in whole or [0]]
            if found.words("maybe"):
                readings += whole
            if not _starts_the_next(text, found):
                yield Mention("amount", found.start, found.end, tuple(readings))


def _starts_the_next(text: ScannedText, found: GrammarMatch) -> bool:
    """Whether a sign after a number belongs to the next, as in "Option 2 $50"."""
    return "sign" in found.words()[-1].senses and text.text[found.end : found.end + 1].isdecimal()


def counts_and_numbers(text: ScannedText) -> Iterator[Mention]:
    for found in text.find(f"(whole:{_GROUPED}) {_COUNTED}?"):
        words, things = found.words("whole"), found.words("counted")
        counted = [word.text for word in things]
        counted += [thing] if (thing := found.value("things", "counted")) else []
        if len(words) > 1:
            yield from (Mention("number", w.start, w.end, _values(w), False) for w in words[:-1])
        # "One" is as often an article or a pronoun.
        is_bare = found.has("article", "whole") and len(words) == 1
        readings, end = tuple(_grouped(words, last=True)), words[-1].end
        if things and "percent" not in found.after:
            sure = not is_bare and things[0].start > end
            yield Mention("count", found.start, things[-1].end, readings, sure, tuple(counted))
        else:
            is_a_count = "for" in found.before and found.has("digit|pair") and len(words) == 1
            yield Mention(
                "count" if is_a_count else "number", found.start, end, readings, not is_bare
            )


def _grouped(words: list[Word], last: bool) -> list[float]:
    """Of several numbers, all as one, and the one that is next to the unit."""
    if len(words) < 2:
        return [value for word in words for value in _values(word)]
    digits = "".join(word.senses["number"] for word in words)
    as_a_price = [float(digits) / 100] if "spoken" in words[0].senses else []
    return [float(digits), *as_a_price, *_values(words[-1 if last else 0])]


def _values(word: Word) -> tuple[float, ...]:
    """A comma or a point before three digits may group them, or start a fraction."""
    written = word.senses["number"]
    *groups, last = re.split("[.,]", written[:_MOST_DIGITS])
    fraction = float(f"{''.join(groups)}.{last}" if groups else last)
    if not groups or len(last) != 3 or groups[0] == "0" or ("," in written and "." in written):
        return (fraction,)
    whole = float("".join([*groups, last]))
    return (whole, fraction) if len(groups) == 1 else (whole,)


def written_numbers(text: str) -> set[float]:
    """The numbers that stand in digits, without their signs. Far cheaper than reading them."""
    # Tool results are long and repeat themselves, so the pattern sees each run of digits once.
    runs = b" ".join(set(text.encode(errors="replace").translate(_ONLY_NUMERALS).split())).decode()
    return {float(number.replace(",", "")) for number in _NUMBER.findall(runs)}


def numbers(text: str, language: str = "") -> set[float]:
    """Every number that a text could mean, whatever it is a number of."""
    read = passage(text, language)
    found = written_numbers(text).union(*(mention.readings for mention in amounts(read)))
    for run in read.find("<number|ordinal> (?: <dash>? <number> ){0,30}"):
        words = [word for word in run.words() if "number" in word.senses]
        found.update(value for word in words for value in _values(word))
        if (digits := run.digits(0)[:_MOST_DIGITS]).isdecimal():
            found.update([float(digits), float(digits) / 100][: len(run.words())])
    return found
