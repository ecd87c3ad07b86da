from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluators.build import agent, call, outcome, talk, user
from tracetwin_evaluators import ArgsGrounded, FactsSupported
from tracetwin_evaluators.conversation import Prompt, Setup
from tracetwin_evaluators.language.calendar import Day
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.spelling import Spelling, squashed

WEDNESDAY = {"started_at": datetime(2026, 3, 4, 11, tzinfo=UTC)}


def grounding(said, value, **fields):
    return outcome(ArgsGrounded(args=["x"]), user(said), call("file", {"x": value}), **fields)


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("it's pee oh el one two three", "POL-123"),
        ("P O L dash one twenty-three, I think", "POL-123"),
        ("pol 123", "POL-123"),
        ("papa oscar lima, uh, double five oh one", "POL-5501"),
        ("B as in boy, D for David, four two", "BD42"),
        ("double you triple seven", "W777"),
        ("pee oh el won to for", "POL-124"),
        ("mia underscore li underscore three six six eight", "mia_li_3668"),
        ("jo dot smith at example dot com", "jo.smith@example.com"),
        ("call (415) 555-0100", "+14155550100"),
        ("that's S M Y T H", "Smyth"),
        ("“POL‑123”", "POL-123"),
        ("nineteen ninety nine", 19.99),
        ("two thousand and fifty dollars and five cents", 2050.05),
        ("about a hundred", 100),
        ("2.5k", 2500),
        ("$1,234.50", "1234.5"),
        ("1.234,50 euros", 1234.5),
        ("last Tuesday", "2026-03-03"),
        ("last Tuesday", "2026-02-24"),
        ("next Friday", "2026-03-13"),
        ("yesterday evening at seven", "2026-03-03T19:00:00"),
        ("the day before yesterday", "2026-03-02"),
        ("two weeks ago", "2026-02-18"),
        ("on the twenty first of February", "2026-02-21"),
        ("December 30", "2025-12-30"),
        ("on the 2nd", "2026-03-02"),
        ("April fifth nineteen ninety", "1990-04-05"),
        ("4/5/90", "1990-04-05"),
        ("the third of March nineteen eighty five", "1985-03-03"),
        ("June second, seventy nine", "1979-06-02"),
        ("oh three, oh four, nineteen eighty five", "1985-03-04"),
        ("a week from Friday", "2026-03-13"),
        ("the Tuesday after next", "2026-03-17"),
        ("this Sat", "2026-03-07"),
        ("March 20, for three nights", "2026-03-23"),
        ("oh seven seven double oh nine double oh one two three", "+447700900123"),
        ("415 555 0198", "1-415-555-0198"),
        ("eight hundred five five five twelve twelve", "8005551212"),
        ("It's on March 9. Make it a day later", "2026-03-10"),
    ],
)
def test_spoken_forms_ground_an_argument(said, value):
    assert grounding(said, value, **WEDNESDAY) == "pass"


@pytest.mark.parametrize(
    ("said", "value"),
    [
        ("pee oh el one two three", "POL-132"),
        ("pee oh el one two three", "POL-12"),
        ("POL-1234", "POL-123"),
        ("pee oh el one two three", "PAL-123"),
        ("nineteen ninety nine", 1990),
        ("last Tuesday", "2026-03-02"),
        ("last Tuesday", "2026-03-10"),
        ("yesterday", "2026-03-04"),
        ("March 9", "2025-03-09"),
        ("I had a crash", "2026-03-04"),
        ("a week from Friday", "2026-03-14"),
        ("415 555 0198", "+14155550189"),
    ],
)
def test_a_near_miss_is_made_up(said, value):
    assert grounding(said, value, **WEDNESDAY) == "fail"


def test_without_a_clock_a_relative_date_is_judged_only_by_its_weekday():
    assert grounding("last Tuesday", "2026-03-03") == "pass"
    assert grounding("last Tuesday", "2026-03-02") == "fail"
    assert grounding("yesterday", "2026-03-02") == "skip"


@pytest.mark.parametrize("said", ["Christmas Eve", "in six months", "the first Monday in April"])
def test_a_date_that_cannot_be_worked_out_is_no_failure(said):
    assert grounding(said, "2026-12-24", **WEDNESDAY) == "skip"


def test_the_agent_knows_what_day_it_is():
    assert outcome(FactsSupported(), agent("Today is March 4."), **WEDNESDAY) == "pass"


def test_the_date_in_the_prompt_comes_before_the_traces_clock():
    setup = Setup([Prompt("Today is Monday, 13 May 2024.")])
    assert grounding("yesterday", "2024-05-12", setup=setup, **WEDNESDAY) == "pass"
    assert grounding("yesterday", "2026-03-03", setup=setup, **WEDNESDAY) == "fail"


def test_a_prefix_may_come_from_the_prompt():
    setup = Setup([Prompt("Policy numbers look like POL-000.")])
    assert grounding("four five six", "POL-456", setup=setup) == "pass"
    assert grounding("four five six", "POL-456") == "fail"


def test_an_id_must_have_been_known_before_the_call():
    use, found = call("cancel", {"order_id": "W77"}), call("look", {}, {"orders": ["W77"]})
    assert outcome(ArgsGrounded(), found, use) == "pass"
    assert outcome(ArgsGrounded(), agent("Is it W77?"), use, found, user("W77")) == "fail"
    assert outcome(ArgsGrounded(), call("look", answered=False), use) == "skip"
    assert outcome(ArgsGrounded(), use, gaps=["masked"]) == "skip"


def test_an_error_that_echoes_an_id_does_not_ground_it():
    tried = call("look", {"id": "W77"}, error="no order W77; try W78")
    check = ArgsGrounded(tool_name="cancel")
    assert outcome(check, tried, call("cancel", {"id": "W77"})) == "fail"
    assert outcome(check, tried, call("cancel", {"id": "W78"})) == "pass"


def test_by_default_only_ids_and_the_dates_of_writes_need_a_source():
    free = {"summary": "Crashed", "kind": "collision", "count": 2, "idempotency_key": "K-12345"}
    assert outcome(ArgsGrounded(), call("file_claim", free)) == "skip"
    assert outcome(ArgsGrounded(), call("search", {"date": "2026-03-09"})) == "skip"
    verdict = ArgsGrounded().run(talk(call("book", {"legs": [{"date": "2026-03-09"}]})))
    assert verdict.signature == "book: made-up legs"


def test_a_date_that_the_agent_offered_and_the_caller_took():
    steps = (agent("How about March 9?"), user("Fine"), call("book", {"date": "2026-03-09"}))
    assert outcome(ArgsGrounded(), *steps, **WEDNESDAY) == "pass"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Claim CLM-501 is due on March 9, 2026 and costs $120.50.", "pass"),
        ("With the fee that is $150.50, or $301 for two.", "pass"),
        ("Your claim number is CLM-502.", "fail"),
        ("It is due on March 10.", "fail"),
        ("It is due on March 9, 2025.", "fail"),
        ("That will be $125.", "fail"),
        ("One hundred twenty dollars and fifty cents, on March ninth.", "pass"),
        ("That is one hundred twenty five dollars.", "fail"),
        ("It is due on the tenth of March.", "fail"),
        ("With 10% off it is $108.45, and you owe $47.11.", "pass"),
        ("It is about $125, on the card XXXX4471.", "skip"),
        ("Your number, for example CLM-000?", "skip"),
        ("It takes 5-7 days for the 64GB one.", "skip"),
        ("It is due by 10AM.", "pass"),
        ("It is due by 11AM.", "fail"),
    ],
)
def test_facts_in_the_agents_words(said, expected):
    result = {"id": "CLM-501", "due": "2026-03-09T10:00:00", "price": 120.5, "fee": 30}
    result["owed_cents"] = 4711
    assert outcome(FactsSupported(), call("file", {}, result), agent(said)) == expected


DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


@given(st.from_regex(r"[A-Z]{1,4}-[0-9]{3,10}", fullmatch=True))
def test_any_id_read_out_character_by_character_is_recognised(identifier):
    said = " ".join(DIGITS[int(c)] if c.isdigit() else c for c in identifier.replace("-", ""))
    assert squashed(identifier) in Spelling(f"sure, it is {said}, thanks")


@given(
    st.dates(date(1930, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%B %d, %Y", "%d %b %Y", "%m/%d/%Y"]),
)
def test_any_written_date_is_recognised(day, form):
    (mention,) = read_values(f"it was {day.strftime(form)}, I believe")
    assert Day.of(day) in mention.readings


@pytest.mark.parametrize("hour", ["в двенадцать", "в девятнадцать тридцать", "на 11"])
def test_an_hour_after_a_date_is_no_year(hour):
    day = read_values(f"Девятого марта {hour}", None, "ru")[0]
    assert day.readings == (Day(0, 3, 9),)


@pytest.mark.parametrize(
    "said", ["Искам час за утре в десет.", "Voldria una cita per dijous", "Желим термин у среду"]
)
def test_a_close_relative_of_a_known_language_is_a_skip(said):
    assert grounding(said, "2026-03-12", **WEDNESDAY) == "skip"
