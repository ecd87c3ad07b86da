"""What email addresses, phone numbers and street addresses look like in free text."""

import re

from tracetwin.privacy.cards import NUMBER_WORDS
from tracetwin.privacy.words import source
from tracetwin_evaluators.language.digits import NUMBER_WORD

EMAIL = re.compile(r"(?<![\w.+-])(?<!\\)([\w.+-]{1,64})@((?:[\w-]{1,63}\.)+[^\W\d_]{2,})")
JOINER = re.compile(rf" (?:{source('dot')}) ", re.I)
_BIG_PROVIDERS = "gmail|hotmail|outlook|yahoo|icloud|gmx|yandex"
"""Callers leave the rest of these unsaid."""
SPOKEN_EMAIL = re.compile(
    rf"\b((?:[\w-]{{1,40}}(?:{JOINER.pattern}|\.)){{0,4}}(?:\w(?:, |[ -])){{0,30}}\w{{1,30}})"
    rf"(?: (?:\d+|{NUMBER_WORDS})){{0,8}}(?:,? (?:{source('at')}) | ?[(\[]at[)\]] ?| @ )"
    rf"((?:{_BIG_PROVIDERS})\b|[\w-]{{1,63}}"
    rf"(?=(?:{JOINER.pattern}|\.| ?[(\[]dot[)\]] ?)(?:com|net|org|edu|gov|[^\W\d]{{2}})\b))",
    re.I,
)
ROLE_MAILBOX = re.compile(source("role_mailbox"), re.I)
MAIL_PROVIDER = re.compile(rf"(?:{source('mail_provider')})(?:\.\w{{2,3}}){{0,2}}", re.I)
PHONE = re.compile(
    r"(?<![\w.-])(?:\+\d(?:[ .()-]{0,2}\d){7,14}"
    r"|(?:[18][ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d\d-?\d\d"
    r"|\(\d\d\) ?\d{4,5}-\d{4}|0\d{2,4}[ /]\d{3,4} ?\d{3,4}|0\d(?:[ .]\d\d){4})(?![\w-])"
)
PHONE_IN_AN_ADDRESS = re.compile(r"(?i:\b(?:tel|sms|sip|whatsapp):|wa\.me/)(\d{7,15})|(\d{7,15})@")
DEVICE = re.compile(
    r"(?<![\w.])(?!(?:127|0|255)\.)(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}"
    r"(?<!\.\d\.\d\.\d)(?!\w|\.\d)"
    r"|\b(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}\b"
)
"""An IP or a MAC address. A version has small numbers."""
TOLL_FREE = re.compile(r"1?8(?:00|33|44|55|66|77|88)\d{7}")
POSTCODE = re.compile(
    r"(?:\b[A-Z]{2},? |, [A-Z][a-z]+(?: [A-Z][a-z]+)?,? |\bUSA, )(\d{5})(?![\d,.]\d|\w)"
    r"|\b([A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)\b"
    r"|(?<=, )(\d{4} ?[A-Z]{2})(?= [A-Z][a-z])"
)

SUFFIXES = source("street_after", "maybe_street_after")
PREFIXES = source("street_before")
UNITS = source("unit")
ENDINGS = source("street_ending")
_UNIT = rf"(?:\.?,? (?:(?i:{UNITS})\.? ?#?|#)(?P<unit>\d+))?"
_HOUSE = r"(?P<house>\d{1,5})[A-Za-zа-я]?\b(?![:.,]\d| ?(?i:uhr|h|am|pm)\b)"
_PROPER = r"[A-ZÀ-ÞА-Я][\w'’-]+"
_PROPER_NAME = rf"(?P<name>(?:(?:[a-z'’]{{1,3}} ?){{0,2}}{_PROPER} ?){{1,4}}?)"
STREET = re.compile(
    rf"(?<![\w$.,:])(?P<house>\d{{1,6}}[A-Za-z]?"
    rf"|(?i:(?:{NUMBER_WORD})(?:[ -](?:{NUMBER_WORD}|hundred)){{0,5}})),?"
    rf"(?P<name>(?: (?:[^\W\d_][\w'’.-]*|\d+(?:st|nd|rd|th))){{1,3}}?)"
    rf" (?P<suffix>(?i:{SUFFIXES}))\b{_UNIT}"
)
OTHER_STREETS = (
    re.compile(rf"\b{_HOUSE},? (?i:{PREFIXES})\.? {_PROPER_NAME}(?! ?{_PROPER})\b{_UNIT}"),
    re.compile(
        rf"\b(?i:{PREFIXES})\.? {_PROPER_NAME},? (?:(?i:{UNITS}|n\w*[º°]?)\.? ?)?{_HOUSE}{_UNIT}"
    ),
    re.compile(
        rf"\b(?P<name>(?:{_PROPER} (?=[A-Z])|[\w-]{{3,}}?)(?i:{ENDINGS}))\.? {_HOUSE}{_UNIT}"
    ),
)
"""With the kind of street before its name, or as the end of it."""
PLAIN_SUFFIX = re.compile(source("street_after"), re.I)
"""Those that mean a street even without a capital, as "drive" and "way" do not."""
POSTCODE_FURTHER_ON = re.compile(r"[^.\n$#]{0,50}?(?<![\w-])(\d{5,6})\b")
POST_BOX = re.compile(rf"\b(?:{source('post_box')}) #?(\d+)", re.I)
DISPLAY_NAME = re.compile(r"\"([^\"<>@\d]{3,60})\" ?<?(?:sips?:|tel:|[\w.+-]+@)")
"""As a call or a mail is addressed."""
BARE_STREET = re.compile(rf"\b(?i:{source('i_am_at')}) {_HOUSE} ({_PROPER})")
HOME_STREET = re.compile(rf"\b(?i:{source('lives_on')}) (\w+(?: \w+)?) (?i:{SUFFIXES})\b")
