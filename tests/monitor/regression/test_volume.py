from datetime import timedelta

from tests.support.streams import MONDAY
from tracetwin.regression.volume import Volume

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def office(days, an_hour=200):
    """Open on weekdays from 08:45 to 17:15."""
    volume = Volume()
    for day in range(days):
        for call in range(int(8.5 * an_hour) if day % 7 < 5 else 0):
            volume.add(MONDAY + DAY * day + HOUR * (8.75 + call / an_hour))
    return volume


def test_a_quiet_night_or_weekend_is_expected_even_the_first_one():
    for days, pause in ((1, 15.5), (3, 15.5), (5, 63.5), (12, 63.5), (17, 15.5)):
        closing = MONDAY + DAY * (days - 1) + HOUR * 17.25
        for clocks in (-HOUR, 0 * HOUR, HOUR):
            start = closing + clocks
            assert office(days).expected(start, start + HOUR * pause) == 0


def test_a_quiet_working_day_is_not():
    noon = MONDAY + DAY * 14 + HOUR * 12
    assert office(14).expected(noon, noon + HOUR / 4) == 50
    assert office(2).expected(noon - DAY * 12, noon - DAY * 12 + HOUR / 4) == 50
    assert office(14, an_hour=1.5).expected(noon, noon + DAY * 3) > 30


def test_volume_is_measured_but_not_extrapolated_from_a_minute():
    burst = Volume()
    for n in range(300):
        burst.add(MONDAY + timedelta(seconds=n / 5))
    assert burst.per_month == 20_000
    assert 35_000 < office(28).per_month < 42_000


def test_a_few_wild_times_are_ignored_and_many_are_believed():
    volume = office(7)
    total = volume.total
    volume.add(MONDAY + DAY * 9000)
    volume.add(MONDAY - DAY * 9000)
    assert volume.total == total
    for _ in range(100):
        volume.add(MONDAY + DAY * 400)
    assert 0 < volume.total <= 100
