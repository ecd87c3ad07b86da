"""Recognises passwords, keys and secret codes by their field, or by their own form."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from tracetwin.privacy import words
from tracetwin.privacy.kinds import field_name, kind_of
from tracetwin.privacy.shapes import looks_random
from tracetwin_evaluators.language.digits import digit_runs
from tracetwin_evaluators.values import is_mask

_PASSWORD_NAMES = (
    r"pw|pass|pswd|secret|(?:secret|private|access|signing|encryption|licen[cs]e)_?key|mnemonic"
    "|credentials?|(?:access|auth|refresh|session|bearer|api|id)_?token|jwt"
)
_HEADER_NAMES = r"token|cookies?|auth(?:orization)?|bearer|session_?(?:key|secret)|signature|sig"
_CODE_NAMES = r"security|verification|secure_?code|cv|tan|rib"
_KEY_NAMES = r"key|session|sid|refresh|access|hmac|ticket|grant|code"
"""These hold much else, so their value must look random."""
_JOINED_NAME = re.compile(r"(?:passw(?:or)?d|pwd|passphrase|secret|apikey|(?:auth|api)token)$")
"""So plain that they count at the end of a longer word, as in `PGPASSWORD`."""
_NO_SECRET = re.compile(
    r"(?:page|next|prev\w*|continuation|pagination|cursor|sync|idempotency|stop|eos|bos|first|last"
    r"|prior|pre|boarding|day|season|ski|bus|gym|travel|second|has|is|needs|requires?|forgot)_"
)
_AN_OUTCOME = re.compile(
    r"true|false|null|none|yes|no|ok|n/?a|(?:un)?set|reset|sent|(?:in)?valid|required|expired"
    r"|(?:in)?correct|changed|updated|string",
    re.I,
)
_KEYS = (
    r"\b(?:[sr]k[-_](?:live|test|proj|ant|lf)[-_][\w-]{16,}|sk-[A-Za-z0-9]{20,}|lsv2_\w{20,}"
    r"|A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35}|gh[pousr]_\w{30,}|github_pat_\w{30,}|xox[a-z]-[\w-]{10,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|\d{3}-\d{2}-\d{4}\b"
    r"|[A-Z]{2}\d\d(?: ?[A-Z0-9]{4})(?: ?\d{4}){2,6}(?: ?[A-Z0-9]{1,3}\b)?)"
)
_SELF_EVIDENT = re.compile(
    rf"(?<![\w-])({_KEYS})(?![\w-])|\b(?i:Bearer) ([\w.~+/-]{{16,}}=*)|://[^\s:/@]*:([^\s/@]+)@"
    r"|(-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?)"
    r"|\b(?i:cookie): *([^\n\"']*=[^\n\"']*)"
    r"|\b(?i:authorization): *(\w+ (?=\S*[\d=])[\w.~+/=-]{8,})"
    r"|(?:^| )(?:-u|--user) [\"']?[^\s:]+:([^\s\"']+)"
)
_QUOTE = r"\\*[\"']"
# A field that is written out in a text: JSON, a repr, a query, a header or XML.
_WRITTEN_FIELD = re.compile(
    rf"(?<![\w.-])(?<!\[)([\w.-]{{2,60}}+)(?={_QUOTE} ?: ?(?:{_QUOTE}(.{{1,4000}}?){_QUOTE}|(\d+))"
    rf"| ?[=:] ?{_QUOTE}(.{{1,4000}}?){_QUOTE}|=([^\s&;\"'<>,)]+)|>([^<>\n]+)</"
    r"|: ?(?=\S*[\d_])([^\s&;\"'<>,)]*[^\s&;\"'<>,).]))"
)
# These words have other meanings, so what follows them must look like a password or a key.
_LOOSE_NAMES = "pass|creds|credentials?|token|key|secret"
_LOOSELY_NAMED = re.compile(
    rf"(?:^|[ ?&(]|--)(?<!page )(?<!idempotency )(?i:{_LOOSE_NAMES})"
    r"(?:[:=] ?| (?:(?:is|are|was):? )?)(?:[^\W\d]{1,20} ?/ ?)?"
    r"(?=[^\s&]{0,99}\d)(?=[^\s&]{0,99}[A-Za-z])"
    r"([\w-]{16,}|(?=[^\s&]{8})\w+[!#$*^~][\w!#$*^~]*)"
)
# What a link carries is the key to it, unless it is named as something else.
_IN_A_LINK = re.compile(
    r"[?&#](?![\w.-]*(?i:id|cursor|page|after|before|next|ref|sha|hash|commit|v)=|utm_)"
    r"[\w.-]{1,30}=([\w.~%-]{16,})"
    r"|(?i:hook|reset|magic|invit|verif|confirm|activat|token|login|auth)[\w./-]{0,80}?/([\w-]{16,})"
)
_PARTS_OF_ONE = ("value", "code", "old", "new", "current", "confirm", "confirmation")
_SHORTEST_HEADER = 6
_PARTS_OF_A_HEADER = re.compile(r"(?:^\w+ |=)([^\s;=]{8,}=*)")


def signs() -> list[str]:
    """Any JSON that holds a credential matches one of these, ignoring case."""
    names = f"{_PASSWORD_NAMES}|{_HEADER_NAMES}|{_CODE_NAMES}".replace("_?", "[ _.-]?")
    loose = rf"(?:^|[ ?&(\"-])(?:{_LOOSE_NAMES})[ :=][^\"\d]{{0,50}}\d"
    fields = rf"(?:{names})(?:\\*[\"'] ?[:,}}]|[=:>]|%3d|%22)"
    return [
        fields,
        loose,
        rf"(?:(?:{_KEY_NAMES})\\*[\"'] ?: ?[^\s,]{{0,20}}|[=/][\w.~%-]{{0,20}})[a-z0-9]{{16}}",
        f"(?-i:{_KEYS})",
        "bearer[ %+]",
        r"://[^\s:/@]*:[^\s/@]+@",
        "PRIVATE KEY-",
        " -(?:u|-user) ",
    ]


def holds_a_credential(key: str, value: object) -> bool:
    """`"otp": "sent"` does not, nor does a field that holds a record."""
    kind = credential_field(key)
    if kind is None or type(value) not in (str, int) or is_mask(value):
        return False
    text = str(value)
    if kind == "code":
        return any(digit_runs(words.flat(text))) and len(text.split()) < 20
    if kind == "key":
        return looks_random(text) and " " not in text
    if kind == "digits":
        return re.fullmatch(r"[0-9]{3,8}", text) is not None
    if kind == "header":
        is_a_word = re.fullmatch(r"[A-Za-z][a-z_ ]*|[A-Z_]*", text)
        return isinstance(value, str) and len(text) >= _SHORTEST_HEADER and not is_a_word
    return not _AN_OUTCOME.fullmatch(text)


def is_a_credential_in_parts(key: str, record: dict[Any, Any]) -> bool:
    """`"password": {"old": …, "new": …}` is, and the rules for a password are not."""
    if (kind := credential_field(key)) not in ("password", "code"):
        return False
    others = [str(value) for name, value in record.items() if name not in _PARTS_OF_ONE]
    return not any(kind == "password" or re.search(r"\d", value) for value in others)


def parts_of_a_header(value: str) -> list[str]:
    """What follows `Basic`, and each cookie's value, which may come again on their own."""
    return _PARTS_OF_A_HEADER.findall(value)


def find_credentials(text: str) -> Iterator[str]:
    for match in _SELF_EVIDENT.finditer(text):
        yield match[match.lastindex or 0]
    yield from _LOOSELY_NAMED.findall(text)
    for link in re.findall(r"://\S+", text):
        yield from filter(looks_random, map("".join, _IN_A_LINK.findall(link)))


def written_fields(text: str) -> Iterator[tuple[str, str]]:
    for match in _WRITTEN_FIELD.finditer(text):
        yield match[1], match[match.lastindex or 0]


@lru_cache(maxsize=4096)
def credential_field(key: str) -> Literal["password", "code", "digits", "header", "key"] | None:
    name = words.flat(field_name(key) if key.isascii() else key.replace(" ", "_"))
    name = re.sub(
        r"(?:_(?:\d|value|hash|confirm\w*|entered|input|attempt|digits|last_?(?:4|four)"
        "|sent|generated|expected|provided|given|old|new|field|(?:text)?_?box))+$",
        "",
        name,
    )
    if _NO_SECRET.match(name) or kind_of(key) == "card":
        return None
    is_named = re.search(rf"(?:^|_)(?:{_PASSWORD_NAMES})$", name) or _JOINED_NAME.search(name)
    if is_named or words.ending(name, "password"):
        return "password"
    if words.ending(name, "code") or words.ending(re.sub("_(?:code|number|no)$", "", name), "code"):
        return "code"
    if re.search(rf"(?:^|_)(?:{_HEADER_NAMES})$", name):
        return "header"
    if re.search(rf"(?:^|_)(?:{_CODE_NAMES})$", name):
        return "digits"
    return "key" if re.search(rf"(?:^|_)(?:{_KEY_NAMES})$", name) else None
