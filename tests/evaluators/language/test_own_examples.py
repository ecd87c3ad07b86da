import random

import pytest

from tests.evaluators.build import agent, call, talk, user
from tracetwin_evaluators import Conversation, InputError, Message, Suite, load_suite, parse_check
from tracetwin_evaluators.language.own_examples import OwnExamples

OWN_CHECK = """
from tracetwin_evaluators import Check, failed, passed
from tracetwin_evaluators.language.acts import Act

class Agrees(Check):
    def evaluate(self, context):
        said = context.messages("user")[-1][1].content
        return passed() if context.reader.read(said, "user").does(Act.AGREES) else failed("no")
"""
IDIOM = "[caller agrees]\nBob's your uncle.\n"
IN_FINNISH = {"type": "Rule", "name": "finnish", "require": "language == 'fi'"}


def finnish():
    things = "ajan pöydän huoneen lennon matkan tilauksen kyydin lipun paikan auton".split()  # noqa: SIM905
    days = "huomenna tänään maanantaina tiistaina perjantaina".split()  # noqa: SIM905
    forms = {
        "caller requests": "Haluaisin varata {} {}.",
        "caller agrees": "Kyllä kiitos, otan {} {}.",
        "agent asks_consent": "Varaanko teille {} {}?",
    }
    return "".join(
        f"[{heading}]\n" + "".join(f"{form.format(t, d)}\n" for t in things for d in days)
        for heading, form in forms.items()
    )


def said(text):
    return Conversation("c", [Message(role="user", content=text)])


def suite_with(folder, checks="[{type: 'own:Agrees'}]", **files):
    (folder / "own.py").write_text(OWN_CHECK)
    for code, text in files.items():
        (folder / f"my.{code}.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    names = ", ".join(f"my.{code}.txt" for code in files)
    (folder / "suite.yaml").write_text(f"include: [{names}]\nchecks: {checks}\n")
    return load_suite(folder / "suite.yaml")


def test_an_included_example_reaches_a_check_in_another_process(tmp_path):
    call = said("Bob's your uncle!")
    plain, taught = suite_with(tmp_path), suite_with(tmp_path, en=IDIOM)
    assert (plain.run(call).passed, taught.run(call).passed) == (False, True)
    assert taught.checks[0].run(call).outcome == "pass"
    assert Suite(taught.checks).run(call).passed
    assert taught.checks[0].version != plain.checks[0].version
    assert tmp_path / "my.en.txt" in taught.files


def test_one_file_teaches_a_language(tmp_path):
    (tmp_path / "fi.txt").write_text(finnish())
    call, rule = said("Hei, haluaisin varata huoneen ja auton."), parse_check(IN_FINNISH)
    assert Suite([rule]).language_of(call) == ""
    assert not Suite([rule]).run(call).passed
    suite = Suite([rule], examples=[tmp_path / "fi.txt"])
    assert suite.run(call).passed
    assert suite.language_of(said("I would like to book a room.")) == "en"


def test_examples_change_only_the_versions_of_checks_that_read_and_no_name(tmp_path):
    checks = """[{type: MaxTurns, max: 3}, {type: Rule, require: "metadata.language == 'x'"},
      {type: Rule, require: "language == 'en'"}]"""
    before, after = suite_with(tmp_path, checks), suite_with(tmp_path, checks, en=IDIOM)
    pairs = list(zip(before.checks, after.checks, strict=True))
    assert [old.version == new.version for old, new in pairs] == [True, True, False]
    assert all(old.name == new.name for old, new in pairs)


def test_layout_and_order_change_nothing(tmp_path):
    lessons = [f"[caller agrees]\nword {'a' * n}\n" for n in range(1, 9)]
    lessons += ["[agent reads_back]\nSo that is it?\n", "[Agent]\nWe are open.\n"]
    clean = OwnExamples.parse({"en": "".join(lessons)})
    assert OwnExamples.parse(clean.as_written()) == clean
    for seed in range(5):
        random.Random(seed).shuffle(lessons)
        text = "\ufeff# Ours.\n\n" + "\n".join(lessons)
        assert suite_with(tmp_path, en=text.replace("\n", " \r\n")).examples == clean


def test_the_later_line_and_the_suite_stand(tmp_path):
    call, refusal = said("Bob's your uncle"), IDIOM.replace("agrees", "refuses")
    suite = suite_with(tmp_path, en=refusal + IDIOM)
    assert suite.run(call).passed
    assert suite.with_examples(OwnExamples.parse({"en": refusal})).run(call).passed


@pytest.mark.parametrize(
    ("code", "text", "error"),
    [
        ("en", "Yes.\n", "my.en.txt:1: a sentence needs a heading"),
        ("en", "\n[caller agree]\nYes.\n", 'my.en.txt:2: "agree" is no act of the caller; try agr'),
        ("en", "[caller agrees]\nYes.\nFine. Do it.\n", "my.en.txt:3: this is more than one sent"),
        ("es", "[caller agrees]\nSí.\n".encode("cp1252"), "my.es.txt:2: is not UTF-8"),
        ("en", IDIOM + "[values]\n", "my.en.txt:3: a built-in language has its"),
        ("fi", "[values]\nmonth: {1: tammikuu}\n", 'my.fi.txt:2:1: "month" is no class'),
        ("fi", "[values]\nmonths: {13: kuu}\n", "my.fi.txt:2:1: months takes words under a key"),
        ("fi", "[values]\nat: klo(\n", 'my.fi.txt:2:1: "klo(" is not a word'),
        ("fi", "[values]\ncompounds: fi\n", "my.fi.txt:2:1: text2num does not know"),
        ("fi", "[values]\nat: " + "(a|b)" * 20, "my.fi.txt:2:1: the words have more than"),
        ("en", IDIOM + "[words]\nsays:\n  yess: Aye.\n", 'my.en.txt:5:3: unknown key "yess"'),
        ("en", IDIOM + "[words]\nfiller: a(b\n", 'my.en.txt:4:1: filler: "a(b" is not a word'),
        ("en", "[words]\nfiller: um\n" + IDIOM + "[caller x]", 'my.en.txt:5: "x" is no act'),
        ("en", "#" * 2_000_001, "my.en.txt: is larger than"),
        ("english", IDIOM, "my.english.txt: a file of examples is named for its language"),
        ("fi", IDIOM, 'my.fi.txt: "fi" is no built-in language, so it needs 100 examples, and'),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_with_its_line_and_cause(tmp_path, code, text, error):
    with pytest.raises(InputError) as raised:
        suite_with(tmp_path, **{code: text})
    assert error in str(raised.value)


FINNISH_VALUES = """[values]
numbers: {7: seitsemän, 8: kahdeksan}
weekdays: {2: tiistai(|na), 5: perjantai(|na)}
months: {3: maaliskuuta}
at_hour: kello
"""


def booking(**args):
    asked = agent("Varaanko teille pöydän 13. maaliskuuta kello seitsemän?")
    wish, yes = user("Haluaisin varata pöydän 13. maaliskuuta."), user("Kyllä kiitos, otan pöydän.")
    return talk(wish, asked, yes, call("book_table", args))


def test_an_own_language_reads_its_values(tmp_path):
    checks = "[{type: WritesConfirmed}, {type: ArgsGrounded}]"
    taught = suite_with(tmp_path, checks, fi=finnish() + FINNISH_VALUES)
    untaught = suite_with(tmp_path, checks, fi=finnish())

    def outcomes(suite, **args):
        return [each.outcome for each in suite.run(booking(**args)).verdicts]

    assert outcomes(taught, date="2026-03-13", time="19:00") == ["pass", "pass"]
    assert outcomes(taught, date="2026-03-13", time="20:00") == ["fail", "fail"]
    assert outcomes(taught, date="2026-03-14", time="19:00") == ["fail", "fail"]
    assert outcomes(untaught, date="2026-03-14", time="19:00")[1] == "skip"
    assert all(a.version != b.version for a, b in zip(taught.checks, untaught.checks, strict=True))


def test_a_result_in_an_own_language_is_a_source(tmp_path):
    told = "[agent]\nOtan teille pöydän 1 maaliskuuta.\n"
    suite = suite_with(tmp_path, "[{type: FactsSupported}]", fi=finnish() + told + FINNISH_VALUES)
    found = (user("Haluaisin varata pöydän."), call("find", {}, "Vapaa 13. maaliskuuta"))
    said = (agent(f"Otan teille pöydän {day} maaliskuuta.") for day in (13, 20))
    assert [suite.run(talk(*found, each)).verdicts[0].outcome for each in said] == ["pass", "fail"]


def test_values_travel_with_the_examples():
    examples = OwnExamples.parse({"fi": finnish() + FINNISH_VALUES + "[words]\nfiller: no\n"})
    assert examples.values
    assert OwnExamples.parse(examples.as_written()) == examples
