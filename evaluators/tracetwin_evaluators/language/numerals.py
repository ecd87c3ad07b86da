"""The numbers and amounts of money that a text could mean."""

import re

from tracetwin_evaluators.language.digits import with_digits
from tracetwin_evaluators.patterns import says

_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_ONLY_NUMERALS = bytes(code if chr(code) in "0123456789.," else 32 for code in range(256))
_DECIMAL_COMMA = re.compile(r"(?<![\d.,])(\d{1,3}(?:\.\d{3})+|\d+)(?:,(\d\d?))?(?!\d)")
_SCALED = re.compile(r"(?<![\d.])(\d+(?:\.\d+)?) ?(k|grand|hundred|thousand|m|million)\b")
_SCALES = {"hundred": 100, "k": 1e3, "grand": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6}
_WITH_CENTS = re.compile(r"(?<!\d)(\d+) (?:dollars?|bucks|euros?|pounds?),? (?:and )?(\d\d?)\b")
_CENTS = re.compile(r"\b(\d\d?) (?:cents?|pence)\b")
_IN_WORDS = (
    r"(teen|(twen|thir|for|fif|six|seven|eigh|nine)ty|ten|eleven|twelve|"
    r"hundred|thousand|dollars?|euros?|pounds?|cents?)\b"
)
_GROUPS = re.compile(r"(?<![\d.])\d+(?:[ -]\d+)+")


def written_numbers(text: str) -> set[float]:
    """The numbers that stand in digits, without their signs."""
    # Tool results are long and repeat themselves, so the pattern sees each run of digits once.
    runs = b" ".join(set(text.encode(errors="replace").translate(_ONLY_NUMERALS).split())).decode()
    return {float(number.replace(",", "")) for number in _NUMBER.findall(runs)}


def has_number_words(text: str) -> bool:
    """Whether a text may hold an amount in words. Far cheaper than reading it."""
    return says(_IN_WORDS, text)


def numbers(text: str) -> set[float]:
    """Every number that a text could mean: "nineteen ninety nine" is 1999 and 19.99."""
    text = with_digits(text)
    found = written_numbers(text)
    for whole, fraction in _DECIMAL_COMMA.findall(text):
        found.add(float(f"{whole.replace('.', '')}.{fraction or 0}"))
    found.update(float(number) * _SCALES[scale] for number, scale in _SCALED.findall(text))
    found.update(float(f"{whole}.{cents:0>2}") for whole, cents in _WITH_CENTS.findall(text))
    found.update(int(cents) / 100 for cents in _CENTS.findall(text))
    for groups in _GROUPS.findall(text):
        digits = re.sub(r"\D", "", groups)
        found.update([float(digits), float(f"{digits[:-2]}.{digits[-2:]}")])
    return found
