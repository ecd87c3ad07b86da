import asyncio
from collections import Counter
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import replaying
from tests.support.chancy import CHECK, Chancy, attempt, decide, deciding, failing, guards
from tracetwin.replay.runs.bounds import lower_bound, runs_to_rule_out, spell_bound, upper_bound
from tracetwin.replay.runs.proof import add_up, is_green
from tracetwin.replay.runs.sequential import BreakTest
from tracetwin.replay.runs.summary import headline, junit_cases, markdown
from tracetwin.replay.settings import ReplaySettings
from tracetwin_evaluators import Suite, parse_check


def statuses(results):
    return [result.status for result in results]


def green_share(trials, cases, rate, baseline=None, **settings):
    async def gates():
        for seed in range(trials):
            before = None if baseline is None else Chancy(baseline, f"baseline {seed}")
            yield is_green(await deciding(cases, Chancy(rate, seed), before, **settings))

    async def share():
        return sum([green async for green in gates()]) / trials

    return asyncio.run(share())


@given(st.integers(1, 60), st.data())
def test_the_bounds_are_exact(runs, data):
    failures = data.draw(st.integers(0, runs - 1))
    rate = upper_bound(failures, runs, 0.95)
    as_few = sum(comb(runs, k) * rate**k * (1 - rate) ** (runs - k) for k in range(failures + 1))
    assert as_few == pytest.approx(0.05, abs=1e-5)
    assert lower_bound(failures, runs, 0.95) <= failures / runs < rate


def test_a_bound_is_never_rounded_in_the_agents_favour():
    assert [runs_to_rule_out(rate, 0.95) for rate in (0.3, 0.2, 0.1, 0.95)] == [9, 14, 29, 1]
    assert [spell_bound(upper_bound(0, n, 0.95)) for n in (3, 14)] == ["under 64%", "under 20%"]


@pytest.mark.parametrize(("cases", "runs"), [(1, 14), (5, 14), (13, 14), (20, 20)])
def test_cases_of_one_kind_share_fourteen_clean_runs(cases, runs):
    results = decide(failing(cases), agent := Chancy(0))
    assert (set(statuses(results)), agent.runs.total()) == ({"fixed"}, runs)
    assert max(agent.runs.values()) - min(agent.runs.values()) <= 1
    assert f"failed 0 of {runs}; under" in results[-1].reason


def test_kinds_share_nothing_and_sharing_can_be_refused():
    decide(failing(2) + failing(2, signature="other"), agent := Chancy(0))
    assert list(agent.runs.values()) == [7] * 4
    decide(failing(2), agent := Chancy(0), share_runs=False)
    assert list(agent.runs.values()) == [14] * 2


def test_the_first_failure_ends_the_runs_and_takes_the_proof_from_its_kind():
    agent = Chancy(lambda case, number: case.endswith("0") and number == 2)
    first, second = decide(failing(2), agent)
    assert (statuses([first, second]), agent.runs.total()) == (["flaky", "inconclusive"], 6)
    assert "recurred in another case: failed 1 of 6" in second.reason


def test_a_case_that_cannot_tell_adds_nothing_to_the_others():
    agent = Chancy(lambda case, _: attempt("inconclusive") if case.endswith("0") else 0)
    results = decide(failing(3), agent)
    assert (statuses(results), is_green(results)) == (["inconclusive", "fixed", "fixed"], False)
    assert list(agent.runs.values()) == [1, 7, 7]


def test_runs_that_stop_short_of_the_check_are_no_evidence_for_cases_that_reach_it():
    def declines():
        declined = attempt("inconclusive")
        declined.outcome = "passed"
        return declined

    results = decide(failing(3), agent := Chancy(lambda case, _: case[-1] != "0" and declines()))
    assert (set(statuses(results)), list(agent.runs.values())) == ({"fixed"}, [14, 7, 7])
    assert [result.evidence[0].cases for result in results] == [1, 2, 2]
    assert is_green(decide(failing(3), agent, Chancy(1)))


def test_only_a_run_that_cannot_hide_the_fault_is_made_again():
    def with_fourth(**how):
        agent = Chancy(lambda _, n: attempt("inconclusive", **how) if n == 3 else 0)
        return decide(failing(), agent)[0]

    outage = with_fourth(completion="unavailable")
    assert (outage.status, len(outage.attempts), outage.evidence[0].runs) == ("fixed", 15, 14)
    assert with_fourth().status == "inconclusive"


def test_more_can_be_asked_for_and_repeats_stay_exact():
    assert decide(failing(), Chancy(0), rule_out=0.1)[0].evidence[0].runs == 29
    assert decide(failing(), Chancy(0), confidence=0.99)[0].evidence[0].runs == 21
    [result] = decide(failing(), Chancy(0), repeats=3)
    assert (result.status, "0 of 3; under 64%" in result.reason) == ("fixed", True)
    decide(failing() + guards(), agent := Chancy(1), repeats=3)
    assert list(agent.runs.values()) == [3, 3]


def test_the_same_seed_twice_is_one_run():
    results = decide(failing(), Chancy(0), repeats=7)
    proof = add_up(CHECK, results * 2, ReplaySettings())
    assert (proof.status, proof.runs) == ("inconclusive", 7)


def test_a_fault_of_one_in_five_passes_within_the_stated_error():
    assert 0 < green_share(400, failing(3), 0.2) <= 0.07
    assert green_share(100, failing(3), 0.2, repeats=1) > 0.4


def test_a_baseline_sets_the_runs_that_its_rate_needs():
    [result] = decide(failing(), Chancy(0), Chancy(lambda _, n: n % 10 == 9))
    assert (result.status, result.evidence[0].runs) == ("fixed", 50)
    assert "the baseline: failed 5 of 5" in result.reason  # Fifty or a few more.
    assert decide(failing(), Chancy(0), Chancy(1))[0].evidence[0].runs == 14


@pytest.mark.parametrize("cases", [1, 12])
def test_an_agent_as_bad_as_its_baseline_is_not_fixed_however_rare_the_fault(cases):
    assert green_share(60, failing(cases), 0.05, baseline=0.05) <= 0.1
    assert green_share(60, failing(cases), 0.05) > 0.3


def test_runs_count_only_on_cases_where_the_baseline_shows_the_fault():
    baseline = Chancy(lambda case, _: case.endswith("0"))
    shown, blind = results = decide(failing(2), agent := Chancy(0), baseline)
    assert (shown.status, shown.evidence[0].runs, agent.runs[shown.case]) == ("fixed", 14, 14)
    assert (blind.status, blind.testable) == ("inconclusive", False)
    assert "proves nothing" in blind.reason
    assert headline(results) == "The gate is green: 1 fixed, 1 could not be tested."
    assert [test.outcome for test in junit_cases(results)] == ["pass", "skip"]


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 2, 3])), min_size=1, max_size=6))
def test_a_true_fix_is_never_left_short_of_runs(kinds):
    """Whichever cases it declines in, and whichever the baseline fails in now and then."""

    def agent(case, _):
        run = attempt("inconclusive" if kinds[int(case[-1])][0] else "passed")
        run.outcome = "passed"
        return run

    def baseline(case, number):
        period = kinds[int(case[-1])][1]
        return period and number % period == 1

    results = decide(failing(len(kinds)), Chancy(agent), Chancy(baseline))
    assert [result.green for result in results] == [bool(period) for _, period in kinds]


def test_a_gate_that_tested_no_failure_is_red():
    results = decide(failing() + guards(), Chancy(0), Chancy(0))
    assert headline(results).startswith("The gate is red")
    assert [test.outcome for test in junit_cases(results)] == ["error", "pass"]


def test_a_baseline_that_is_broken_or_too_rare_excuses_nothing():
    down = Chancy(lambda case, _: case.endswith("0") or attempt("inconclusive"))
    results = decide(failing(2), Chancy(0), down)
    assert (statuses(results), is_green(results)) == (["fixed", "inconclusive"], False)
    assert "the baseline could not be replayed" in results[1].reason
    [rare] = decide(failing(), Chancy(0), Chancy(lambda _, n: n == 3), baseline_runs=40)
    assert (rare.status, rare.testable, "too rare" in rare.reason) == ("inconclusive", True, True)


def test_one_chance_failure_among_many_guards_is_rerun_and_reported():
    results = decide(guards(30), agent := Chancy(lambda case, n: (case, n) == ("guard-7", 0)))
    assert (is_green(results), agent.runs.total()) == (True, 29 * 5 + 10)
    assert "| `guard-7` | passed | 9/10 | `failed 1 of 10, which is taken" in markdown(
        results, ReplaySettings()
    )
    assert green_share(30, guards(30), 0.02) > 0.9


def test_a_guard_that_is_really_broken_closes_the_gate():
    results = decide(guards(30), agent := Chancy(lambda case, _: case == "guard-7"))
    assert (results[7].status, is_green(results), agent.runs["guard-7"]) == ("failed", False, 4)
    assert not is_green(decide(guards(30), Chancy(lambda _, number: number == 0)))


def chance_of_holding(test, rate):
    """Exactly, by following every way that the runs can go."""
    undecided, held = {0: 1.0}, 0
    for runs in range(1, 400):
        after = Counter()
        for misses, chance in undecided.items():
            after[misses] += chance * (1 - rate)
            after[misses + 1] += chance * rate
        held += sum(c for misses, c in after.items() if not test.passes_to_hold(misses, runs))
        undecided = {misses: c for misses, c in after.items() if test.runs_to_go(misses, runs)}
    return held


@pytest.mark.parametrize(("broken", "alarms"), [(0.5, 1), (0.5, 60), (0.3, 10), (0.97, 2)])
def test_the_test_of_a_guard_keeps_both_its_error_rates(broken, alarms):
    test = BreakTest.of(ReplaySettings(rule_out_in_guards=broken), alarms)
    assert 0 < chance_of_holding(test, broken) <= 0.05
    assert 0 < 1 - chance_of_holding(test, 0.05) <= 0.05 / alarms


def test_one_guard_that_breaks_half_the_time_is_seldom_missed():
    assert green_share(100, guards(3), lambda case, _: 0.5 * (case == "guard-1")) <= 0.07


def test_with_repeats_too_a_failure_takes_the_proof_from_its_kind():
    results = decide(failing(2), Chancy(lambda case, _: case.endswith("0")), repeats=2)
    assert statuses(results) == ["reproduced", "inconclusive"]


@pytest.mark.parametrize(
    ("rate", "baseline", "status", "green"),
    [
        (1, Chancy(0), "failed", False),
        (1, Chancy(lambda _, n: n % 5 == 0), "failed", False),
        (lambda n: n % 3 == 0, Chancy(lambda _, n: n == 4), "flaky", False),
        (1, Chancy(1, check="another"), "failed", False),
        (lambda n: n % 2 == 0, Chancy(lambda _, n: n % 2), "passed", True),
        (1, Chancy(1), "inconclusive", True),
    ],
)
def test_a_guard_is_held_against_the_baseline(rate, baseline, status, green):
    agent = Chancy(lambda case, n: case == "guard-0" and (rate(n) if callable(rate) else rate))
    results = decide(guards(2), agent, baseline)
    assert (results[0].status, is_green(results)) == (status, green)


def test_no_baseline_excuses_the_fault_that_is_being_fixed():
    results = decide(failing() + guards(), Chancy(lambda case, _: case == "guard-0"), Chancy(1))
    assert (statuses(results), is_green(results)) == (["fixed", "failed"], False)


def test_the_fault_that_is_being_fixed_is_never_put_down_to_chance():
    def once(case, number):
        return (case, number) == ("guard-7", 0)

    results = decide(failing() + guards(30), Chancy(once))
    assert (results[8].status, is_green(results)) == ("flaky", False)
    assert f"{CHECK} is not fixed: a guard fails it" in markdown(results, ReplaySettings())
    assert is_green(decide(failing(signature="another kind") + guards(30), Chancy(once)))


def test_a_run_that_the_agent_evaded_is_not_replaced_by_a_better_one():
    def fourth_run(evaded):
        run = attempt("passed")
        run.outcome, run.evaded = "inconclusive", evaded
        return decide(failing(), Chancy(lambda _, n: n == 3 and run))[0].status

    assert (fourth_run(evaded=False), fourth_run(evaded=True)) == ("fixed", "inconclusive")


WORDING = {"name": "wording", "type": "MustNotSay", "text": "claim is filed"}


def test_a_check_that_went_into_shadow_does_not_end_the_proof_of_another(tmp_path):
    case = replaying.case_of(suite=Suite(map(parse_check, [replaying.CHECK, WORDING])))
    today = Suite(map(parse_check, [replaying.CHECK, WORDING | {"shadow": True}]))
    agent = replaying.python_agent(tmp_path)
    result = replaying.replay(agent, case, suite=today, limits={"repeats": None})
    assert (result.status, result.shadow, len(result.attempts)) == ("fixed", False, 14)


def test_a_shadow_failure_shuts_no_gate_through_the_cases_that_share_its_runs(tmp_path):
    suite = Suite([parse_check(replaying.CHECK | {"shadow": True})])
    calls = [
        replaying.recording(id, opening=f"I want to file a {id} claim.") for id in ("car", "home")
    ]
    cases = [
        replaying.case_of(call, suite) for call in [*calls, replaying.recording(looks_up=True)]
    ]
    code = """
    def build():
        heard = []
        return lambda text: heard.append(text) or handle(text, look_up="car" not in heard[0])
    """
    agent = replaying.python_agent(tmp_path, code)
    results = replaying.replay_all(cases, agent, suite, limits={"repeats": None})
    assert statuses(results) == ["reproduced", "inconclusive", "passed"]
    assert is_green(results)
