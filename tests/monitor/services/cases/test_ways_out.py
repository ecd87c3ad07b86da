"""Personal values and secrets are planted in calls, and every way out is searched for them."""

import json
import random
import re
import sys
from contextlib import closing
from urllib.parse import quote, unquote

import pytest
from typer.testing import CliRunner

from benchmarks import clinic
from benchmarks.exports import measure
from tests.support.databases import seed_keys
from tests.support.reading import SERVERS, NoWaiting
from tests.support.site import Site
from tracetwin.cli import build_app
from tracetwin.config import load_config
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.services.cases.files import write_dataset
from tracetwin.services.cases.masks import Masks
from tracetwin.services.outgoing import writeback
from tracetwin.services.runtime import Runtime
from tracetwin.store import audit
from tracetwin.store.database import Database
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import Suite
from tracetwin_evaluators.language.digits import digits_in, say_digits
from tracetwin_evaluators.language.lexicon import listed
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.registry import parse_check

NAMES = ["Quillon Vantongeren", "Ottoline Brandywine", "Ximena Iturbide", "Thaddeus Okonkwo"]
QUESTIONS = {
    "en": ("What is your name?", "Your date of birth?", "Your phone number?"),
    "es": ("¿Cuál es su nombre?", "¿Su fecha de nacimiento?", "¿Su teléfono?"),
    "pt": ("Qual é o seu nome?", "Sua data de nascimento?", "Seu telefone?"),
    "fr": ("Quel est votre nom ?", "Votre date de naissance ?", "Votre téléphone ?"),
    "de": ("Wie ist Ihr Name?", "Ihr Geburtsdatum?", "Ihre Telefonnummer?"),
    "ru": ("Как вас зовут?", "Ваша дата рождения?", "Ваш телефон?"),
}
PASSWORD = "hunter2-tango"
CHECKS = [
    {"name": "no-note", "type": "ToolArgsContain", "tool_name": "book", "required": {"note": "x"}},
    {"name": "quiet", "type": "MustNotSay", "pattern": "Booked for .*"},
]
AGENT = """\
from tracetwin.replay import tool

@tool
def book(note): ...

def build():
    return lambda text: book(note=text) and f"Booked for {text}. Goodbye."
"""


def planted(chance, language):
    name, day, month = chance.choice(NAMES), chance.randint(13, 28), chance.randint(1, 12)
    phone, filler = f"415{chance.randint(2_000_000, 9_999_999)}", listed("fillers", language)[""][0]
    # A year of their own, or one caller's pseudonym could be another's real birth date.
    year = str(1963 + list(QUESTIONS).index(language))
    person = {"full_name": name, "dob": f"{year}-{month:02}-{day}", "phone": f"+1{phone}"}
    spoken = [say_digits(part, language) for part in (phone[:5], phone[5:])]
    born = f"{day} {listed('months', language)[str(month)][0]}"
    answers = (
        [chance.choice([name, name.lower()]), "-".join(name.split()[1].upper())],
        chance.choice([[f"{born} {filler} {year}"], [born, year], [f"{day}.{month}.{year}"]]),
        chance.choice([spoken, [f" {filler} ".join(spoken)], [f"whatsapp:+1{phone}"]]),
    )
    messages = [{"role": "user", "content": f"{name}. My password is {PASSWORD}."}]
    for question, turns in zip(QUESTIONS[language], answers, strict=True):
        for asked, turn in zip((question, "Mhm."), turns, strict=False):
            messages += [{"role": "assistant", "content": asked}, {"role": "user", "content": turn}]
    note = f"https://x.example/?who={quote(name)}&tel={quote(person['phone'])}"
    call = {"id": "1", "function": {"name": "book", "arguments": {"note": note}}}
    messages += [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": person},
        {"role": "assistant", "content": f"Booked for {name}, {person['dob']}. Goodbye."},
    ]
    return {"id": person["phone"], "messages": messages}, person


def given_away(text, people):
    text = unquote(text)
    letters = re.sub(r"[\W\d_]", "", text).lower()
    lines = [line for line in re.split(r'\n|", ?"', text) if len(line) < 400]
    digits = "".join(map(digits_in, lines))
    days = {
        str(d[:3]) for x in lines for m in read_values(x) if m.kind == "date" for d in m.readings
    }
    found = [word for p in people for word in p["full_name"].lower().split() if word in letters]
    found += [p["phone"] for p in people if p["phone"][-7:] in digits]
    found += [p["dob"] for p in people if str(tuple(map(int, p["dob"].split("-")))) in days]
    return found + re.findall("hunter2", text)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        result = CliRunner().invoke(
            build_app(command.split()[0]), command.split(), catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        return result.stdout + result.stderr

    return run


def set_up(folder, calls, checks=CHECKS, **settings):
    source = {"name": "visits", "type": "file", "path": "calls.jsonl", "suite": "suite.yaml"}
    source |= {"agents": {"bad": {"python": "booker:build"}}, "cases": {"per_group": 9}}
    (folder / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    (folder / "suite.yaml").write_text(json.dumps({"checks": checks}))
    (folder / "booker.py").write_text(AGENT)
    (folder / "tracetwin.yaml").write_text(json.dumps({"sources": [source], **settings}))


def everything_in(path):
    files = [file for file in [path, *path.rglob("*")] if file.is_file()]
    assert files
    return "\n".join(f"{file.name}\n{file.read_text()}" for file in files)


def downloaded_and_written_back(folder, count):
    config = load_config(folder / "tracetwin.yaml")
    with closing(Database(config.database)) as database, SERVERS["langfuse"]() as vendor:
        site = Site(Runtime(config, database))
        downloads = [site.get(f"/cases/{id}/download") for id in range(1, count + 1)]
        assert {each.status_code for each in downloads} == {200}
        source = {"name": "visits", "suite": "suite.yaml", "write_back": {"dataset": "cases"}}
        (folder / "vendor.yaml").write_text(json.dumps({"sources": [source | vendor.source()]}))
        senders = writeback.channels(load_config(folder / "vendor.yaml"), database, NoWaiting())
        for id in range(1, count + 1):
            senders["dataset:visits"].send({"case": id})
        assert len(vendor.items) == count
        items = json.dumps([*vendor.items.values()], ensure_ascii=False)
    return {"items": items, "downloads": "\n".join(f"{d.headers}{d.text}" for d in downloads)}


@pytest.mark.parametrize("seed", [1, 2])
def test_no_way_out_gives_a_caller_away(run, tmp_path, seed):
    chance = random.Random(seed)
    calls, people = zip(*(planted(chance, language) for language in QUESTIONS), strict=True)
    set_up(tmp_path, calls)
    assert len(given_away((tmp_path / "calls.jsonl").read_text(), people)) > 2 * len(people)
    seed_keys(load_config(tmp_path / "tracetwin.yaml").database)
    (tmp_path / "none.yaml").write_text("checks: [{type: MaxTurns, max: 99}]")
    run("run --once")
    run("cases make calls.jsonl --suite suite.yaml --all -o made")
    run("cases export -o exported")
    run("cases export -o private --no-pseudonyms")
    run("check calls.jsonl --suite suite.yaml --junit check.xml", status=1)
    run("gate private --repeats 1 --junit gate.xml --summary gate.md", status=1)
    run("scenarios calls.jsonl --suite none.yaml --budget 6 -o drawn")
    paths = ("made", "exported", "drawn", "check.xml", "gate.xml", "gate.md")
    ways = {path: everything_in(tmp_path / path) for path in paths}
    ways |= {way: run(f"cases {way}") for way in ("show 1", "show 6", "finetune --failures")}
    ways |= downloaded_and_written_back(tmp_path, len(calls))
    assert {way: given_away(text, people) for way, text in ways.items()} == {w: [] for w in ways}
    assert len(load_dataset(tmp_path / "exported").cases) == len(calls)
    assert all("Booked for" in ways[path] for path in ("check.xml", "finetune --failures"))


def test_a_private_export_keeps_the_people_and_loses_the_secrets(run, tmp_path):
    call, person = planted(random.Random(0), "en")
    set_up(tmp_path, [call])
    run("cases make calls.jsonl --suite suite.yaml --no-pseudonyms")
    tuning = run("cases finetune calls.jsonl --suite suite.yaml --failures --no-pseudonyms")
    for text in (everything_in(tmp_path / "dataset"), tuning):
        assert person["full_name"] in text
        assert "hunter2" not in text


def test_an_export_keeps_the_way_to_an_agents_own_interpreter(run, tmp_path):
    set_up(tmp_path, [planted(random.Random(0), "en")[0]])
    (tmp_path / "python").symlink_to(sys.executable)
    config = tmp_path / "tracetwin.yaml"
    named = '"booker:build", "interpreter": "python"'
    config.write_text(config.read_text().replace('"booker:build"', named))
    run("run --once")
    run("cases export -o exported")
    assert "interpreter: ../python\n" in (tmp_path / "exported" / "dataset.yaml").read_text()


def test_what_is_made_from_files_is_redacted_as_the_store_is(run, tmp_path):
    call, _ = planted(random.Random(0), "en")
    call["messages"][1:1] = [
        {"role": "assistant", "content": "Please say your passphrase."},
        {"role": "user", "content": "velvet walrus tundra"},
    ]
    set_up(tmp_path, [call])
    run("cases make calls.jsonl --suite suite.yaml")
    tuning = "cases finetune calls.jsonl --suite suite.yaml --failures"
    for text in (everything_in(tmp_path / "dataset"), run(tuning)):
        assert "[secret:" in text
        assert "walrus" not in text
    assert run(tuning) == run(tuning)


def test_a_case_whose_verdict_would_change_is_refused_on_every_path(run, tmp_path):
    calls, people = zip(*(planted(random.Random(n), "en") for n in (0, 5)), strict=True)
    last_digits = people[0]["phone"][-3:]
    rule = {"name": "lucky", "type": "Rule", "tool_name": "book"}
    set_up(tmp_path, calls, [rule | {"require": f'!result.phone.endsWith("{last_digits}")'}])
    seed_keys(load_config(tmp_path / "tracetwin.yaml").database)
    run("run --once")
    commands = ["make calls.jsonl --suite suite.yaml -o a", "export -o b", "finetune --failures"]
    for command in commands:
        output = run(f"cases {command}", status=1)
        assert "the verdict of lucky would change" in output
        assert not given_away(output, people)
    for folder in "ab":
        assert [case.kind for case in load_dataset(tmp_path / folder).cases] == ["guard"]
    with Database(load_config(tmp_path / "tracetwin.yaml").database).read() as session:
        logged = [entry.target for entry in audit.entries(session, audit.AuditFilters()).items]
    assert len(logged) == 2
    assert "source visits" in logged
    run("cases export -o c --no-pseudonyms")


def test_a_case_that_would_keep_a_name_is_refused(run, tmp_path):
    call, person = planted(random.Random(0), "en")
    call["messages"][-1]["content"] += f" #the{person['full_name'].split()[1].lower()}family"
    set_up(tmp_path, [call])
    output = run("cases make calls.jsonl --suite suite.yaml", status=1)
    assert "a name would be left in" in output
    assert not given_away(output, [person])
    assert not (tmp_path / "dataset" / "cases").exists()


def test_a_rule_on_age_stays_as_it_is_under_any_key(tmp_path):
    records, _ = clinic.traffic(8, seed=1)
    (tmp_path / "calls.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    suite = Suite([parse_check(clinic.SUITE[1])])
    calls = read_conversations(tmp_path / "calls.jsonl")
    failing = [(call, report) for call in calls if not (report := suite.run(call)).passed]
    cases = [case_from_conversation(*each, suite) for each in failing]
    assert cases
    for key in range(12):
        written = write_dataset(tmp_path / str(key), cases, suite, Masks(bytes([key])))
        assert not written.refused
        assert set(re.findall(r"< \W*([\d-]{10})", everything_in(written.folder))) == {"2008-03-09"}


@pytest.mark.parametrize(("agent", "calls"), [("demo", 6), ("clinic", 8)])
def test_exported_and_downloaded_cases_replay_as_the_stored_ones_do(tmp_path, agent, calls):
    failing, reproduced, exported, downloaded = measure(agent, tmp_path, calls, seed=1)
    assert failing == exported == downloaded
    assert reproduced > 1
