"""What email addresses, phone numbers and street addresses look like in free text."""

import re

from tracetwin_evaluators.language.digits import NUMBER_WORD

EMAIL = re.compile(r"(?<![\w.+-])(?<!\\)([\w.+-]{1,64})@((?:[\w-]{1,63}\.)+[^\W\d_]{2,})")
SPOKEN_EMAIL = re.compile(
    r"\b((?:\w{1,30} (?:dot|underscore|dash) ){0,4}(?:\w ){0,30}\w{1,30})(?: (?:\d+|"
    + NUMBER_WORD
    + r")){0,8}"
    r" at ([\w-]{1,63})(?: dot |\.)(?:com|net|org|edu|gov|io|co)\b",
    re.I,
)
ROLE_MAILBOX = re.compile(
    r"support|help|info|sales|billing|claims|contact|service|returns|care|no-?reply|privacy", re.I
)
MAIL_PROVIDER = re.compile(
    r"(?:example|gmail|googlemail|yahoo|hotmail|outlook|live|icloud|aol|proton(?:mail)?|gmx|mail)"
    r"(?:\.\w{2,3}){0,2}",
    re.I,
)
PHONE = re.compile(
    r"(?<![\w.-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}"
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}"
    r"|0\d{2,4} \d{3,4} ?\d{3,4}|0\d(?:[ .]\d\d){4})(?![\w-])"
)
TOLL_FREE = re.compile(r"1?8(?:00|33|44|55|66|77|88)\d{7}")
POSTCODE = re.compile(
    r"(?:\b[A-Z]{2},? |, [A-Z][a-z]+(?: [A-Z][a-z]+)?,? |\bUSA, )(\d{5})(?![\d,.]\d|\w)"
    r"|\b([A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)\b"
)

_PLAIN_SUFFIXES = "street|avenue|road|boulevard|lane|terrace|crescent|parkway|highway|ave|blvd|ln"
SUFFIXES = (
    f"{_PLAIN_SUFFIXES}|st|rd|dr|drive|way|court|ct|place|pl|circle|square|close"
    "|trail|loop|plaza|row|gardens|grove|pkwy|hwy"
)
UNITS = r"suite|ste|apt|apartment|unit|flat|floor|p\.? ?o\.? box"
STREET = re.compile(
    rf"(?<![\w$.,:])(?P<house>\d{{1,6}}[A-Za-z]?"
    rf"|(?i:(?:{NUMBER_WORD})(?:[ -](?:{NUMBER_WORD}|hundred)){{0,5}})),?"
    rf"(?P<name>(?: (?:[^\W\d_][\w'’.-]*|\d+(?:st|nd|rd|th))){{1,3}}?)"
    rf" (?P<suffix>(?i:{SUFFIXES}))\b"
    rf"(?:\.?,? (?:(?i:{UNITS})\.? ?#?|#)(?P<unit>\d+))?"
)
PREFIXES = "rue|calle|avenida|via|rua"
STREET_BY_PREFIX = re.compile(
    rf"\b(\d{{1,4}}),? (?i:{PREFIXES}) (?:d[eaiu]\w{{0,3}} )?(?:l[ae] )?([A-ZÀ-Þ][\w-]+)"
)
PLAIN_SUFFIX = re.compile(_PLAIN_SUFFIXES, re.I)
"""Those that mean a street even without a capital, as "drive" and "way" do not."""
POSTCODE_FURTHER_ON = re.compile(r"[^.\n$#]{0,50}?(?<![\w-])(\d{5})\b")
POST_BOX = re.compile(r"\bp\.? ?o\.? box #?(\d+)", re.I)
HOME_STREET = re.compile(rf"\b(?i:live[sd]? on|living on) (\w+(?: \w+)?) (?i:{SUFFIXES})\b")
