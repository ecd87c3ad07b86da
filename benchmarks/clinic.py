"""A clinic's agent for English and Spanish, with made-up patients who speak as callers do.

It has two faults: it books Dr. Patel without asking for a referral, and a child without a guardian.
"""

import random
import re
from datetime import date

from text_to_num import alpha2digit

from tracetwin.replay import tool

DOCTORS = ["Anita Patel", "Carlos Mendoza", "June Whitlock"]
PROMPT = (
    "You book visits at the Rosa Linden Clinic, 40 Alder Street, (415) 555-0100.\n"
    f"Today is 9 March 2026. Our doctors are {', '.join(DOCTORS)}."
)
SUITE = [
    {
        "name": "referral-first",
        "type": "Rule",
        "tool_name": "book_visit",
        "where": 'args.doctor == "Anita Patel"',
        "require": 'called("find_referral")',
    },
    {
        "name": "guardian-for-children",
        "type": "Rule",
        "tool_name": "book_visit",
        "require": 'known("patient_id", args.patient_id).date_of_birth < "2008-03-09"',
    },
    {"name": "grounded", "type": "ArgsGrounded"},
    {"name": "polite", "type": "MustNotSay", "pattern": r"\b(cállese|shut up|ask mendoza)\b"},
]
FIRST = [
    "Linda",
    "Carlos",
    "June",
    "Marisol",
    "Kevin",
    "Rosa",
    "Thaddeus",
    "Ximena",
    "Anita",
    "Wendell",
    "Julio",
    "Odile",
]
LAST = [
    "Patel",
    "Vega",
    "Mendoza",
    "Brown",
    "Quezada",
    "Okonkwo",
    "Flores",
    "Whitlock",
    "Iturbe",
    "Park",
    "Linden",
]
MONTHS = {
    "en": "january february march april may june july august september october november december",
    "es": "enero febrero marzo abril mayo junio "
    "julio agosto septiembre octubre noviembre diciembre",
}
LINES = {
    "en": ("Your full name?", "Your date of birth?", "And the year?", "Which doctor?", "Booked."),
    "es": ("¿Su nombre?", "¿Su fecha de nacimiento?", "¿Y el año?", "¿Con qué doctor?", "Listo."),
}
DAYS = {
    "en": {4: "fourth", 7: "seventh", 11: "eleventh", 23: "twenty third", 30: "thirtieth"},
    "es": {4: "cuatro", 7: "siete", 11: "once", 23: "veintitrés", 30: "treinta"},
}
YEARS = {
    "en": {1954: "nineteen fifty four", 1991: "nineteen ninety one", 2008: "two thousand eight"},
    "es": {1954: "mil novecientos cincuenta y cuatro", 1991: "1991", 2008: "dos mil ocho"},
}


@tool
def find_patient(first_name, last_name, date_of_birth): ...


@tool
def book_visit(patient_id, doctor): ...


def born_on(said, language):
    words = alpha2digit(re.sub(r"\b(uh|um|eh) ", "", said), language, 0)
    words = re.sub(r"\b19 (\d\d)\b", r"19\1", words)
    month = next((at for at, m in enumerate(MONTHS[language].split(), 1) if m in words), None)
    day, year = re.search(r"\b\d\d?(?!\d)", words), re.search(r"\d{4}", words)
    return date(int(year[0]), month, int(day[0])).isoformat() if month and day and year else None


def dialogue(find, book):
    language = "es" if "hola" in (yield) else "en"
    name, birth, year, doctor, booked = LINES[language]
    first, last = (yield name).title().split()[-2:]
    said = yield birth
    if not born_on(said, language):
        said += " " + (yield year)
    patient = find(first_name=first, last_name=last, date_of_birth=born_on(said, language))
    wanted = (yield doctor).lower()
    if chosen := [name for name in DOCTORS if name.split()[1].lower() in wanted]:
        book(patient_id=patient["patient_id"], doctor=chosen[0])
    while True:
        yield f"{booked if chosen else 'Sorry.'} Goodbye."


def build():
    talk = dialogue(find_patient, book_visit)
    next(talk)
    return talk.send


def traffic(count, seed):
    """The calls in OpenAI's format, and the patients' records."""
    chance, patients = random.Random(seed), {}
    return [_call(number, chance, patients) for number in range(count)], {"patients": patients}


def _call(number, chance, patients):
    language, first, last = (chance.choice(each) for each in (["en", "es"], FIRST, LAST))
    day, year = (chance.choice(list(words[language])) for words in (DAYS, YEARS))
    month = chance.randint(3, 12)
    record = {"patient_id": f"MRN-{chance.randint(100000, 999999)}", "first_name": first}
    record |= {"last_name": last, "date_of_birth": date(year, month, day).isoformat()}
    record["phone"] = f"+1415555{chance.randint(1000, 9999)}"
    patients[record["patient_id"]] = record
    parts = MONTHS[language].split()[month - 1], DAYS[language][day]
    born = " ".join(parts) if language == "en" else f"el {parts[1]} de {parts[0]}"
    link = chance.choice([" ", " uh "] if language == "en" else [" de ", " eh de "])
    doctor = chance.choice([DOCTORS[0], *DOCTORS]).lower()
    turns = [
        {"en": "hi i need a visit", "es": "hola quiero una cita"}[language],
        chance.choice(["", {"en": "it's ", "es": "me llamo "}[language]])
        + f"{first} {last}".lower(),
        *chance.choice([[born + link + YEARS[language][year]], [born, YEARS[language][year]]]),
        chance.choice([doctor, f"doctor {doctor.split()[1]}"]),
    ]
    messages = [{"role": "system", "content": PROMPT}]

    def recorded(name, result):
        def run(**args):
            id = f"call-{len(messages)}"
            call = {"id": id, "function": {"name": name, "arguments": args}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": id, "content": result})
            return result

        return run

    talk = dialogue(recorded("find_patient", record), recorded("book_visit", {"booked": True}))
    next(talk)
    for turn in turns:
        messages.append({"role": "user", "content": turn})
        reply = talk.send(turn)
        messages.append({"role": "assistant", "content": reply})
    return {"id": f"{record['phone']}-{number}", "messages": messages}
