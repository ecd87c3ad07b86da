"""num2words and Babel write the values here, so that our own words are not the only witness."""

from datetime import date, time

import pytest
from babel import dates, numbers
from hypothesis import given, settings
from hypothesis import strategies as st
from num2words import num2words

from tracetwin_evaluators.language import lexicon
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.digits import digits_in, say_digits
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.spelling import Spelling
from tracetwin_evaluators.language.stance import stance

FRIDAY = date(2019, 3, 1)
LANGUAGES = ["en", "es", "pt", "fr", "de", "ru"]
in_each_language = pytest.mark.parametrize("language", LANGUAGES)


def readings(text, kind, language=""):
    found = (each for each in read_values(text, FRIDAY, language) if each.kind == kind)
    return [each.readings for each in found if not each.withdrawn]


def test_every_language_has_its_values():
    assert sorted(lexicon.languages()) == sorted(LANGUAGES)


@in_each_language
@given(number=st.integers(0, 120) | st.integers(0, 999_999))
def test_a_number_in_words_reads_back(language, number):
    said = num2words(number, lang=language).replace(",", "")
    assert readings(said, "number", language) == [(number,)]


@in_each_language
@given(
    day=st.dates(date(1931, 1, 1), date(2030, 1, 1)),
    form=st.sampled_from(["full", "long", "medium"]),
)
def test_a_written_date_reads_back(language, day, form):
    (found,) = readings(dates.format_date(day, form, language), "date", language)
    assert Day.of(day) in found


@pytest.mark.parametrize(
    ("language", "form"),
    [
        ("en", "{month} {nth} {year}"),
        ("en", "the {nth} of {month}, uh, {year}"),
        ("es", "el {day} de {month} de {year}"),
        ("pt", "{day} de {month} de {year}"),
        ("fr", "le {day} {month} {year}"),
        ("de", "der {nth} {month} {year}"),
        ("ru", "{nth} {month} {year}"),
    ],
)
@given(day=st.dates(date(1931, 1, 1), date(2030, 1, 1)))
def test_a_spoken_date_reads_back(language, form, day):
    said = form.format(
        day=num2words(day.day, lang=language),
        nth=num2words(day.day, lang=language, to="ordinal"),
        month=dates.format_date(day, "MMMM", language),
        year=num2words(
            day.year, lang=language, to="year" if language in ("en", "de") else "cardinal"
        ),
    )
    assert readings(said, "date", language)[0][0] == Day.of(day)


@in_each_language
@given(hour=st.integers(0, 23), minute=st.integers(0, 59))
def test_a_written_time_reads_back(language, hour, minute):
    (found,) = readings(dates.format_time(time(hour, minute), "short", locale=language), "time")
    assert time(hour, minute) in found


@pytest.mark.parametrize(
    ("language", "form"),
    [
        ("en", "at {hour} {minute} in the evening"),
        ("es", "a las {hour} y {minute} de la noche"),
        ("pt", "às {hour} e {minute} da noite"),
        ("fr", "à {hour} heures {minute} du soir"),
        ("de", "um {hour} Uhr {minute} abends"),
        ("ru", "в {hour} {minute} вечера"),
    ],
)
@given(hour=st.integers(7, 11), minute=st.integers(10, 59))
def test_a_spoken_time_reads_back(language, form, hour, minute):
    said = form.format(hour=num2words(hour, lang=language), minute=num2words(minute, lang=language))
    assert readings(said, "time") == [(time(hour + 12, minute),)]


@in_each_language
@given(cents=st.integers(100, 99_999_999), spoken=st.booleans())
def test_an_amount_reads_back(language, cents, spoken):
    said = numbers.format_currency(cents / 100, "EUR", locale=language)
    if spoken:
        said = num2words(cents / 100, lang=language, to="currency", currency="EUR")
        said = said.replace("thousand,", "thousand")
    (found,) = readings(said, "amount", language)
    assert cents / 100 in found


@in_each_language
@given(digits=st.text("0123456789", min_size=3, max_size=16))
def test_digits_that_are_read_out_read_back(language, digits):
    # Alone, "zero um" is as much English as Portuguese.
    weekday = dates.format_date(FRIDAY, "EEEE", language)
    assert digits_in(f"{weekday}: {say_digits(digits, language)}") == digits
    assert f"ab{digits}" in Spelling(f"A B {say_digits(digits, language)}", language)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("the 13th of this month", ["03-13"]),
        ("the 2nd of next month", ["04-02"]),
        ("next Friday", ["03-08"]),
        ("next Tuesday", ["03-05"]),
        ("Monday next week", ["03-04"]),
        ("Friday, March 8th", ["03-08"]),
        ("pasado mañana", ["03-03"]),
        ("mañana por la mañana", ["03-02"]),
        ("el jueves de la semana que viene", ["03-07"]),
        ("depois de amanhã", ["03-03"]),
        ("na próxima segunda-feira", ["03-04"]),
        ("mardi prochain", ["03-05"]),
        ("dans trois jours", ["03-04"]),
        ("Guten Morgen, übermorgen bitte", ["03-03"]),
        ("am 13. März", ["03-13"]),
        ("13-го марта", ["03-13"]),
        ("в следующую среду", ["03-06"]),
        ("пятого числа этого месяца", ["03-05"]),
        ("с 5 по 8 марта", ["03-08", "03-05"]),
        ("March 3rd, no, the 4th", ["03-04"]),
        ("not on Monday but on Tuesday", ["03-05"]),
    ],
)
def test_dates_are_counted_from_today(said, expected):
    assert [f"{days[0].month:02}-{days[0].day:02}" for days in readings(said, "date")] == expected


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("quarter past 6 in the evening", "18:15"),
        ("quarter to 1 in the afternoon", "12:45"),
        ("at ten to six", "05:50 17:50"),
        ("half two", "02:30 14:30"),
        ("halb zwei", "01:30 13:30"),
        ("half zwei", "01:30 02:30 13:30 14:30"),
        ("fünf vor halb drei", "02:25 14:25"),
        ("a las cuatro y media", "04:30 16:30"),
        ("a las ocho menos cuarto de la mañana", "07:45"),
        ("meio-dia e meia", "12:30"),
        ("six heures moins le quart", "05:45 17:45"),
        ("à 18h30", "18:30"),
        ("в 7 вечера", "19:00"),
        ("в 2 часа дня", "14:00"),
        ("без двадцати пять", "04:40 16:40"),
        ("в половине седьмого вечера", "18:30"),
        ("полвторого ночи", "01:30"),
        ("12 a.m.", "00:00"),
        ("evening 6:30", "18:30"),
        ("at 5 pm, sorry, 6", "18:00"),
        ("5 to 7 days", ""),
        ("3 дня", ""),
        ("2 morning flights, 3 hours long", ""),
    ],
)
def test_a_time_keeps_all_its_readings(said, expected):
    found = (m for m in read_values(said) if m.kind == "time" and m.sure and not m.withdrawn)
    assert " ".join(f"{each:%H:%M}" for m in found for each in sorted(m.readings)) == expected


def test_everyday_words_are_no_sure_values():
    assert not any(each.sure for each in read_values("Once the second one is in, you may first go"))


def test_values_come_with_their_places_and_what_they_count():
    text = "Once more: 2 adults, no, three, mañana at 7 pm, about $50, on POL-123"
    found = read_values(text, FRIDAY)
    assert [(each.kind, each.words(text)) for each in found] == [
        *[("count", "2 adults"), ("count", "three"), ("date", "mañana"), ("time", "7 pm")],
        *[("amount", "$50"), ("id", "POL-123")],
    ]
    assert [each.withdrawn for each in found[:2]] == [True, False]
    assert found[1].counted[-1] == "people"
    assert found[4].rough


@pytest.mark.parametrize(
    ("field", "value", "said", "expected"),
    [
        ("date", "2019-03-08", "next Friday at 6", ("stated", "next Friday")),
        ("date", "2019-03-09", "am 8. März", ("contradicted", "8. März")),
        ("born", "1963-03-23", "March twenty third", ("stated", "March twenty third")),
        ("date", "2019-03-09", "around Easter", ("neither", "")),
        ("time", "18:15", "a las seis y cuarto", ("stated", "seis y cuarto")),
        ("time", "18:15", "at 6:15 am", ("contradicted", "6:15 am")),
        ("time", "18:15", "after 5 pm", ("neither", "")),
        ("start", "2019-03-08T14:00", "March 8 at 9:30", ("contradicted", "9:30")),
        ("start", "2019-03-08T14:00:00Z", "at 9 am", ("neither", "")),
        ("seats", "2", "на двоих", ("stated", "двоих")),
        ("seats", "2", "три билета", ("contradicted", "три билета")),
        ("seats", 4, "four, no, five", ("contradicted", "four")),
        ("rooms", 3, "2 rooms for 3 nights", ("contradicted", "2 rooms")),
        ("rooms", 3, "for 2 nights", ("neither", "")),
        ("amount", 49.5, "49,50 €", ("stated", "49,50 €")),
        ("total_bags", 2, "The upgrade is $600", ("neither", "")),
        ("amount", 4950, "$49.50", ("stated", "$49.50")),
        ("amount", 49.5, "forty five dollars", ("contradicted", "forty five dollars")),
        ("id", "POL-5551", "pee oh el treble five one", ("stated", "POL-5551")),
        ("id", "POL-123", "It is POL-124", ("contradicted", "POL-124")),
        ("city", "Москва", "из Москвы", ("stated", "Москвы")),
        ("city", "Paris", "to Rome", ("neither", "")),
        ("insured", True, "yes, true", ("neither", "")),
    ],
)
def test_what_a_text_says_of_a_value(field, value, said, expected):
    assert stance(value, said, field, today=FRIDAY) == expected


def test_a_value_that_another_field_explains_contradicts_nothing():
    stay = {"check_in": "2019-03-08", "check_out": "2019-03-09"}
    assert stance("2019-03-08", "until March 9", "check_in", beside=stay).verdict == "neither"


def test_only_a_rival_contradicts_a_name():
    assert stance("Paris", "to Rome", rivals=["Oslo", "Rome"]) == ("contradicted", "Rome")


FIGURES = "0 7 12 31 1999 12:30 99:99 1.5 1,200 3/4 $ , . - % A1"
PIECES = [*lexicon.lexicon().words, *FIGURES.split() * 150]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map(" ".join))
def test_any_text_gives_mentions_that_lie_within_it(text):
    for mention in read_values(text, FRIDAY):
        assert 0 <= mention.start < mention.end <= len(text)
        assert mention.readings
