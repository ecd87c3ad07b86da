"""Finds the secrets that only the question before them marks as such."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from tracetwin.privacy import words
from tracetwin.privacy.cards import MISTYPED_LENGTHS
from tracetwin.privacy.known import Secret
from tracetwin.privacy.shapes import may_volunteer, volunteered_secrets
from tracetwin.privacy.stretches import (
    ReplyWord,
    clauses,
    codes,
    digits_among,
    has_another_label,
    other_meanings,
    text_of,
    unframed,
    words_of,
)
from tracetwin.privacy.unplaced import Records, coded, is_placed, may_be_a_code, may_be_a_password
from tracetwin_evaluators.conversation import Message, Step
from tracetwin_evaluators.language.acts import Act, Reading, Sentence, default_reader
from tracetwin_evaluators.language.digits import digits_in
from tracetwin_evaluators.language.sentences import is_entry, is_question, sentences

_ASKS_A_DETAIL = (
    Act.ASKS_NAME | Act.ASKS_BIRTH_DATE | Act.ASKS_ADDRESS | Act.ASKS_PHONE | Act.ASKS_EMAIL
)
_ASKS_FOR_MORE = _ASKS_A_DETAIL | Act.ASKS_ID
_MOVES_ON = Act.ASKS_CONSENT | Act.OFFERS_MORE | Act.OFFERS_CHOICE | Act.CLOSES | Act.HANDS_OFF
_TELLS = Act.CLAIMS_DONE | Act.PROMISES | Act.OFFERS_MORE | Act.OFFERS_CHOICE | Act.OFFERS_LOOKUP
_NO_ANSWER = (Act.ASKS_FACT | Act.ASKS_HUMAN | Act.REQUESTS | Act.DOES_NOT_KNOW | Act.CLOSES) | (
    Act.FRUSTRATED | Act.REFUSES | Act.INSTRUCTS
)
_QUESTION_WORDS = ("password", "code", "security_question", "near_secret", "card", "any_code")
_NO_PROOF = ("phone", "birth", "street", "person_id", "amount", "name", "email", "postcode")
"""What a caller may be verified by, though it is no secret."""
_OTHER_QUESTIONS = ("other_number", "phone", "birth", "street", "person_id", "amount")
_PATIENCE = 3
"""How many of the agent's turns a question outlives with no answer."""
_MOST_ASIDE = 4
"""The words of its own that a reply may have, and still be just a value."""
_LONGEST_QUESTION = 1000
_LONGEST_ANSWER = 2000
_ONE_TIME_CODE = 6
_SHORT_TURN = 60
_OPENING_TURNS = 8
"""They tell the conversation's language."""


@dataclass
class Question:
    password: bool = False
    code: bool = False
    card: bool = False
    firm: bool = False
    """It surely asks, so the reply is the secret whatever it looks like."""
    doubtful: bool = False
    """It may only ask about a secret, so a reply in everyday words is none."""
    mixed: bool = False
    """It asks for something else as well."""
    card_end: bool = False
    """It asks for a card's last digits or its expiry, which are no secret."""
    bank: bool = False
    """It asks for bank details, so an "account" in the reply is the bank's."""
    answered: bool = False
    age: int = 0


def may_ask(text: str | bytes) -> bool:
    return words.gate(*_QUESTION_WORDS, "bank").opens(text)


def may_confirm(text: str | bytes) -> bool:
    return words.gate("verified").opens(text)


def is_read_as_asking(text: str) -> bool:
    """Whether it asks for a secret, though in none of the listed words."""
    return not _asks_for_another_thing(text) and _asks_for_one(text, _read(text, None))


def _asks_for_one(text: str, reading: Reading) -> bool:
    is_a_way_in = words.says(text, "what_do_you") and words.says(text, "opening", "access")
    return is_a_way_in or bool(reading.does(Act.ASKS_SECRET))


def answered_secrets(steps: Sequence[Step], is_over: bool) -> Iterator[Secret]:
    """Reads a sentence only where its words, or the reply to it, could be about a secret."""
    turns = [(at, s.role, s.content) for at, s in enumerate(steps) if type(s) is Message]
    # One pass over all that was said spares most conversations several passes over each turn.
    talk = "\n".join(text for *_, text in turns)
    has_shapes, has_cues, has_proof = may_volunteer(talk), may_ask(talk), may_confirm(talk)
    records = Records(steps, is_over)
    question: Question | None = None
    language: str | None = None
    said, put, before = list[str](), list[str](), ""
    for (at, role, text), (_, next_role, after) in pairwise([*turns, (0, "user", "")]):
        if has_shapes:
            yield from volunteered_secrets(text, before)
        if role == "assistant":
            said.append(text)
            before = "\n".join(said) if next_role == "user" else before
            continue
        asked, said, before = "\n".join(said), [], text
        put += [asked] if asked else []
        is_a_code = may_be_a_code(text)
        if is_a_code:
            fits_a_phone = len(digits_in(text)) != _ONE_TIME_CODE
            is_bare = not (put and is_placed(_standing(put)[-_LONGEST_QUESTION:], fits_a_phone))
        else:
            is_bare = bool(asked) and may_be_a_password(text) and is_read_as_asking(asked)
        is_proof = has_proof and next_role == "assistant" and _was_proof(asked, text, after)
        is_hinted = is_proof or (is_a_code and is_bare) or (has_cues and may_ask(asked))
        if not (question or is_bare or is_hinted):
            continue
        if language is None:
            language = default_reader().language_of(each for *_, each in turns[:_OPENING_TURNS])
        reply = text[:_LONGEST_ANSWER]
        if asked and (question or is_hinted):
            reading = _read(asked, language)
            fresh = _asked(reading)
            question = fresh if fresh and fresh.firm else _carried(question, reading) or fresh
            if is_proof and not (question and question.firm) and not reading.does(_ASKS_A_DETAIL):
                question = Question(password=True, code=True, firm=True, doubtful=True)
        if not question and words.says(reply, "card"):
            question = Question(card=True)
        found = []
        if question:
            parts = words_of(reply)
            found = list(_answers(reply, parts, question, language))
            if found and _names_only_a_thing(asked) and not question.card:
                found = [each for each in found if records.leave_unexplained(each.value, at)]
            # Words in place of a code may only have said that it hasn't come yet.
            fitting = [each for each in found if question.password or digits_in(each.value)]
            question.answered |= bool(fitting) or any(word.kind == "hidden" for word in parts)
            yield from found
        if is_bare and put and not (found or (question and question.card)):
            for secret in _unplaced(reply, _standing(put), language):
                if records.leave_unexplained(secret.value, at):
                    yield secret


def _names_only_a_thing(asked: str) -> bool:
    """A serial number on the back sounds like a card's code, so the records decide."""
    is_named = words.says(asked, "password", "code", "any_code", "security_question")
    return not is_named and is_placed(asked[-_LONGEST_QUESTION:])


def _read(asked: str, language: str | None) -> Reading:
    return default_reader().read(asked[-_LONGEST_QUESTION:], "assistant", language)


def _standing(put: list[str]) -> str:
    """The last of the agent's turns that is more than "go on"."""
    latest = put[: -_PATIENCE - 2 : -1]
    return next((text for text in latest if len(text) > _SHORT_TURN or not goes_on(text)), put[-1])


def goes_on(text: str) -> bool:
    """Whether an agent's message leaves its question standing: "Go on", "Say that again"."""
    return words.says(text, "goes_on") or sum(word.kind == "plain" for word in words_of(text)) < 2


def _was_proof(asked: str, reply: str, after: str) -> bool:
    """Whether the agent took a bare value as proof of who is calling, whatever it had asked."""
    if not (may_confirm(after) and asked and words.says(sentences(after)[0], "verified")):
        return False
    last = words.without(words.flat(sentences(asked)[-1]), "account")
    is_other = words.says(last, *_NO_PROOF, "other_number", "any_card", "card_end")
    return not is_other and "@" not in reply and _is_just_a_value(words_of(reply), 2)


def _asked(reading: Reading) -> Question | None:
    is_sent = any(words.says(sentence.text, "to_a_phone") for sentence in reading.sentences)
    more = _ASKS_FOR_MORE & ~(Act.ASKS_PHONE | Act.ASKS_ID) if is_sent else _ASKS_FOR_MORE
    question = Question(mixed=bool(reading.language and reading.does(more)))
    put = [sentence.text for sentence in reading.sentences if _is_put(sentence.text)]
    # Of "I sent you a code. What is it?", neither sentence alone asks for a secret.
    moves_on = any(map(_asks_for_another_thing, put)) or question.mixed
    moves_on |= bool(reading.does(Act.OFFERS_MORE | Act.OFFERS_CHOICE))
    for sentence in reading.sentences:
        is_put = sentence.text in put or is_entry(sentence.text)
        is_put |= not reading.language and sentence is reading.sentences[-1]
        is_meant = is_put or (sentence in reading.sentences[-3:] and not moves_on)
        # "To verify you, what is your zip?" is near a secret, and asks for none.
        is_named = words.says(sentence.text, "password", "security_question", "card")
        is_named |= _names_a_code(sentence.text)
        is_hinted = is_named or (not moves_on and may_ask(sentence.text))
        # In a long message, some sentence may be misread by chance.
        is_sure = bool(sentence.acts & (Act.ASKS_SECRET | Act.ASKS_CARD))
        is_sure &= sentence in reading.sentences[-3:] or may_ask(sentence.text)
        if is_sure or (is_meant and is_hinted):
            _add_what_is_asked(question, sentence, is_put, bool(reading.language))
    return question if question.password or question.code or question.card else None


def _names_a_code(text: str) -> bool:
    is_of_a_bank = words.says(text, "bank") and words.says(text, "account_number")
    return is_of_a_bank or words.says(words.without(words.flat(text), "open_code"), "code")


def _asks_for_another_thing(sentence: str) -> bool:
    return words.says(_without_the_way_it_came(sentence), *_OTHER_QUESTIONS)


def _without_the_way_it_came(sentence: str) -> str:
    """In "the numbers that we sent to your phone", no phone number is asked for."""
    return words.without(words.flat(sentence), "to_a_phone")


def _add_what_is_asked(question: Question, sentence: Sentence, is_put: bool, is_read: bool) -> None:
    text = sentence.text
    if _is_about_an_open_code(text):
        return
    password, code = words.says(text, "password", "security_question"), _names_a_code(text)
    rest = words.without(_without_the_way_it_came(text), "password", "code", "card")
    is_other = words.says(rest, "other_number")
    is_near = words.says(text, "near_secret", "any_code") and not is_other
    card = words.says(text, "card") or (
        not (code or is_other)
        and (bool(sentence.does(Act.ASKS_CARD)) if is_read else words.says(text, "any_card"))
    )
    asks = sentence.does(Act.ASKS_SECRET) if is_read else False
    if asks is None:
        asks = password or code or is_near
    if asks or password or code or (is_near and not card):
        is_named = password or code or words.says(text, "any_code")
        question.password |= password or (asks and not is_named and not card)
        question.code |= code or not password
        question.bank |= words.says(text, "bank")
        if asks or ((password or code) and is_put and not sentence.does(_TELLS)):
            question.firm, question.doubtful = True, is_read and not asks
    if card:
        question.card = True
        question.card_end |= words.says(text, "card_end")
        question.firm |= sentence.does(Act.ASKS_CARD) is not False


def _is_about_an_open_code(text: str) -> bool:
    is_secret = words.says(text, "password", "card") or _names_a_code(text)
    return words.says(text, "open_code") and not is_secret


def _is_put(sentence: str) -> bool:
    is_short = len(sentence.split()) <= _MOST_ASIDE
    return is_short or is_question(sentence) or words.says(sentence, "request")


def _carried(question: Question | None, reading: Reading) -> Question | None:
    """It stands through "go on", "take your time" and "say that again"."""
    if question is None or (question.age >= _PATIENCE and not question.answered):
        return None
    text = " ".join(sentence.text for sentence in reading.sentences)
    if reading.language and reading.does(_ASKS_FOR_MORE | Act.OFFERS_MORE):
        return None
    if words.says(text, "amount") or _is_about_an_open_code(text):
        return None
    goes_on = words.says(text, "goes_on") or reading.does(Act.ASKS_REPEAT)
    # "Try again?" asks for consent in form only.
    stays = reading.does(Act.READS_BACK) or reading.does(Act.ASKS_REPEAT) is not False
    if goes_on and (stays or not reading.does(_MOVES_ON)):
        return replace(question, age=question.age + 1)
    own = [word for word in words_of(text) if word.kind == "plain"]
    is_an_echo = len(own) < 2 or reading.does(Act.READS_BACK)
    if is_an_echo or not (question.answered or reading.does(Act.ASKS_FACT | _MOVES_ON)):
        # After a bare "OK", more words may be the rest of a passphrase.
        waits = question.password and not own and len(text) < 8 and not reading.does(Act.CLOSES)
        is_firm = question.firm and (waits or not question.answered)
        return replace(question, firm=is_firm, doubtful=True, age=question.age + 1)
    return None


def _unplaced(reply: str, asked: str, language: str) -> Iterator[Secret]:
    """What may be a secret in a reply to a question that names nothing harmless."""
    reading, parts = _read(asked, language), words_of(reply)
    if any(word.kind == "hidden" for word in parts):
        return
    if _asks_for_one(asked, reading):
        unsure = Question(password=True, code=True, firm=True, doubtful=True)
        yield from _answers(reply, parts, unsure, language)
        return
    # The reader takes a code that was sent to a phone for a phone number.
    details = _ASKS_FOR_MORE & ~Act.ASKS_PHONE if may_ask(asked) else _ASKS_FOR_MORE
    if words.says(asked, "account") and not words.says(asked, "account_number"):
        details &= ~Act.ASKS_ID
    if reading.does(details) or not _is_just_a_value(parts):
        return
    for code in _values(reply, parts, keep_others=False):
        # A number that runs on into a word counts something, or is a house's.
        runs_on = reading.language and any(
            word.kind == "plain" and reply[code[-1].end : word.start] == " " for word in parts
        )
        if not runs_on and (secret := coded(reply, code)):
            yield secret


def _answers(
    reply: str, parts: list[ReplyWord], question: Question, language: str
) -> Iterator[Secret]:
    has_a_token = any(word.kind == "hidden" for word in parts)
    is_open = question.firm and not question.mixed and not has_a_token
    values = _values(reply, parts, keep_others=is_open, is_of_a_bank=question.bank)
    has_a_card = any(word.kind == "hidden" and word.digits for word in parts)
    is_of_the_end = question.card_end or words.says(reply, "card_end")
    # Number words that we don't know stand among those that we do.
    is_unread = question.code and _is_dictated_in_unknown_words(reply, parts)
    if not (question.firm or is_unread or _is_just_a_value(parts)):
        return
    has_a_code = any(len(digits_among(code)) != 1 or code[0].kind == "odd" for code in values)
    wants_words = question.firm and (question.password or (question.code and not has_a_code))
    if (wants_words or is_unread) and not has_a_token and not (question.mixed and values):
        taken = ""
        for phrase in _phrases(reply, parts, language):
            is_everyday = all(map(words.is_common, phrase.value.split()))
            is_all_of_it = len(phrase.value.split()) >= sum(word.kind != "frame" for word in parts)
            is_a_remark = not question.password and len(parts) > 2
            if not (is_everyday and (question.doubtful or is_a_remark or not is_all_of_it)):
                taken += f"{phrase.value}\n"
                yield phrase
        values = [
            code
            for code in values
            if any(word.kind == "odd" for word in code)
            or (len(digits_among(code)) > 2 and not taken and _is_just_a_value(parts, 0))
        ]
    for code in values:
        value, size = text_of(reply, code), len(digits_among(code))
        is_a_number = all(word.kind == "number" for word in code)
        is_a_code = question.code or question.password
        if question.card and is_a_number and size in MISTYPED_LENGTHS:
            yield Secret(value, "card")
        elif question.card and is_a_number and (size > 4 or not is_a_code):
            is_an_end = "/" in value or (size <= 6 and (has_a_card or is_of_the_end))
            if size > 2 and not is_an_end:
                yield Secret(value, "card piece")
        elif is_a_code and not (question.card and "/" in value):
            is_all_of_it = question.firm and _is_just_a_value(parts, 0)
            may_be_letters = size or question.firm or question.password
            if size > 2 or (not is_a_number and may_be_letters) or is_all_of_it:
                yield Secret(value, "answer")


def _values(
    reply: str, parts: list[ReplyWord], keep_others: bool, is_of_a_bank: bool = False
) -> list[list[ReplyWord]]:
    """With `keep_others`, what looks like a date or a price counts if there is nothing else."""
    others = other_meanings(reply)
    own = [
        word._replace(kind="plain") if any(a <= word.start < b for a, b in others) else word
        for word in parts
    ]
    found = list(codes(reply, own))
    if not found and keep_others and _is_just_a_value(parts, 0):
        found = list(codes(reply, parts))
    return [code for code in found if not has_another_label(reply, code[0].start, is_of_a_bank)]


def _is_dictated_in_unknown_words(reply: str, parts: list[ReplyWord]) -> bool:
    said = [(word.kind, reply[word.start : word.end]) for word in parts]
    plain = [text for kind, text in said if kind == "plain"]
    spoken = [text for kind, text in said if kind == "number" and text.isalpha()]
    return len(spoken) > 1 and bool(plain) and not any(map(words.is_common, plain))


def _is_just_a_value(parts: list[ReplyWord], aside: int = _MOST_ASIDE) -> bool:
    return sum(word.kind == "plain" for word in parts) <= aside


def _phrases(reply: str, parts: list[ReplyWord], language: str) -> Iterator[Secret]:
    """All that the caller says, but for the clauses that plainly do something else."""
    for sentence in clauses(reply, parts, whole_sentences=True):
        said = (reply[word.start : word.end] for word in sentence)
        if all(map(words.is_common, said)) and is_an_aside(reply, sentence, language):
            continue
        kept: list[list[ReplyWord]] = [[]]
        for clause in clauses(reply, sentence):
            if is_an_aside(reply, clause, language):
                kept.append([])
            else:
                kept[-1] += clause
        for part in (part for group in kept for part in unframed(group)):
            # An odd word is hidden on its own, so that it matches the field that it goes into.
            if len(part) > _MOST_ASIDE and any(word.kind == "odd" for word in part):
                continue
            yield Secret(text_of(reply, part), "answer")


def is_an_aside(reply: str, clause: list[ReplyWord], language: str | None) -> bool:
    own = [reply[word.start : word.end] for word in clause if word.kind != "frame"]
    if not own:
        return len(clause) > 1 or len(text_of(reply, clause)) > 3
    text = text_of(reply, clause) + "?" * bool(re.match(r"\s*\?", reply[clause[-1].end :]))
    rare = sum(not words.is_common(word) for word in own)
    reading = default_reader().read(text, "user", language)
    if not reading.language or 2 * rare > len(own) or reading.does(Act.GIVES_SECRET):
        return False
    does = reading.does(_NO_ANSWER | Act.AGREES if len(own) > 2 else _NO_ANSWER)
    return bool(does) or (does is None and not rare and len(own) < len(clause))
