import json
import random
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cli import json_lines, tracetwin
from tracetwin.replay.runs.history import read_tallies
from tracetwin.replay.runs.statistics import Tally, chance_of_decline, compare_runs, pass_k
from tracetwin_evaluators.errors import InputError

PASS, FAIL = Tally(1, 1), Tally(0, 1)
tallies = st.integers(1, 6).flatmap(lambda n: st.builds(Tally, st.integers(0, n), st.just(n)))


@pytest.mark.parametrize(
    ("domain", "status", "down", "up"), [("telecom", 1, 12, 0), ("retail", 0, 6, 6)]
)
def test_the_telecom_pair_regressed_and_the_retail_pair_did_not(
    shared_data, domain, status, down, up
):
    files = [shared_data / "paired" / f"{domain}-{side}.jsonl" for side in ("before", "after")]
    result = tracetwin("compare", *files, "--json")
    [line] = json_lines(result)
    assert (result.returncode, line["regressed"]) == (status, bool(status))
    assert (len(line["newly_failing"]), len(line["newly_passing"])) == (down, up)


def test_pass_k_matches_the_published_formula(shared_data):
    by_task = read_tallies(shared_data / "conversations/airline-trials.labels.jsonl", key="task")
    assert [round(p, 3) for p in pass_k(by_task.values())] == [0.471, 0.308, 0.250, 0.231]


@pytest.mark.parametrize(("down", "up"), [(0, 0), (4, 0), (5, 0), (9, 3), (190, 160), (520, 460)])
def test_with_one_trial_a_side_the_test_is_mcnemars(down, up):
    pairs = [(PASS, FAIL)] * down + [(FAIL, PASS)] * up + [(PASS, PASS)] * 7
    exact = sum(comb(down + up, k) for k in range(up + 1)) / 2 ** (down + up)
    assert chance_of_decline(pairs) == pytest.approx(exact, rel=0.005)


def test_repeats_let_a_single_case_show_a_regression():
    assert compare_runs({"a": Tally(5, 5)}, {"a": Tally(0, 5)}).regressed
    assert not compare_runs({"a": Tally(5, 5)}, {"a": Tally(4, 5)}).regressed


def test_an_unchanged_flaky_agent_is_rarely_called_a_regression():
    chance = random.Random(0)
    rates = [chance.random() for _ in range(40)]

    def run():
        passes = (sum(chance.random() < rate for _ in range(3)) for rate in rates)
        return {str(case): Tally(count, 3) for case, count in enumerate(passes)}

    assert sum(compare_runs(run(), run()).regressed for _ in range(400)) <= 20


@given(st.lists(st.tuples(tallies, tallies), max_size=12))
def test_a_change_cannot_be_a_regression_both_ways(pairs):
    assert chance_of_decline(pairs) + chance_of_decline([(b, a) for a, b in pairs]) > 0.999


def test_cases_of_one_run_alone_are_listed_and_not_counted():
    found = compare_runs({"a": PASS, "gone": PASS}, {"a": PASS, "new": FAIL})
    assert (found.newly_failing, found.only_before, found.only_after) == ([], ["gone"], ["new"])
    with pytest.raises(InputError, match="no case in common"):
        compare_runs({"a": PASS}, {"b": PASS})


def test_a_file_as_people_save_it_reads_the_same(tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_bytes(b'\xef\xbb\xbf{"id": 1, "passed": "TRUE"}\r\n\r\n{"id": "1", "passed": 0}')
    assert read_tallies(path) == {"1": Tally(1, 2)}


@pytest.mark.parametrize(
    "line", ['{"ID": "a", "Passed": "TRUE"}', '{"id": "a", "passed": 1.0, "cost": NaN}']
)
def test_a_line_as_other_tools_write_it_is_read(tmp_path, line):
    (tmp_path / "run.jsonl").write_text(line)
    assert read_tallies(tmp_path / "run.jsonl") == {"a": PASS}


@pytest.mark.parametrize(
    "line",
    [{"id": "b"}, {"passed": True}, {"id": "b", "passed": None}, {"id": "b", "passed": 0.5}, []],
)
def test_a_bad_line_is_named(tmp_path, line):
    path = tmp_path / "run.jsonl"
    path.write_text(f'{{"id": "a", "passed": true}}\n{json.dumps(line)}\n')
    with pytest.raises(InputError, match=r"run\.jsonl:2: "):
        read_tallies(path)
