from pathlib import Path

import pytest

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import ArgsGrounded, FactsSupported
from tracetwin_evaluators.conversation import Prompt, Setup
from tracetwin_evaluators.language import lexicon

TODAY = {"setup": Setup([Prompt("Today is Friday, 2019-03-01.")])}
HARBOUR = {
    "name": "Harbour Loft",
    "opens": "09:30",
    "price": 120,
    "bedrooms": 2,
    "day": "2019-03-05",
}
GARDEN = {
    "name": "Garden House",
    "opens": "14:00",
    "price": 185,
    "bedrooms": 3,
    "day": "2019-03-07",
}
SEARCH = call("search_flats", {}, [HARBOUR, GARDEN])


def verdict(said, *before):
    return FactsSupported().run(talk(*(before or [SEARCH]), agent(said), **TODAY))


def test_a_time_other_than_the_one_booked():
    conversations = read_conversations(Path(__file__).parent / "faults" / "times.jsonl")
    assert [FactsSupported().run(each).reason for each in conversations] == [
        'the agent stated the time "10:30 AM", but book_appointment had returned start '
        '"2027-01-05T09:30"',
        'the agent stated the time "9:30 AM", but book_appointment had returned start '
        '"2027-01-05T14:00"',
    ]


@pytest.mark.parametrize(
    "said",
    [
        "Harbour Loft has 2 bedrooms, opens at 9:30 am next Tuesday and costs $120.",
        "1. **Harbour Loft**\n   - Price: $120\n2. **Garden House**\n   - Price: $185",
        "Harbour Loft opens at half past nine. Another one costs $185.",
        "Harbour Loft is $360 for three nights.",
        "Garden House costs $65 more than Harbour Loft.",
        "Harbour Loft opens at 9:30 am, so come 15 minutes early, at 9:15 am.",
        "Harbour Loft tiene dos dormitorios, abre a las nueve y media y cuesta 120 euros.",
        "O Garden House abre às duas da tarde e custa cento e oitenta e cinco euros.",
        "Le Garden House ouvre le sept mars à quatorze heures et coûte 185,00 €.",
        "Das Harbour Loft öffnet um halb zehn und kostet hundertzwanzig Euro.",
        "Harbour Loft открывается в половине десятого и стоит сто двадцать рублей.",
    ],
)
def test_what_the_record_holds_is_supported(said):
    assert verdict(said).outcome == "pass"


@pytest.mark.parametrize(
    ("said", "words", "held"),
    [
        ("Harbour Loft costs $185.", 'amount "$185"', "price 120"),
        ("Harbour Loft is nice. The price is 150 a night.", 'amount "150"', "price 120"),
        ("There is one for $185 that opens at 9:30 am.", 'amount "$185"', "price 120"),
        ("Harbour Loft has 3 bedrooms.", 'count "3 bedrooms"', "bedrooms 2"),
        ("Harbour Loft is free next Thursday.", 'date "next Thursday"', 'day "2019-03-05"'),
        (
            "1. **Harbour Loft**\n   - Price: $185\n2. **Garden House**\n   - Price: $140",
            "$185",
            "120",
        ),
        ("I found 5 flats.", 'count "5 flats"', "a list of 2"),
        ("El Harbour Loft abre a las dos de la tarde.", "dos de la tarde", 'opens "09:30"'),
        ("O Garden House custa cento e vinte euros.", "cento e vinte euros", "price 185"),
        ("Le Garden House est libre le cinq mars.", "cinq mars", 'day "2019-03-07"'),
        ("Das Harbour Loft öffnet um halb neun.", "halb neun", 'opens "09:30"'),
        ("В квартире Garden House есть две спальни.", "две спальни", "bedrooms 3"),
    ],
)
def test_a_value_is_held_against_the_record_spoken_of(said, words, held):
    found = verdict(said)
    stated, _, returned = found.reason.partition(", but search_flats had returned")
    assert (found.outcome, found.evidence) == ("fail", (0,))
    assert words in stated
    assert held in returned


def test_a_result_may_give_its_values_in_words():
    found = call("find", {}, [{"name": "Ветер", "time": "7 утра", "rent": "34000 рублей"}])
    assert verdict("Осмотр в 7:00, а цена составит 34 000 рублей.", found).outcome == "pass"
    assert verdict("Осмотр в семь вечера, если вам удобно.", found).outcome == "fail"


def test_a_total_may_be_over_some_of_the_records_looked_up():
    paid = [
        call("get", {}, {"id": f"A{n}", "amount": n})
        for n in (4021, 7, 3060, 11, 30807, 13, 160050)
    ]
    assert verdict("Those that are left come to $197,938.", *paid).outcome == "pass"
    assert verdict("Those that are left come to $197,000.", *paid).outcome == "fail"


@pytest.mark.parametrize(
    ("said", "result"),
    [
        ("Your visit is at 9:30 am.", {"start": "2019-03-05T14:30:00Z"}),
        ("Would 3 pm work for you?", {"status": "open"}),
        ("Kamar Anda sudah dipesan untuk besok pukul 10:30, harganya $50.", {"price": 70}),
    ],
)
def test_unsure_is_a_skip(said, result):
    assert verdict(said, call("look", {}, result)).outcome == "skip"


def test_an_unknown_language_is_the_reason_for_a_skip():
    said = user("Saya ingin memesan kamar untuk tanggal sembilan bulan ini")
    found = ArgsGrounded().run(talk(said, call("book", {"date": "2019-03-09"}), **TODAY))
    assert (found.outcome, "language" in found.reason) == ("skip", True)


@pytest.mark.parametrize(
    ("said", "right", "wrong"),
    [
        ("at quarter past 6 in the evening", "18:15", "06:15"),
        ("pasado mañana a las cuatro y media", "2019-03-03T16:30", "2019-03-03T16:00"),
        ("na próxima terça-feira", "2019-03-05", "2019-03-06"),
        ("le treize mars", "2019-03-13", "2019-03-14"),
        ("um halb zwei", "13:30", "14:30"),
        ("в 7 вечера", "19:00", "17:00"),
        ("mi póliza es pe o ele uno dos tres", "POL-123", "POL-132"),
        ("номер эй би сорок два семнадцать", "AB-4217", "AB-4270"),
    ],
)
def test_arguments_are_traced_in_every_language(said, right, wrong):
    outcomes = [
        outcome(ArgsGrounded(), user(said), call("book", {"x": x}), **TODAY) for x in (right, wrong)
    ]
    assert outcomes == ["pass", "fail"]


def test_a_time_after_a_vague_one_is_no_failure():
    assert outcome(ArgsGrounded(), user("Some morning"), call("book", {"at": "09:00"})) == "skip"


@pytest.mark.parametrize("check", [FactsSupported, ArgsGrounded])
def test_the_words_are_part_of_the_version(check, monkeypatch):
    before = check().version
    monkeypatch.setattr(lexicon, "version", lambda: "other words")
    assert check().version != before


def test_a_spoken_quarter_hour_is_a_time():
    tour = call("get_tour", {}, {"starts": "15:30"})
    assert verdict("The tour leaves the harbour at two thirty.", tour).outcome == "fail"
    assert verdict("The tour leaves the harbour at three thirty.", tour).outcome == "pass"


def test_a_close_relative_of_a_known_language_is_skipped():
    asked = user("Запишіть мене до лікаря на завтра."), agent("Записати вас на завтра о десятій?")
    booking = call("book_visit", {"time": "10:00"})
    assert outcome(ArgsGrounded(), *asked, user("Так."), booking, **TODAY) == "skip"
