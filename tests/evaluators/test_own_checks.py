import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.evaluators.build import agent, outcome, talk, user
from tracetwin_evaluators import (
    Check,
    InputError,
    MaxTurns,
    Suite,
    parse_check,
    passed,
    registry,
)


class Misbehaves(Check):
    how: str

    def evaluate(self, context):
        if self.how == "raises":
            raise ValueError("Jo's secret")
        if self.how == "exits":
            sys.exit(3)
        while self.how == "spins":
            pass
        if self.how == "blocks":
            time.sleep(1)
        return True


@pytest.mark.parametrize(
    ("how", "signature"),
    [
        ("raises", "raised ValueError"),
        ("exits", "raised SystemExit"),
        ("spins", "hung"),
        ("blocks", "hung"),
        ("returns true", "returned no finding"),
    ],
)
def test_a_check_that_misbehaves_in_a_worker_thread_stops_nothing_else(how, signature):
    timeout = 0.05 if signature == "hung" else 60
    suite = Suite([Misbehaves(how=how, timeout=timeout), MaxTurns(max=0)])
    with ThreadPoolExecutor(1) as pool:
        broken, other = pool.submit(suite.run, talk(user("Hi"))).result().verdicts
    assert (broken.outcome, broken.signature, other.outcome) == ("error", signature, "fail")


def test_a_check_that_stays_blocked_does_not_pile_up_threads():
    release = threading.Event()

    class Blocks(Check):
        def evaluate(self, context):
            release.wait()
            return passed()

    reasons = [Blocks(timeout=0.01).run(talk()).reason for _ in range(5)]
    release.set()
    assert reasons[-2:] == ["not run, because 3 earlier runs of it still hang"] * 2


OWN = """
import os, re
from tracetwin_evaluators import Check, failed, passed

class Own(Check):
    word: str

    def evaluate(self, context):
        print("noise")
        for step, message in context.messages("assistant"):
            if message.content == "crash":
                os._exit(7)
            if re.search(self.word, message.content):
                return failed("said it", step)
        return passed()
"""
USES_OWN = "checks: [{type: 'mine:Own', word: '^(a+)+$', timeout: 0.5s}]"


def test_a_suites_own_check_survives_even_a_hang_that_holds_the_interpreter(load):
    [check] = load(USES_OWN, mine_py=OWN).checks
    said = ["aaa", "a" * 64 + "!", "b", "crash", "aaa"]
    verdicts = [check.run(talk(agent(text))) for text in said]
    assert [(v.outcome, v.signature) for v in verdicts] == [
        ("fail", "own"),
        ("error", "hung"),
        ("pass", ""),
        ("error", "crashed"),
        ("fail", "own"),
    ]
    assert parse_check(check.to_dict()).version == check.version


def test_editing_a_checks_code_changes_its_version_and_its_verdicts(load):
    edits = (OWN, OWN + "# why\n", OWN.replace("if re.", "if not re."))
    first, commented, changed = (load(USES_OWN, mine_py=code).checks[0] for code in edits)
    assert load(USES_OWN).files[-1].name == "mine.py"
    assert first.version == commented.version != changed.version
    assert [outcome(check, agent("b")) for check in (first, changed)] == ["pass", "fail"]


def test_a_fault_in_a_users_module_is_reported_with_its_line(load):
    with pytest.raises(InputError, match=r"NameError.*mine.py, line 2"):
        load(USES_OWN, mine_py="\nnonsense")


def test_another_package_can_register_a_check_by_name(load, monkeypatch):
    monkeypatch.setattr(registry, "CHECK_TYPES", dict(registry.CHECK_TYPES))
    registry.register(Misbehaves)
    assert load("checks: [{type: Misbehaves, how: raises}]").checks[0].how == "raises"
