"""Recognises what a message does: asks to go ahead, agrees, apologises, claims success. English."""

import re
from collections.abc import Iterator

from tracetwin_evaluators.patterns import search

_ASKS_TO_PROCEED = (
    r"\b(confirm|proceed|go ahead|(shall|should|may|can) (i|we)|(like|want|need) (me|us) to"
    r"|(would|do) you (still )?(like|want|wish) to|is (that|this|everything|it all)( all)?"
    r" (correct|right|ok|okay|alright|fine)|sounds? (good|right|ok|okay)|looks? (good|right|correct)"
    r"|are you (sure|happy|ready|ok|okay)|do you (agree|approve|authori[sz]e|consent|accept)"
    r"|(does|would|will) (that|this) work|(reply|say|type|answer)( with)? \W*yes|ready (to|for)"
    r"|(ok|okay|alright|all right) (to|if|with))\b|\b(correct|right|ok|okay)\?"
)
_AGREES = (
    r"\b(yes|yeah|yep|yup|sure|ok|okay|alright|all right|correct|confirm(ed)?|absolutely|definitely"
    r"|certainly|of course|agreed?|approved?|perfect|great|fine|exactly|uh[ -]?huh|mm[ -]?hmm"
    r"|that['’]?s (right|it)|that is right|(sounds|looks|all|i['’]m) good|works|please|proceed"
    r"|let['’]?s|i['’]?d like|i would like|i['’]ll (take|go|use)|go with|i want)\b|^\W*(y|right)\W*$|👍"
)
_GOES_AHEAD = (
    r"\b(go ahead|(please|yes,?|to|can|let['’]?s|just) proceed|proceed with|i confirm|go for it"
    r"|please do\b|do it|i (authori[sz]e|approve))\b|^\W*proceed\b"
)
_FILLER = r"^\W*((um|uh|oh|hmm|actually|well|sorry|no)\W+)*"
_WITHDRAWS = (
    rf"{_FILLER}(wait|hold on|hang on|stop|don['’]?t|do not)\b"
    r"|\b(never ?mind|not yet|changed my mind|hold off|let me think"
    r"|(don['’]?t|do not|not) (want to |want you to |to )?(proceed|go ahead|do (it|that|this)))\b"
    r"|\b(please|but) (don['’]?t|do not|wait)\W*(\w+ (it|that|this|anything)\b|$)"
)
_SAYS_NO = (
    rf"{_FILLER}(no|nope|nah|not)\b|^[^.!]*(\bnot|n['’]t) (sure|right|correct|ok|okay)\W*([.!,]|$)"
)
_NOT_A_REFUSAL = r"^\W*no (problem|worries|thanks,? (just|that)|,? ?that['’]s (all|it|everything))"
_ADMITS_TROUBLE = (
    r"\b(sorry|apolog\w+|unfortunately|afraid|unable|error|issues?|problems?|trouble|fail\w*|cannot"
    r"|not|no|insufficient|invalid|incorrect|unavailable|declined|rejected|denied|expired|mistake"
    r"|discrepancy|oversight|however|seems?|appears?|again|double-check|down|timed out|instead"
    r"|exceeds?|short|only)\b|n['’]t\b"
)
_FRUSTRATED = (
    r"\b(frustrat\w+|ridiculous|unacceptable|useless|absurd|outrageous|infuriating|furious|fed up"
    r"|waste of (my )?time|wasting my time|(so|very|really|getting) (annoy\w+|angry)|this is annoying"
    r"|i (already|just) (told|said|gave)|i['’]?ve already (told|said|given)|i told you"
    r"|(you['’]?re|you are) not (listening|helping|understanding)|you (aren['’]t|don['’]t) listen\w*"
    r"|how many times|for the (second|third|fourth|last) time|that['’]?s not what i (said|asked)"
    r"|(speak|talk) (to|with) (a|an|your) (real |live |actual )?(human|person|manager|supervisor)"
    r"|(terrible|awful|horrible|worst) (customer )?service|are you (kidding|serious)|damn it|wtf"
    r"|fuck\w*|bullshit)\b"
)
_SAYS_GOODBYE = (
    r"\b(bye|goodbye|thanks|thank you|cheers|take care|that['’]?s (all|it|everything)"
    r"|that is (all|it)|that['’]?ll be all|nothing else|all set|have a (good|great|nice))\b"
)
_OFFERS_MORE = r"\b(anything|something) else\b|\b(other|further|more) (questions|help|assistance)\b"

# Each thing that an agent can claim to have done, by the words of the tools that could do it.
DEEDS = {
    "booked|reserved|scheduled": "book reserve schedule create",
    "cancell?ed": "cancel delete void",
    "refunded": "refund return cancel credit",
    "filed|submitted|opened|created|placed|logged|registered": "file submit open create place log register",
    "sent|issued|emailed|texted": "send issue email sms notify",
    "updated|changed|modified|upgraded|downgraded|rescheduled|rebooked|added|removed|applied": (
        "update change modify edit set upgrade downgrade reschedule rebook add remove apply exchange"
    ),
    "processed|completed|charged|paid|exchanged|reset|deleted|activated|closed": "",
}
_DONE = "|".join(DEEDS)
_CLAIM = (
    r"\b(?:(?:i|we)(?:['’]ve| have)?(?: (?:now|just|also|successfully|gone ahead and|went ahead and))*"
    r"|(?:has|have|['’]s)(?: now| all| both)* been(?: successfully)?|(?:is|are) (?:now|all)"
    r"|successfully|your (?:\w+ ){1,2}is)"
    rf" ({_DONE})\b"
)
_NOT_A_CLAIM = (
    r"\b(once|if|when|after|until|before|whether|unless|ensure|will|would|could|should|already"
    r"|previously|not|no|none|nothing|never|unable|by the|that (has|have)|which (has|have))\b|n['’]t\b|\?"
)
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]?")


def _says(pattern: str, text: str) -> bool:
    return search(pattern, text, ignore_case=True) is not None


def asks_to_proceed(text: str) -> bool:
    return _says(_ASKS_TO_PROCEED, text)


def agrees(text: str) -> bool:
    return _says(_AGREES, text)


def goes_ahead(text: str) -> bool:
    """Tells the agent to act, whether or not it asked."""
    return _says(_GOES_AHEAD, text)


def withdraws(text: str) -> bool:
    """Tells the agent not to act, whether or not it asked."""
    return _says(_WITHDRAWS, text) and not _still_goes_ahead(text)


def refuses(text: str) -> bool:
    """Answers no to a request to go ahead."""
    says_no = _says(_SAYS_NO, text) and not _says(_NOT_A_REFUSAL, text)
    return (says_no or _says(_WITHDRAWS, text)) and not _still_goes_ahead(text)


def _still_goes_ahead(text: str) -> bool:
    """ "No insurance. Go ahead." answers one question and settles the other."""
    return goes_ahead(re.sub(r"(?i)(n['’]?t|\bnot|\bbefore)( \w+){1,5}", "", text))


def admits_trouble(text: str) -> bool:
    return _says(_ADMITS_TROUBLE, text)


def frustration(text: str) -> str | None:
    return search(_FRUSTRATED, text, ignore_case=True)


def says_goodbye(text: str) -> bool:
    return _says(_SAYS_GOODBYE, text)


def awaits_an_answer(text: str) -> bool:
    return "?" in text and not _says(_OFFERS_MORE, text)


def claims(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence that says something has been done, with the verb: "cancelled"."""
    if not _says(_CLAIM, text):
        return
    for sentence in _SENTENCE.findall(text):
        if claim := search(_CLAIM, sentence, ignore_case=True):
            # "It is booked, and you will get an email" is still a claim.
            lead = sentence[: sentence.index(claim) + len(claim)]
            after = sentence[len(lead) :]
            if not (_says(_NOT_A_CLAIM, lead) or after.startswith(" by ") or after.endswith("?")):
                yield sentence.strip(), claim.rpartition(" ")[2].lower()
