"""Personal values are found in any form that answers a question for one, and nothing else is."""

import re
from pathlib import Path

import pytest

from tests.monitor.privacy.test_secrets import as_it_was, said, spans_of
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin_connectors import read_conversations


def pseudonymised(*lines):
    return said(Pseudonymiser(b"key").conversation(as_it_was(spans_of(*lines))))


@pytest.mark.parametrize(
    "case",
    [
        ("欧阳|娜娜", "May I have your name?", "欧阳娜娜"),
        ("王小明", "请问您贵姓？", "我叫王小明"),
        ("محمد|الحسيني", "Who's calling?", "محمد الحسيني"),
        ("सुनीता", "आपका नाम क्या है?", "मेरा नाम सुनीता है"),
        ("Иванов|Пётр|Сергеевич", "Как к вам обращаться?", "Иванов Пётр Сергеевич"),
        ("Hope|Winter", "Name on the booking?", "Hope Winter"),
        ("Linden|10115", "Wie lautet Ihre Adresse?", "Lindenstraße 14, 10115 Berlin"),
        ("Kupfergraben|10117", "Where do you live?", "Am Kupfergraben 6a, 10117 Berlin"),
        ("Serrano|28001", "¿Su dirección?", "Calle de Serrano 41, 28001 Madrid"),
        ("建国路", "What's the delivery address?", "北京市朝阳区建国路88号"),
        ("1234567", "And your passport?", "D1234567"),
        ("four four two", "What's your member ID?", "a b four four two nine one"),
        ("darkwizard", "What's your username?", "darkwizard"),
        (
            "oh one eight",
            "Your phone?",
            "four one five",
            "mm-hm",
            "five five five oh one eight two",
        ),
        ("lucia|ferrer", "¿Su correo?", "lucia punto ferrer arroba gmail punto com"),
        ("5550187", "Hi", "Go", {"to": "whatsapp:+14155550187"}),
        ("jane|doe", "Hi", "Go", {"url": "https://x.example/?email=jane.doe%40corp.example"}),
        ("88213", "Hi", "Go", {"patient_id": "PT-88213"}),
        ("88213", "Hi", "Go", {"tags": ["customer:88213"]}),
        ("Goikoetxea", "Hi", "Go", {"apellido": "Goikoetxea"}),
    ],
    ids=lambda case: case[0],
)
def test_a_personal_value_is_found(case):
    gone, *lines = case
    assert not re.search(gone, pseudonymised(*lines))


@pytest.mark.parametrize(
    "lines",
    [
        ("Thanks, your date of birth matches. When would you like to come in?", "june eleventh"),
        ("Hola, ¿en qué le ayudo?", "hola quiero cancelar mi cita porque tengo dolores fuertes"),
        ("Guten Tag", "Ich brauche einen Termin zur Zahnreinigung. Meine Krankenkasse zahlt."),
        ("Здравствуйте", "Запишите меня к терапевту на завтра"),
        ("Can I have your name?", "Why do you need that?"),
        ("What's the name of the restaurant?", "Golden Lotus"),
    ],
)
def test_nothing_else_is_taken_for_one(lines):
    assert pseudonymised(*lines) == said(as_it_was(spans_of(*lines)))


def test_a_spoken_birth_date_is_replaced_and_the_talk_around_it_stays():
    for call in read_conversations(Path(__file__).with_name("birth-dates.jsonl")):
        safe = Pseudonymiser(b"key").conversation(call)
        before, after = ([m.content for _, m in each.messages("user")] for each in (call, safe))
        assert after[0] == before[0]
        assert after[2].split()[:3] != before[2].split()[:3]
        assert len(after[2].split()) >= len(before[2].split()) - 1
