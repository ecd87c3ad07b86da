"""Finds user names, which look like nothing but a word that no dictionary has."""

import re
from collections.abc import Iterator
from functools import cache

from tracetwin.privacy.vocabulary import is_no_word
from tracetwin.privacy.words import gate, source

_HANDLE = r"[a-z](?:[._]?[a-z]){3,30}[._]?\d{0,4}"


def is_a_handle(text: str) -> bool:
    letters = re.findall(r"[a-z]{4,}", text) if re.fullmatch(_HANDLE, text) else ()
    return any(map(is_no_word, letters))


@cache
def _introduced() -> re.Pattern[str]:
    lead = rf"(?<![\w-])(?i:{source('a_user')})"
    return re.compile(
        rf"{lead}(?:[:=]? [\"'`]?|[/=:])({_HANDLE})(?![\w@-]|[.'’]\w)"
        rf"|{lead}(?:/| (?=[A-Z]))([A-Za-z_-]{{0,6}}\d{{5}}[\w-]*)"
        rf"|(?<![\w.@])@({_HANDLE})(?![\w-]|\.\w)"
    )


def handles_in(text: str, is_english: bool) -> Iterator[str]:
    """Those after "user" or "@", and a person's id: "member E88213", `/patients/8841203`."""
    if "@" in text or gate("a_user").opens(text):
        for match in _introduced().finditer(text):
            named, id, tagged = match.groups()
            # The dictionary is English, so other languages' rare words would pass for names.
            is_spoken = named and " " in match[0] and named.isalpha()
            is_joined = tagged and re.search(r"[._\d]", tagged)
            if id or is_joined or (is_a_handle(named or tagged) and (is_english or not is_spoken)):
                yield id or named or tagged
