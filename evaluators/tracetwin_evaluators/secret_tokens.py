"""The token that redaction leaves in place of a secret, and what a check can still tell from it."""

import re
from string import ascii_lowercase

TOKEN = re.compile(r"\[secret:[a-z]{8}\]")

_OF_DIGITS = re.compile(r"\[secret:nn([a-z])[a-z]{5}\]")
_DIGITS_OF_AN_SSN = 9


def make_token(digest: bytes, digits: int = 0) -> str:
    """One for a number tells how many digits that has, and nothing else."""
    letters = "".join(ascii_lowercase[byte % 26] for byte in digest[:8])
    if 0 < digits < len(ascii_lowercase):
        letters = f"nn{ascii_lowercase[digits]}{letters[3:]}"
    elif letters.startswith("nn"):
        letters = f"m{letters[1:]}"
    return f"[secret:{letters}]"


def is_token(value: object) -> bool:
    return isinstance(value, str) and TOKEN.fullmatch(value) is not None


def hides_words(value: object) -> bool:
    """Unlike a number, such a secret can be said in ways that give another token."""
    return is_token(value) and not _OF_DIGITS.fullmatch(str(value))


def without_chance(text: str, stand_in: str = "0") -> str:
    """A token's letters come from a random key, and must not sway what reads the text."""
    return TOKEN.sub(stand_in, text) if "[secret:" in text else text


def with_made_up_digits(text: str) -> str:
    """With a number like it for each redacted one, so that a pattern for such numbers matches."""
    return _OF_DIGITS.sub(_made_up, text) if "[secret:" in text else text


def _made_up(token: re.Match[str]) -> str:
    digits = ascii_lowercase.index(token[1])
    return "555-55-5555" if digits == _DIGITS_OF_AN_SSN else "5" * digits
