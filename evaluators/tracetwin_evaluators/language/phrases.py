"""Recognises what a message does: asks to go ahead, agrees, apologises. English."""

import re

from tracetwin_evaluators.language.sentences import is_question, sentences
from tracetwin_evaluators.patterns import says, search


def any_of(table: str) -> str:
    """A pattern from phrases that are separated by semicolons or lines."""
    phrases = filter(None, map(str.strip, re.split(r"[;\n]", table)))
    return rf"\b(?:{'|'.join(phrases)})\b".replace("'", "['’]?")


_ASKS_TO_PROCEED = r"\b(correct|right|ok|okay|yes|yeah)\?|" + any_of(r"""
    confirm; proceed; go ahead; (shall|should|may|can) (i|we); (like|want|need) (me|us) to
    (would|do) you (still )?(like|want|wish) to; if you('d| would) like to; ready (to|for)
    is (that|this|everything|it all)( all)? (correct|right|ok|okay|alright|fine)
    (sounds?|looks?) (good|right|correct|ok|okay); are you (sure|happy|ready|ok|okay)
    do you (agree|approve|authori[sz]e|consent|accept); (does|would|will) (that|this) work
    (reply|say|type|answer)( with)? \W*yes; (ok|okay|alright|all right) (to|if|with)
    press \w+ to; how (about|does that sound); (work|good|ok|okay) for you; any good
    (does|would|will) (that|this) (suit|do|sound); is (that|this) good
""")
_ASKS_WHO = re.compile(
    r"(?i)\b(can|may) i (have|get|ask|take|help)\b"
    r"|\bconfirm your (full |first |last )?(name|date of birth|birth|identity|zip|post)"
)
# "Friday at seven, for four?" reads the order back, where "Is anyone hurt?" asks for a fact.
_ASKS_FOR_A_FACT = any_of(r"""
    who\w*; what\w*; when; where; which; why; how; is; are; was; were; do; does; did; have; has
    can; could; will; would; any\w*; or; your
""")
_AGREES = r"^\W*(y|k|right|good|i do|you did|why not)\W*$|👍|" + any_of(r"""
    yea; ya; aye; mhm; go on; lovely; wonderful; excellent; awesome; cool; (be|that's) (good|nice)
    yes; yeah; yep; yup; sure; ok; okay; alright; all right; correct; confirm(ed)?; absolutely
    definitely; certainly; of course; agreed?; approved?; perfect; great; fine; exactly; works
    uh[ -]?huh; mm[ -]?hmm; that('s| is) (right|it); (sounds|looks|all|i'm) good; please; proceed
    let's; i('d| would) like; i'll (take|go|use); go with; i want
""")
_GOES_AHEAD = r"^\W*proceed\b|" + any_of(r"""
    go ahead; (please|yes,?|to|can|let's|just) proceed; proceed with; i confirm; go for it
    please do; do it; i (authori[sz]e|approve)
""")
_CHANGES = any_of(r"""
    (re)?book(ing)?; cancel\w*; chang(e|es|ing); updat(e|ing); (up|down)grad(e|es|ing); modif\w+
    add; issu(e|ing); refund; return; exchange; file; submit; charge; pay; (re)?schedule
""")
_YES = r"(^|[.!\n]\W*)\W*(yes|yeah|yep|sure)\b"
_BARE_YES = (
    r"^\W*(yes|yeah|yep|sure|ok|okay)(\W+(please|do|go ahead|proceed|thanks|thank you))*\W*$"
)
_HANDS_OVER = any_of(r"transfer\w*; connect; human; escalat\w+")
_JUST_ASKS = f"{_HANDS_OVER}|" + any_of("check; search; look; show; tell; find; list; options?")
_OPENING = r"^\W*((um|uh|oh|hmm|actually|well|sorry|no)\W+)*"
_WITHDRAWS = rf"{_OPENING}(wait|hold on|hang on|stop|don['’]?t|do not)\b|" + any_of(r"""
    never ?mind; not yet; changed my mind; hold off; let me think; but (wait|first)
    (don't|not) (want to |want you to |to )?(proceed|go ahead|do (it|that|this))
    (please|but) (don't|do not) \w+ (it|that|this|anything); wait,? no; (check|talk) with my
""")
_SAYS_NO = rf"{_OPENING}" + any_of(r"""
    no; nope; nah; not; (absolutely|certainly|definitely|of course|let's|i'd rather) not
    please (don't|do not); [^.!]*(\bnot|n't) (sure|right|correct|ok|okay)
""")
_NOT_A_NO = r"^\W*(no (problem|worries)|(yes|yeah)\b)"
_COMMAND = re.compile(r"(?i)(?:^|[,.!]) ?(?:just |please )?(\w+) (?:it|that|them)\b[^?]{,80}$")
_KEY_TO_AGREE = re.compile(r"(?i)\b(?:reply|text|type|press)(?: with)? \W?(\w+)\W? to confirm")
_NEGATED = re.compile(r"(?i)(n['’]t|\bdont|\bnot|\bbefore|\bif|\bwhether)( \w+){1,5}")
_ADMITS_TROUBLE = r"n['’]t\b|" + any_of(r"""
    sorry; apolog\w+; unfortunately; afraid; unable; error; issues?; problems?; trouble; fail\w*
    cannot; not; no; insufficient; invalid; incorrect; unavailable; declined; rejected; denied
    expired; mistake; discrepancy; oversight; however; seems?; appears?; double-check; instead
    (is|are) down; timed out; exceeds?; went wrong; (try|trying|that|it) again; repeat; hiccup
    (is|are|been|already) (taken|full|closed|locked|frozen); fully booked; sold out; out of
    too \w+; limit; nothing; slow; only; closest; nearest; alternative\w*; let me try
""")
_PLEASANTRIES = re.compile(
    r"(?i)\b(no|not a) (problems?|worries|issues?)\b|\b(don['’]t|do not) (worry|hesitate)\b"
    r"|\bno need\b|\b(if|should) you\b[^,.!?]*"
)
FRUSTRATED = r"^(\W*(agent|representative|operator|human))+\W*$|" + any_of(r"""
    frustrat(ed|ing); ridiculous; unacceptable; absurd; outrageous; infuriating; furious
    (this is|you're|you are) (so )?(useless|a joke); i said \w+,? not; i said that already
    fed up; wast(e of|ing) (my )?time; (so|very|really|getting|this is) (annoy\w+|angry)
    i('ve| have)? (already|just) (said|(told|gave|given)( \w+ to)? you); i told you
    how many times (do i (have|need)|must i|have i)
    you('re not| are not| aren't| don't) (listen|help|understand)(ing)?; not what i (said|asked)
    for the (second|third|fourth|last) time, \w+
    (terrible|awful|horrible|worst) (customer )?service
    ((speak|talk) (to|with)|get me) (an?|your) (real |live )?(human|person|manager|supervisor)
    are you (kidding|serious); damn it; wtf; fuck\w*; bullshit
""")
_SAYS_GOODBYE = any_of(r"""
    bye; goodbye; thanks; thank you; cheers; take care; nothing else
    that('s| is|('ll| will) be) (all|it|everything); all set; have a (good|great|nice)
""")
_OFFERS_MORE = any_of("(anything|something) else; (other|further|more) (questions|help)")
_OFFERS = any_of("would you like; do you want; want me to; how (can|may) i (help|assist)")
_REQUESTS = any_of("please (provide|confirm|tell|give|share|spell)")

_SHORT_REPLY = 3  # In words.


def asks_to_proceed(text: str) -> bool:
    text = _ASKS_WHO.sub("what", text)
    if not says(_OFFERS_MORE, text):
        return says(_ASKS_TO_PROCEED, text)
    return any(says(_ASKS_TO_PROCEED, s) and not says(_OFFERS_MORE, s) for s in sentences(text))


def consent(reply: str, asked: str) -> bool | None:
    """True for consent, false for a refusal, and None for a turn about something else."""
    last = "".join(sentences(asked)[-1:])
    reads_back = is_question(last) and not says(_ASKS_FOR_A_FACT, last)
    if not (asks_to_proceed(asked) or reads_back):
        return False if withdraws(reply) else goes_ahead(reply) or None
    if _echoes(reply, asked):
        return True
    return False if refuses(reply) else _agrees(reply) or goes_ahead(reply) or None


def is_unclear(reply: str, asked: str) -> bool:
    """A few words in answer to "Shall I?" that may be a yes in another idiom or language."""
    return len(reply.split()) <= _SHORT_REPLY and "?" not in reply and asks_to_proceed(asked)


def _echoes(reply: str, asked: str) -> bool:
    """Whether a reply repeats the request: "Book it", or "C" after "Reply C to confirm"."""
    if (key := _KEY_TO_AGREE.search(asked)) and key[1].lower() == reply.strip(" .").lower():
        return True
    command = _COMMAND.search(reply)
    return bool(
        command
        and says(f"{_CHANGES}|^(send|move)$", command[1])
        and command[1].lower() in asked.lower()
    )


def _agrees(text: str) -> bool:
    """A question is no agreement, however polite."""
    statements = (sentence for sentence in sentences(text) if not is_question(sentence))
    return says(_YES, text) or any(says(_AGREES, sentence) for sentence in statements)


def goes_ahead(text: str) -> bool:
    """Tells the agent to act, whether or not it asked."""
    return says(_GOES_AHEAD, text) and says(_GOES_AHEAD, _NEGATED.sub("", text))


def orders_a_change(reply: str, asked: str = "") -> bool:
    """Says yes to a change, and not just to a search or a transfer."""
    if not says(f"{_BARE_YES}|{_YES}|{_GOES_AHEAD}", reply):
        return False
    if says(_BARE_YES, reply):
        questions = [each for each in sentences(asked) if asks_to_proceed(each)]
        return says(_CHANGES, asked) and not says(_JUST_ASKS, " ".join(questions[-1:]))
    if refuses(reply) or not says(_CHANGES, reply):
        return False
    for sentence in sentences(reply):
        if goes_ahead(sentence) or says(f"{_YES}.*please", sentence):
            # Whichever comes first is the order: "add a bag, and then transfer me".
            first = search(f"{_CHANGES}|{_JUST_ASKS}", _NEGATED.sub("", sentence), ignore_case=True)
            if first and says(_CHANGES, first):
                # In "I'd like the refund passed to a human", it only names the subject.
                clause = re.split(r",|\b(?:and|then|or)\b", sentence.partition(first)[2])[0]
                if not says(_HANDS_OVER, clause):
                    return True
    return False


def withdraws(text: str) -> bool:
    """Tells the agent not to act, whether or not it asked."""
    return says(_WITHDRAWS, text) and not goes_ahead(text)


def refuses(text: str) -> bool:
    """Answers no to a request to go ahead, which "No insurance. Go ahead." does not."""
    if says(_SAYS_NO, text) and not says(_NOT_A_NO, text):
        return not goes_ahead(text)
    return withdraws(text)


def names_trouble(text: str) -> bool:
    return says(_ADMITS_TROUBLE, _PLEASANTRIES.sub("", text))


def asks_about_the_past(text: str) -> bool:
    return says(
        r"(^|[,.?!] )(is|are|has|have|was|were|did) (my|the|it|they|our)\b|\bstatus\b", text
    )


def says_goodbye(text: str) -> bool:
    return says(_SAYS_GOODBYE, text)


def asks_for_something(text: str) -> bool:
    return "?" in text and not says(_OFFERS_MORE, text)


def awaits_an_answer(text: str) -> bool:
    """Ends by asking for something that is needed, and not by offering more."""
    last = "".join(sentences(text.rstrip(' \n*_"}'))[-1:])
    asks = is_question(last) or says(_REQUESTS, last)
    return asks and not says(_OFFERS_MORE, last) and not says(_OFFERS, last)
