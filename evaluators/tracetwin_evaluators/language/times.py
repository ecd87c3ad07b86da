"""Times of day: "18:15", "quarter past 6 in the evening", "halb zwei", "в 7 вечера"."""

import re
from collections.abc import Iterator
from datetime import time
from functools import lru_cache

from tracetwin_evaluators.language.grammar import GrammarMatch, ScannedText, passage
from tracetwin_evaluators.language.lexicon import has_a_word_of, own_only
from tracetwin_evaluators.language.mention import Mention

_A_DAY = 24 * 60
_ROUND_MINUTES = (5, 10, 20, 25)
_QUARTERS = ("15", "30", "45")

_LEAD = "(?: (first:<day_parts_first>) <comma>? <at|at_hour|of>? )? <at|at_hour>?"
_TAIL = "<oclock|hours>? (part:<day_parts>)?"
_HOUR = "(hour:<hour|times>)"
_MINUTES = "(?: <article|the>? (minutes:<fractions|minute>) <minutes>? )"
_DIGITAL = "(?: (?=<spoken>) <digit> <digit> | (?=<spoken>) (?=<pair>) <minute> )"
# Of forms that overlap, the one that starts first or is longer is taken.
_FORMS = [
    "(written:<clock|dotted>)",
    f"{_MINUTES} <past|to> <the>? (into:<into_hour>)? {_HOUR}",
    f"(?: <short_of_hour> <minutes>? | <less> {_MINUTES} ) {_HOUR}",
    "(?: (into:<into_hour>) | (minutes:<minute>) <minutes> (?=<ordinal>) ) (hour:<month_number>)",
    "(into:<halves>)",
    f"(minutes:<fractions>) {_HOUR}",
    f"""(hour:<hour|times|hours_alone>) <oclock|hours>? (?: <plus|minus> {_MINUTES}
        | (?<=<oclock|hours>) (after:<minute>) <minutes>? | (digital:{_DIGITAL}) )?""",
]
_AT = "(?!<rough>) <at|at_hour>"
_MOST_HOURS_AFTER_AT = 6
_ANY_TIME = "<clock|dotted|hour|times|halves|hours_alone|into_hour|minutes>"


def times(text: ScannedText) -> Iterator[Mention]:
    """Each has both halves of the day, unless its words or its 24-hour clock choose one."""
    for form in _FORMS if text.has(_ANY_TIME) else ():
        for found in text.find(f"{_LEAD} (time: (?:{form}) {_TAIL})"):
            sure = _is_a_time(found)
            if sure is not None and (readings := _readings(found)):
                start = found.words("first" if found.words("first") else "time")[0].start
                yield Mention("time", start, found.end, readings, sure)


def _is_a_time(found: GrammarMatch) -> bool | None:
    """True if surely, False if perhaps, and None if not."""
    is_led = found.has("at|at_hour|day_parts_first")
    counts = not found.after.keys().isdisjoint(("things", "currency", "percent", "months"))
    is_followed = counts or "word" in found.after
    if found.has("to", "time") and found.has("number", "minutes") and not found.has("minutes"):
        # "Ten to six" may be a range, and "5 to 7 days" is one.
        if counts or int(found.digits("minutes")) not in _ROUND_MINUTES:
            return None
        return not found.has("until|for", "time") or (is_led and found.has("spoken", "minutes"))
    if found.has("clock|oclock|times|halves|short_of_hour|less"):
        return True
    if found.words("part"):
        # One word may mean both "of the day" and "days".
        return is_led or found.has("hours") or not found.has("things", "part") or None
    if found.has("hours"):
        # Without more, it may be a length of time.
        hour, unit = found.words("time")[:2]
        return (
            is_led
            or found.has("minus")
            or (hour.end == unit.start and found.has("minute", "after"))
        )
    if counts:
        return None
    if found.has("past|into_hour") or found.has("ordinal", "hour"):
        return True
    if found.has("fractions"):
        return is_led or not found.has("plus")
    if found.has("at_hour") or found.words("first"):
        return not is_followed
    # "At nine fifty" may be a price, which seldom ends as a quarter of an hour does.
    if is_led and not is_followed and found.digits("digital") in _QUARTERS:
        return True
    return False if is_led or found.words("digital") or found.words("written") else None


def _readings(found: GrammarMatch) -> tuple[time, ...]:
    if written := found.value("times") or "".join(word.text for word in found.words("written")):
        hour, minute = map(int, re.findall(r"\d+", written)[:2])
        is_24_hour = found.has("times") or written[0] == "0"
    else:
        named = found.value("halves") or found.value("hours_alone") or found.digits("hour")
        hour, minute, is_24_hour = int(named), 0, named[0] == "0"
    if hour > 24 or minute > 59:
        return ()
    hours = [hour] if hour > 12 else [hour % 12, hour % 12 + 12]
    moments = [(each * 60 + minute + off) % _A_DAY for each in hours for off in _offsets(found)]
    part = found.value("day_parts", "part") or found.value("day_parts_first", "first")
    if part:
        start, end = (int(each) * 60 for each in part.split("-"))
        moments = [each for each in moments if (each - start) % _A_DAY < end - start] or moments
    elif is_24_hour:
        moments = [(hour * 60 + minute + off) % _A_DAY for off in _offsets(found)]
    return tuple(time(*divmod(each, 60)) for each in moments)


def _offsets(found: GrammarMatch) -> list[int]:
    """The minutes from the hour that is named."""
    said = found.digits("after") or found.digits("digital") or found.value("short_of_hour")
    minutes = int(said or found.value("fractions", "minutes") or found.digits("minutes") or 0)
    if found.has("minus|less|short_of_hour") or found.has("to", "time"):
        minutes = -minutes
    if found.words("into") or found.has("ordinal", "hour"):
        into = found.value("into_hour", "into") or 30 * found.has("halves")
        return [minutes + int(into) - 60]
    # "Half two" is 2:30 and "halb zwei" 1:30, so a mix of the two could be either.
    languages = {found.value("language", name) for name in ("minutes", "hour")} - {None}
    is_bare = not found.has("past|to|plus|minus|less")
    return [minutes, minutes - 60] if is_bare and len(languages) > 1 else [minutes]


@lru_cache(maxsize=256)
def lengths_of_time(text: str, language: str = "") -> list[int]:
    """In minutes: "two hours", "1 hour and 30 minutes", "half an hour"."""
    pattern = """(?: (part:<fractions>) <of>? <article>? | (count:<digit|pair|some>) | <article> )?
        <hours> (?!<day_parts>)
        (?: <and>? (?: (minutes:<minute>) <minutes> | <article>? (more:<fractions>) ) )?
        | (alone:<digit|pair|triple>) <minutes>"""
    if not has_a_word_of(text, "things", "hours", "minutes", language=language):
        return []
    read, lengths = passage(text, own_only(language)), []
    for found in read.find(pattern):
        hours = int(found.value("some") or found.digits("count") or 1)
        # "À 11 heures" is a time of day, though "by 2 hours" is a length.
        if hours > _MOST_HOURS_AFTER_AT and read.follows(_AT, found.start):
            continue
        whole = found.digits("alone") or found.value("fractions", "part") or 60 * hours
        lengths.append(
            int(whole) + int(found.digits("minutes") or found.value("fractions", "more") or 0)
        )
    return lengths
