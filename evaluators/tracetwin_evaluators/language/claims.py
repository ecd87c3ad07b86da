"""Recognises an agent saying that something has been done, or that it has not. English."""

import re
from collections.abc import Iterator

from tracetwin_evaluators.language import phrases
from tracetwin_evaluators.language.phrases import any_of
from tracetwin_evaluators.language.sentences import is_question, sentences
from tracetwin_evaluators.patterns import says, search

_DEEDS = {
    "booked|reserved|scheduled": "book reserve schedule create",
    "cancell?ed": "cancel delete void",
    "refunded": "refund return cancel credit exchange modify update change",
    "filed|submitted|opened|created|placed|logged": "file submit open create place log register",
    "sent|issued|emailed|texted": "send issue email sms notify create",
    "updated|changed|modified|upgraded|downgraded|rescheduled|rebooked|added|removed": (
        "update change modify edit set upgrade downgrade reschedule rebook add remove exchange book"
    ),
    "processed|completed|charged|paid|exchanged|applied|reset|deleted|activated|closed": "",
    "moved|transferred|blocked|frozen|refilled|renewed|waived|ordered": "",
}
"""What an agent can claim to have done, with the words in the names of tools that could do it."""
DOERS = frozenset(" ".join(_DEEDS.values()).split())

_VERB = rf"({'|'.join(_DEEDS)})"
_CLAIM = (
    any_of(r"""
    (i|(i|we)('ve| have))( (now|just|also|successfully|(gone|went) ahead and))*
    (has|have|(it|that)'s)( now| all| both)* been( successfully)?; (is|are) (now|all)
    successfully; your( \w+){1,2} (is|was)
""")
    + rf" {_VERB}\b"
)
_HEDGED = r"n['’]t\b|" + any_of(r"""
    once; if; when; after; until; before; whether; unless; ensure; will; would; could; should
    already; previously; not; no; none; nothing; never; unable; (which|that) (has|have)
    said; mention(ed)?; understand; see; shows?; hear
""")
_DESCRIBES = r"^ " + any_of(r"""
    on; at; with; in; for; as; under; using; more; less; within; over; only; when; once; after
    every; each; (dai|night|week|month|year|annual|automatical)ly
""")
_NEEDS_NO_TOOL = any_of(r"""
    (placed|transferred) (you|your call); you have been transferred; (updated|changed) our
    opened your (file|record|chart|profile); completed (the |your )?(verification|check|search)
    (is|are) (now|all) closed; booked (up|out|solid); we are all booked
    (slots?|times?|tables|rooms|seats) (has|have|is|are)( \w+){1,2} (booked|reserved)
""")
_SOUNDS_DONE = r"^\W*(all )?(done|booked)\W*$|" + any_of(rf"""
    you('re| are) (all )?(set|booked|confirmed); (got|put|have) you (booked|down|in)
    (went|gone) through; (is|are|was|it's|that's) (done|successful|complete|confirmed|{_VERB})
""")
_NO_PROBLEM = re.compile(r"(?i)\b(no|not a) (problem|worries)\b|\bdon['’]t worry\b")
_BY_PRODUCT = any_of("confirmation; receipt; reminder")


def claims(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence that says something has been done, with the verb, or "" for any write."""
    for sentence, claim, rest in _asserted(_CLAIM, text):
        # "Your flight is booked in economy" describes a record.
        if not (claim.lower().startswith("your") and says(_DESCRIBES, rest)):
            verb = claim.rpartition(" ")[2].lower()
            # A booking sends its own confirmation.
            yield sentence, "" if "send" in doers(verb) and says(_BY_PRODUCT, sentence) else verb


def sounds_done(text: str) -> str | None:
    """A sentence such as "You're all set", which is a claim only where a write was due."""
    return next((sentence for sentence, _, _ in _asserted(_SOUNDS_DONE, text)), None)


def doers(verb: str) -> set[str]:
    """The words in the name of a tool that could have done this."""
    return set(next((w for verbs, w in _DEEDS.items() if re.fullmatch(verbs, verb)), "").split())


def admits_trouble(text: str) -> bool:
    """Says that something went wrong, or at least asks afresh and claims nothing."""
    if phrases.names_trouble(text):
        return True
    only_asks = all(map(phrases.asks_for_something, sentences(text) or [""]))
    return (only_asks or phrases.asks_to_proceed(text)) and not any(claims(text))


def _asserted(pattern: str, text: str) -> Iterator[tuple[str, str, str]]:
    """Each sentence that plainly says this, with the match and what follows it."""
    for sentence in sentences(text) if says(f"{pattern}|done|booked", text) else ():
        if (found := search(pattern, sentence, ignore_case=True)) is None:
            continue
        # Only what leads up to it can hedge it: "It is booked, and you will get an email".
        lead, _, rest = sentence.partition(found)
        hedged = says(_HEDGED, _NO_PROBLEM.sub("", lead + found)) or is_question(sentence)
        if not (hedged or rest.startswith(" by ") or says(_NEEDS_NO_TOOL, sentence)):
            yield sentence, found, rest
