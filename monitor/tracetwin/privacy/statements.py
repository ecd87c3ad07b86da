"""Finds the secrets that a text itself announces: "my PIN is 4821", "4821 is the code"."""

import re
from collections.abc import Iterator
from functools import cache

from tracetwin.privacy.cards import MISTYPED_LENGTHS, SOME_DIGITS
from tracetwin.privacy.known import Secret
from tracetwin.privacy.stretches import (
    ReplyWord,
    clauses,
    codes,
    digits_among,
    other_meanings,
    text_of,
    unframed,
    words_of,
)
from tracetwin.privacy.words import Gate, flat, is_common, pattern, says, sign, without
from tracetwin_evaluators.language.acts import Act, default_reader
from tracetwin_evaluators.language.sentences import sentences
from tracetwin_evaluators.secret_tokens import TOKEN

CUES = ("password", "code", "any_code", "card", "any_card")

_REACH = 240
_REACH_OF_A_CARD = 90
_MOST_WORDS_BETWEEN = 8
_LENGTHS = {"code": range(3, 35), "any_code": range(4, 9), "card": range(6, 20)}
_SHORTEST_PASSWORD = 8
_NO_YEAR = re.compile(r"(?!(?:19|20)\d\d$)\d{4,}")
_AN_ACCOUNT = re.compile(r"(?: number| no\.?)?(?: is|:)? #?(\d[\d -]{4,18}\d)\b")
_QUOTED = re.compile(r"[\"“„«‘'`]([^\"“”«»`\n]{1,200}?)[\"”“»’'`](?!\w)")


def signs() -> list[str]:
    """Any JSON that announces a secret matches one of these."""
    before_digits = rf"[^\d\n]{{0,50}}{SOME_DIGITS}"
    code = sign("any_code", "card", then=before_digits)
    return [sign("password", "code"), code, rf"{SOME_DIGITS}[^\d\"]{{0,20}}{sign('any_code')}"]


@cache
def _six_digits() -> Gate:
    return Gate(f"(?:^|[ :#])(?:{SOME_DIGITS}){{2}}")


def stated_secrets(text: str) -> Iterator[Secret]:
    plain, taken = TOKEN.sub(lambda token: "#" * len(token[0]), flat(text)), 0
    for cue in pattern("account").finditer(plain) if says(text, "bank") else ():
        if number := _AN_ACCOUNT.match(plain, cue.end()):
            yield Secret(number[1], "answer")
    for cue in pattern(*CUES).finditer(plain) if says(text, *CUES) else ():
        kind = next(n for n in CUES if says(cue[0], n) and pattern(n).fullmatch(cue[0]))
        before = plain[max(cue.start() - 24, taken) : cue.start()]
        taken = cue.end()
        is_in_a_name = "_" in (plain[cue.start() - 1 : cue.start()], plain[taken : taken + 1])
        # A hash or an id may hold a cue by chance, as "8e72fa65" does.
        is_in_a_name |= plain[cue.start() - 1 : cue.start()].isdigit() and cue[0].isascii()
        label = " ".join(before.split()[-1:])
        if is_in_a_name or (kind not in CUES[:2] and pattern("other_number").search(label)):
            continue
        rest = text[taken : taken + _REACH]
        if kind.endswith("card") and not _six_digits().opens(rest[:_REACH_OF_A_CARD]):
            continue
        if kind == "any_code" and (
            rest.startswith(('"', "\\")) or _gives(text, cue.start()) is False
        ):
            continue
        found = list(_after(rest, kind))
        if kind == "password":
            found += _phrase_after(rest, _gives(text, cue.start()), bool(found))
        yield from found or _before(text[max(cue.start() - _REACH, 0) : cue.start()], kind)


def _after(rest: str, kind: str) -> Iterator[Secret]:
    """A code that follows at once, or after "is" and the like. And one that corrects it."""
    words, at = words_of(rest), 0
    for code in codes(rest, words):
        if not (secret := _as_secret(rest, code, kind)):
            continue
        between = [word for word in words if at <= word.start < code[0].start]
        gap = flat(rest[at : code[0].start])
        own = [word for word in between if word.kind != "frame"]
        if len(own) > _MOST_WORDS_BETWEEN or any(word.kind == "hidden" for word in own):
            return
        # In "the PIN for my account is", the account is not what is given.
        is_led_in = _leads_in(gap) and not re.search(r"[.!?;\n] *\w+ \w", without(gap, "frame"))
        label = pattern("other_number", "phone", "birth", "amount").search(gap)
        is_led_in |= not label and _is_in_reach(gap, code, kind)
        if own and (at or not is_led_in or (label and not _is_its_owner(gap, label, kind))):
            return
        if any(a <= code[0].start and code[-1].end <= b for a, b in other_meanings(rest)):
            return
        yield secret
        at = code[-1].end


def _is_in_reach(gap: str, code: list[ReplyWord], kind: str) -> bool:
    """With no "is" before it, a value must be in the same clause and look like what was named."""
    if re.search(r"[,.!?;(\n]", gap) or pattern("card_end").search(gap):
        return False
    if kind == "password":
        return code[0].kind == "odd" and code[0].end - code[0].start >= _SHORTEST_PASSWORD
    is_a_number = all(word.kind == "number" for word in code)
    return kind == "code" and is_a_number and bool(_NO_YEAR.fullmatch(digits_among(code)))


def _is_its_owner(gap: str, label: re.Match[str], kind: str) -> bool:
    is_numbered = re.search(r"\b(?:n[ou]m|id\b)|ном", gap[label.start() :])
    return kind in CUES[:2] and not is_numbered and "," not in gap and " and " not in gap


def _leads_in(gap: str) -> bool:
    """Whether it ends with "is" or a colon, apart from hesitations."""
    ends = [match.end() for match in pattern("is").finditer(gap)]
    last = max([*ends, gap.rfind(":") + 1, gap.rfind("=") + 1, gap.rfind("—") + 1])
    return last > 0 and not any(map(str.isalnum, without(gap[last:], "frame")))


def _before(lead: str, kind: str) -> Iterator[Secret]:
    words = words_of(lead) if kind in CUES[:3] else []
    for code in list(codes(lead, words))[-1:]:
        gap = flat(lead[code[-1].end :])
        if _leads_in(gap) and not re.search(r"[\w.!?]", without(gap, "frame", "is")):
            yield from filter(None, [_as_secret(lead, code, kind)])


def _as_secret(text: str, code: list[ReplyWord], kind: str) -> Secret | None:
    value, digits = text_of(text, code), digits_among(code)
    is_a_number = all(word.kind == "number" for word in code)
    if kind.endswith("card"):
        if is_a_number and len(digits) in MISTYPED_LENGTHS:
            return Secret(value, "card")
        is_a_piece = is_a_number and kind == "card" and len(digits) in _LENGTHS["card"]
        return Secret(value, "card piece") if is_a_piece else None
    size = len(digits) if is_a_number else sum(map(str.isalnum, value))
    fits = size in _LENGTHS[kind] if kind in _LENGTHS else size > 3
    return Secret(value, "answer") if fits and (digits or kind == "password") else None


def _phrase_after(rest: str, is_given: bool | None, has_a_code: bool) -> Iterator[Secret]:
    """A password in ordinary words, which only the sentence as a whole tells from "is wrong"."""
    words, plain = words_of(rest), flat(rest)
    first = next(clauses(rest, words, whole_sentences=True), [])
    if rest.startswith(" ") and (quoted := _QUOTED.match(rest, 1)) and not is_common(quoted[1]):
        yield Secret(quoted[1])
        return
    leads = (w for w in first[:_MOST_WORDS_BETWEEN] if w.kind != "frame")
    start = next((word.start for word in leads if _leads_in(plain[: word.start])), None)
    if start is None or any(word.kind == "hidden" and word.start <= start for word in first):
        return
    if quoted := next((q for q in _QUOTED.finditer(rest) if q.start() < start < q.end()), None):
        yield Secret(quoted[1])
        return
    said = [word for word in first if word.start >= start]
    word = text_of(rest, said[:1])
    stands_out = (word.istitle() or len(said) == 1) and not is_common(word)
    if (is_given is False and not stands_out) or (has_a_code and said[0].kind == "odd"):
        return
    phrase: list[ReplyWord] = []
    for clause in clauses(rest, said):
        # Commas may part the words of a passphrase, or start the next thought.
        if phrase and (len(clause) > 2 or any(word.kind == "frame" for word in clause)):
            break
        phrase += clause
    for part in list(unframed(phrase))[:1]:
        own = re.findall(r"\w+", without(flat(text_of(rest, part)), "state", "frame"))
        is_a_state = pattern("state").match(plain, start)
        rare = sum(not is_common(word) for word in own)
        if rare > bool(is_a_state) or (own and is_given and not is_a_state):
            yield Secret(text_of(rest, part), "answer")


def _gives(text: str, at: int) -> bool | None:
    """Whether the sentence at a place gives a secret. Unsure, in an unknown language too."""
    lead = sentences(text[max(at - _REACH, 0) : at] + "x")[-1][:-1]
    sentence = lead + sentences(text[at : at + _REACH])[0]
    return default_reader().read(sentence, "user").does(Act.GIVES_SECRET)
