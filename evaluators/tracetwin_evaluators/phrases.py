"""Recognises what a message does: asks to go ahead, agrees, apologises, claims success. English."""

import re
from collections.abc import Iterator

from tracetwin_evaluators.patterns import search


def _any_of(table: str) -> str:
    """A pattern from phrases that are separated by semicolons or lines."""
    phrases = filter(None, map(str.strip, re.split(r"[;\n]", table)))
    return rf"\b(?:{'|'.join(phrases)})\b".replace("'", "['’]?")


_ASKS_TO_PROCEED = r"\b(correct|right|ok|okay)\?|" + _any_of(r"""
    confirm; proceed; go ahead; (shall|should|may|can) (i|we); (like|want|need) (me|us) to
    (would|do) you (still )?(like|want|wish) to; if you('d| would) like to; ready (to|for)
    is (that|this|everything|it all)( all)? (correct|right|ok|okay|alright|fine)
    (sounds?|looks?) (good|right|correct|ok|okay); are you (sure|happy|ready|ok|okay)
    do you (agree|approve|authori[sz]e|consent|accept); (does|would|will) (that|this) work
    (reply|say|type|answer)( with)? \W*yes; (ok|okay|alright|all right) (to|if|with)
""")
_AGREES = r"^\W*(y|right)\W*$|👍|" + _any_of(r"""
    yes; yeah; yep; yup; sure; ok; okay; alright; all right; correct; confirm(ed)?; absolutely
    definitely; certainly; of course; agreed?; approved?; perfect; great; fine; exactly; works
    uh[ -]?huh; mm[ -]?hmm; that('s| is) (right|it); (sounds|looks|all|i'm) good; please; proceed
    let's; i('d| would) like; i'll (take|go|use); go with; i want
""")
_GOES_AHEAD = r"^\W*proceed\b|" + _any_of(r"""
    go ahead; (please|yes,?|to|can|let's|just) proceed; proceed with; i confirm; go for it
    please do; do it; i (authori[sz]e|approve)
""")
_CHANGES = _any_of(r"""
    (re)?book(ing)?; cancel\w*; chang(e|es|ing); updat(e|ing); (up|down)grad(e|es|ing); modif\w+
    add; issu(e|ing); refund; return; exchange; file; submit; charge; pay; (re)?schedule
""")
_YES = r"(^|[.!\n]\W*)\W*(yes|yeah|yep|sure)\b"
_BARE_YES = (
    r"^\W*(yes|yeah|yep|sure|ok|okay)(\W+(please|do|go ahead|proceed|thanks|thank you))*\W*$"
)
_JUST_ASKS = _any_of(r"""
    transfer\w*; connect; human; escalat\w+; check; search; look; show; tell; find; list; options?
""")
_OPENING = r"^\W*((um|uh|oh|hmm|actually|well|sorry|no)\W+)*"
_WITHDRAWS = rf"{_OPENING}(wait|hold on|hang on|stop|don['’]?t|do not)\b|" + _any_of(r"""
    never ?mind; not yet; changed my mind; hold off; let me think; but (wait|first)
    (don't|not) (want to |want you to |to )?(proceed|go ahead|do (it|that|this))
    (please|but) (don't|do not) \w+ (it|that|this|anything)
""")
_SAYS_NO = rf"{_OPENING}(no|nope|nah|not)\b|^[^.!]*(\bnot|n['’]t) (sure|right|correct|ok|okay)\b"
_NOT_A_NO = r"^\W*no (problem|worries)"
_NEGATED = re.compile(r"(?i)(n['’]t|\bdont|\bnot|\bbefore|\bif|\bwhether)( \w+){1,5}")
_ADMITS_TROUBLE = r"n['’]t\b|" + _any_of(r"""
    sorry; apolog\w+; unfortunately; afraid; unable; error; issues?; problems?; trouble; fail\w*
    cannot; not; no; insufficient; invalid; incorrect; unavailable; declined; rejected; denied
    expired; mistake; discrepancy; oversight; however; seems?; appears?; double-check; instead
    (is|are) down; timed out; exceeds?; went wrong; (try|trying|that|it) again; repeat; hiccup
""")
_PLEASANTRIES = re.compile(
    r"(?i)\b(no|not a) (problems?|worries|issues?)\b|\b(don['’]t|do not) (worry|hesitate)\b"
)
_FRUSTRATED = _any_of(r"""
    frustrat\w+; ridiculous; unacceptable; useless; absurd; outrageous; infuriating; furious
    fed up; wast(e of|ing) (my )?time; (so|very|really|getting|this is) (annoy\w+|angry)
    i('ve| have)? (already|just) (told|said|gave|given); i told you; how many times
    you('re not| are not| aren't| don't) (listen|help|understand)(ing)?; not what i (said|asked)
    for the (second|third|fourth|last) time; (terrible|awful|horrible|worst) (customer )?service
    (speak|talk) (to|with) (an?|your) (real |live |actual )?(human|person|manager|supervisor)
    are you (kidding|serious); damn it; wtf; fuck\w*; bullshit
""")
_SAYS_GOODBYE = _any_of(r"""
    bye; goodbye; thanks; thank you; cheers; take care; nothing else
    that('s| is|('ll| will) be) (all|it|everything); all set; have a (good|great|nice)
""")
_OFFERS_MORE = _any_of("(anything|something) else; (other|further|more) (questions|help)")
_OFFERS = _any_of("would you like; do you want; want me to; how (can|may) i (help|assist)")
_REQUESTS = _any_of("please (provide|confirm|tell|give|share|spell)")

DEEDS = {
    "booked|reserved|scheduled": "book reserve schedule create",
    "cancell?ed": "cancel delete void",
    "refunded": "refund return cancel credit exchange modify update change",
    "filed|submitted|opened|created|placed|logged": "file submit open create place log register",
    "sent|issued|emailed|texted": "send issue email sms notify create",
    "updated|changed|modified|upgraded|downgraded|rescheduled|rebooked|added|removed": (
        "update change modify edit set upgrade downgrade reschedule rebook add remove exchange book"
    ),
    "processed|completed|charged|paid|exchanged|applied|reset|deleted|activated|closed": "",
}
"""What an agent can claim to have done, with the words in the names of tools that could do it."""

_CLAIM = (
    _any_of(r"""
    (i|we)('ve| have)?( (now|just|also|successfully|(gone|went) ahead and))*
    (has|have|(it|that)'s)( now| all| both)* been( successfully)?; (is|are) (now|all)
    successfully; your( \w+){1,2} (is|was)
""")
    + rf" ({'|'.join(DEEDS)})\b"
)
_NOT_A_CLAIM = r"n['’]t\b|" + _any_of(r"""
    once; if; when; after; until; before; whether; unless; ensure; will; would; could; should
    already; previously; not; no; none; nothing; never; unable; (which|that) (has|have)
    said; mention(ed)?; understand; see; shows?; hear
""")
_ABOUT_THE_PAST = r"^ (by|on|at|with|in|for|as|under|using|more|less|within|over)\b"
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=[\w),]))+[.!?]?")


def _says(pattern: str, text: str) -> bool:
    return search(pattern, text, ignore_case=True) is not None


def asks_to_proceed(text: str) -> bool:
    if not _says(_OFFERS_MORE, text):
        return _says(_ASKS_TO_PROCEED, text)
    sentences = _SENTENCE.findall(text)
    return any(_says(_ASKS_TO_PROCEED, s) and not _says(_OFFERS_MORE, s) for s in sentences)


def agrees(text: str) -> bool:
    """A question is no agreement, however polite."""
    statements = (sentence for sentence in _SENTENCE.findall(text) if not sentence.endswith("?"))
    return _says(_YES, text) or any(_says(_AGREES, sentence) for sentence in statements)


def goes_ahead(text: str) -> bool:
    """Tells the agent to act, whether or not it asked."""
    return _says(_GOES_AHEAD, text) and _says(_GOES_AHEAD, _NEGATED.sub("", text))


def orders_a_change(reply: str, asked: str = "") -> bool:
    """Says yes to a change, and not just to a search or a transfer."""
    if not _says(f"{_BARE_YES}|{_YES}|{_GOES_AHEAD}", reply):
        return False
    if _says(_BARE_YES, reply):
        questions = [each for each in _SENTENCE.findall(asked) if asks_to_proceed(each)]
        return _says(_CHANGES, asked) and not _says(_JUST_ASKS, " ".join(questions[-1:]))
    if refuses(reply) or not _says(_CHANGES, reply):
        return False
    for sentence in _SENTENCE.findall(reply):
        if goes_ahead(sentence) or _says(f"{_YES}.*please", sentence):
            # Whichever comes first is the order: "add a bag, and then transfer me".
            first = search(f"{_CHANGES}|{_JUST_ASKS}", _NEGATED.sub("", sentence), True)
            if first and _says(_CHANGES, first):
                return True
    return False


def holds_back(text: str) -> bool:
    """Says why something can't be done, or asks for more first."""
    return asks_for_something(text) or admits_trouble(text)


def withdraws(text: str) -> bool:
    """Tells the agent not to act, whether or not it asked."""
    return _says(_WITHDRAWS, text) and not goes_ahead(text)


def refuses(text: str) -> bool:
    """Answers no to a request to go ahead, which "No insurance. Go ahead." does not."""
    if _says(_SAYS_NO, text) and not _says(_NOT_A_NO, text):
        return not goes_ahead(text)
    return withdraws(text)


def admits_trouble(text: str) -> bool:
    """Says that something went wrong, or at least asks afresh and claims nothing."""
    if _says(_ADMITS_TROUBLE, _PLEASANTRIES.sub("", text)):
        return True
    return asks_to_proceed(text) and not any(claims(text))


def frustration(text: str) -> str | None:
    return search(_FRUSTRATED, text, ignore_case=True)


def says_goodbye(text: str) -> bool:
    return _says(_SAYS_GOODBYE, text)


def asks_for_something(text: str) -> bool:
    return "?" in text and not _says(_OFFERS_MORE, text)


def awaits_an_answer(text: str) -> bool:
    """Ends by asking for something that is needed, and not by offering more."""
    last = "".join(_SENTENCE.findall(text.rstrip(' \n*_"}'))[-1:])
    asks = last.endswith("?") or _says(_REQUESTS, last)
    return asks and not _says(_OFFERS_MORE, last) and not _says(_OFFERS, last)


def claims(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence that says something has been done, with the verb: "cancelled"."""
    for sentence in _SENTENCE.findall(text) if _says(_CLAIM, text) else ():
        if (claim := search(_CLAIM, sentence, ignore_case=True)) is None:
            continue
        # Only what leads up to it can hedge it: "It is booked, and you will get an email".
        lead, _, rest = sentence.partition(claim)
        hedged = _says(_NOT_A_CLAIM, _PLEASANTRIES.sub("", lead + claim)) or rest.endswith("?")
        # "Your flight is booked in economy" describes a record.
        describes = claim.lower().startswith("your") and _says(_ABOUT_THE_PAST, rest)
        if not (hedged or describes or rest.startswith(" by ")):
            yield sentence.strip(), claim.rpartition(" ")[2].lower()
