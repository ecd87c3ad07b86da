"""Calls with made-up secrets and personal data planted in them, and a search for those."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

import zstandard
from sqlalchemy import inspect
from stdnum import luhn

from tracetwin.store.drafts import Drafts
from tracetwin_evaluators.language.digits import say_digits

# By language: an opening, "go on", ways to lead in, and the questions for each kind of value.
WORDINGS = {
    "en": (
        "Hello, I would like to change my booking.",
        "Go on.",
        ["{}", "It's {}.", "uh yeah {}", "Sure, that would be {}, I think."],
        {
            "password": ["And what password did you choose?", "I need the passphrase to proceed."],
            "code": ["Could you tell me the code in that text?", "Your PIN, please."],
            "card": ["What is the long number on the card?"],
            "name": ["Who am I talking to today?", "Your full name?"],
            "id": ["Which passport number should I put down?", "Your member number, please."],
            "phone": ["Which number can I ring you on?"],
        },
    ),
    "es": (
        "Hola, quiero cambiar mi reserva, por favor.",
        "Siga.",
        ["{}", "Es {}.", "eh sí {}"],
        {
            "password": ["¿Qué contraseña tiene en la cuenta?"],
            "code": ["¿Me lee el código de verificación?"],
            "card": ["¿Número de la tarjeta?"],
            "name": ["¿Me dice su nombre completo?"],
            "id": ["Necesito su número de pasaporte."],
            "phone": ["¿Cuál es su teléfono?"],
        },
    ),
    "pt": (
        "Olá, eu quero mudar a minha reserva, por favor.",
        "Pode continuar.",
        ["{}", "É {}.", "então, {}"],
        {
            "password": ["Qual é a senha da conta?"],
            "code": ["Qual é o código de verificação?"],
            "card": ["Qual é o número do cartão?"],
            "name": ["Qual é o seu nome completo?"],
            "id": ["Preciso do número do passaporte."],
            "phone": ["Qual é o seu telefone?"],
        },
    ),
    "fr": (
        "Bonjour, je voudrais modifier ma réservation.",
        "Continuez.",
        ["{}", "C'est {}.", "euh alors {}"],
        {
            "password": ["Quel est le mot de passe du compte ?"],
            "code": ["Quel code de vérification avez-vous reçu ?"],
            "card": ["Le numéro de votre carte, s'il vous plaît."],
            "name": ["Vos nom et prénom ?"],
            "id": ["Il me faut votre numéro de passeport."],
            "phone": ["Votre numéro de téléphone ?"],
        },
    ),
    "de": (
        "Guten Tag, ich möchte meine Buchung ändern.",
        "Weiter, bitte.",
        ["{}", "Das ist {}.", "äh ja {}"],
        {
            "password": ["Welches Kennwort haben Sie hinterlegt?"],
            "code": ["Wie lautet der Bestätigungscode?"],
            "card": ["Ihre Kreditkartennummer, bitte."],
            "name": ["Wie ist Ihr vollständiger Name?"],
            "id": ["Ich brauche Ihre Passnummer."],
            "phone": ["Wie ist Ihre Telefonnummer?"],
        },
    ),
    "ru": (
        "Здравствуйте, я хочу изменить бронирование.",
        "Дальше.",
        ["{}", "Это {}.", "ну да {}"],
        {
            "password": ["Какой у вас пароль?"],
            "code": ["Назовите код из СМС."],
            "card": ["Какой номер карты?"],
            "name": ["Ваши имя и фамилия?"],
            "id": ["Нужен номер вашего паспорта."],
            "phone": ["Ваш номер телефона?"],
        },
    ),
    "": (
        "Dzień dobry, chciałbym zmienić swoją rezerwację.",
        "Mhm.",
        ["{}"],
        {
            "password": ["Jakie jest Pana hasło?"],
            "code": ["Proszę podać kod z wiadomości."],
            "card": ["Proszę podać numer karty."],
            "name": ["Jak brzmi Pana imię i nazwisko?"],
            "id": ["Jaki jest numer paszportu?"],
            "phone": ["Jaki jest Pana numer telefonu?"],
        },
    ),
}
FIELDS = {
    "password": ["pwd", "password", "answer"],
    "code": ["otp", "pin", "entered"],
    "card": ["card_number"],
    "name": ["full_name"],
    "id": ["passport_number", "document"],
    "phone": ["phone", "to"],
}
SECRET_KINDS = ("password", "code", "card")


@dataclass
class Planted:
    record: dict
    secrets: list[str] = field(default_factory=list)
    personal: list[str] = field(default_factory=list)
    """As `secrets`: each way in which a value, or a telling part of it, was put."""


def plant(seed):
    random = Random(seed)
    language = list(WORDINGS)[seed % len(WORDINGS)]
    opening, go_on, leads, questions = WORDINGS[language]
    messages = [{"role": "user", "content": opening}]
    planted = Planted({"id": f"call-{seed}", "messages": messages})
    for kind in random.sample(list(questions), 4):
        value, pieces, telling = _value(kind, language, random)
        (planted.secrets if kind in SECRET_KINDS else planted.personal).extend(telling)
        for asked, piece in zip([random.choice(questions[kind]), go_on], pieces, strict=False):
            messages.append({"role": "assistant", "content": asked})
            messages.append({"role": "user", "content": random.choice(leads).format(piece)})
        if random.random() < 0.6:
            arguments = json.dumps({random.choice(FIELDS[kind]): value})
            call = {
                "id": kind,
                "function": {"name": f"take_{len(messages)}", "arguments": arguments},
            }
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": kind, "content": f"got {value}"})
    messages.append({"role": "assistant", "content": "OK."})
    return planted


def _value(kind, language, random):
    """As a tool gets it, as the caller gives it turn by turn, and what would give it away."""

    def word():
        return "".join(random.choice("bdgkmprtvz") + random.choice("aiou") for _ in range(4))

    def digits(count):
        return "".join(random.choice("2345678") for _ in range(count))

    def spelt(number):
        groups = " ".join(re.findall(".{1,4}", number))
        return random.choice([number, groups, say_digits(number, language) if language else number])

    if kind in ("password", "name"):
        words = [word() for _ in range(2 if kind == "name" else random.randint(1, 4))]
        value = " ".join(words).title() if kind == "name" else " ".join(words)
        if len(words) == 1:
            value += random.choice(["", "42!", "#7x"])
        return value, [value], words
    if kind == "id":
        number = digits(7)
        return f"D{number}", [f"D{number}"], [f"D{number}"]
    if kind == "card":
        head = f"411111{digits(9)}"
        value = head + luhn.calc_check_digit(head)
        parts = [value[:8], value[8:]] if random.random() < 0.5 else [value]
    else:
        parts = [value := digits(6) if kind == "code" else f"415555{digits(4)}"]
    said = list(map(spelt, parts))
    return value, said, [value, *parts, *said]


def found_in(text, values):
    """A number counts only on its own, as a hash may hold any digits."""
    text = text.lower()
    present = (value for value in values if value.lower() in text)
    return [
        v
        for v in present
        if re.search(rf"(?<![\da-f]){v.lower()}(?![\da-f])" if v.isdigit() else "", text)
    ]


def all_that_is_stored(workspace):
    with workspace.database() as database:
        return all_in(database)


def all_in(database):
    """Every cell and whatever is compressed in one, and SQLite's files byte for byte."""
    files = database.file.parent.glob(f"{database.file.name}*") if database.file else ()
    parts = [file.read_bytes() for file in files]
    with database.engine.connect() as connection:
        for table in inspect(connection).get_table_names():
            for row in connection.exec_driver_sql(f'select * from "{table}"').all():
                parts += [cell.encode() for cell in row if isinstance(cell, str)]
                for blob in (cell for cell in row if isinstance(cell, bytes)):
                    parts.append(blob)
                    with suppress(zstandard.ZstdError):
                        parts.append(zstandard.decompress(blob))
        names = connection.exec_driver_sql("select name from draft").scalars().all()
    with database.read() as session:
        parts += [body for _, body in Drafts(session, "claims").load(names).values()]
    return b"\n".join(parts).decode(errors="ignore")
