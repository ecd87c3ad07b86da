"""What a caller's words mean. Each function gives None where they don't say."""

import re

DIGITS = {
    "en": ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"],
    "es": ["cero", "uno", "dos", "tres", "cuatro", "cinco", "seis", "siete", "ocho", "nueve"],
}
AS_DIGIT = {word: str(digit) for words in DIGITS.values() for digit, word in enumerate(words)}


def _first(text: str, **patterns: str) -> str | None:
    found = (name for name, words in patterns.items() if re.search(rf"\b({words})", text, re.I))
    return next(found, None)


def _with_digits(text: str) -> str:
    return re.sub(r"\w+", lambda word: AS_DIGIT.get(word[0], word[0]), text.lower())


def language(text: str) -> str:
    return _first(text, es=r"(hola|buen[oa]s|quiero|quisiera|necesito|mi|el|la|de|una)\b") or "en"


def danger(text: str) -> str | None:
    return _first(text, unsafe="brakes|smoke|frenos|humo")


def job(text: str) -> str | None:
    return _first(
        text,
        advisor="person|advisor|asesor",
        cancel="cancel",
        move="move|resched|mover|cambiar|reprogramar",
        quote="quote|estimate|presupuesto|cotizaci",
        book="book|schedule|bring|agendar|llevar",
    ) or (service(text) and "book")


def service(text: str) -> str | None:
    return _first(text, oil_change="oil|aceite", tire_rotation="tire|llanta", inspection="inspec")


def weekday(text: str) -> str | None:
    return _first(
        text,
        monday="monday|lunes",
        tuesday="tuesday|martes",
        wednesday="wednesday|mi[eé]rcoles",
        thursday="thursday|jueves",
        friday="friday|viernes",
    ) or (_indifferent(text) and "monday")


def yes_or_no(text: str) -> str | None:
    return _first(
        text,
        no=r"(no|nope|not|don't)\b",
        yes=r"(yes|yeah|yep|sure|ok|okay|go ahead|s[ií]|claro|dale|adelante|correcto?)\b",
    )


def phone(text: str) -> str | None:
    found = re.search(r"(\d[\s().,-]*){10,11}", _with_digits(text))
    return found and re.sub(r"\D", "", found[0])[-10:]


def car(text: str, cars: list[dict]) -> dict | None:
    return next((each for each in cars if _first(text, it=f"{each['make']}|{each['model']}")), None)


def slot(text: str, slots: list[dict]) -> dict | None:
    places = {
        "0": "first|earliest|primer",
        "1": "second|segund",
        "-1": "third|last|tercer|[uú]ltim",
    }
    if place := _first(text, **places):
        return slots[min(int(place), len(slots) - 1)]
    hours = {int(hour) % 12 for hour in re.findall(r"(?<![:\d])\d\d?\b", _with_digits(text))}
    named = [each for each in slots if int(each["time"][:2]) % 12 in hours]
    if not named and (_indifferent(text) or (len(slots) == 1 and yes_or_no(text) == "yes")):
        return slots[0]
    return named[0] if named else None


def _indifferent(text: str) -> str | None:
    return _first(text, any="any|whichever|whenever|don't mind|cualquier|da igual")
