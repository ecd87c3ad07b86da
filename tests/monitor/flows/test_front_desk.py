"""Scenarios for a bilingual clinic, whose patients are found by name and spoken date of birth."""

import asyncio
from contextlib import asynccontextmanager
from datetime import date
from itertools import islice
from random import Random

import pytest

from benchmarks.clinic import DAYS, DOCTORS, FIRST, LAST, MONTHS, PROMPT, YEARS, born_on
from tracetwin.flows.building import build_map
from tracetwin.flows.discovery import Discovery
from tracetwin.flows.scenarios.composing import Composer
from tracetwin.flows.scenarios.sampling import Sampler, draw_scenarios
from tracetwin.flows.survey import Survey, failed_by
from tracetwin.replay.runs.attempt import AttemptRunner
from tracetwin.replay.runs.setup import RunSetup
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, Message, Prompt, Setup, ToolCall
from tracetwin_evaluators.registry import parse_check

RULES = ["args.site == metadata.site", 'known("patient_id", args.patient_id).site == args.site']
SUITE = Suite(
    [
        parse_check({"type": "ArgsGrounded"}),
        *(
            parse_check(
                {"name": f"site-{n}", "type": "Rule", "tool_name": "book_visit", "require": r}
            )
            for n, r in enumerate(RULES)
        ),
    ]
)
WISHES = {
    "en": ("i need to book a visit", "i want to cancel my appointment", "i need a refill please"),
    "es": ("quiero reservar una cita", "quiero cancelar mi cita", "necesito renovar mi receta"),
}
LINES = {
    "en": "What is your full name?|And your date of birth?|And the year?|Which doctor?"
    "|Which medication?|That is done.|Sorry, I couldn't do that.|Is there anything else?",
    "es": "¿Cuál es su nombre?|¿Y su fecha de nacimiento?|¿Y el año?|¿Con qué doctor?"
    "|¿Qué medicamento?|Ya está hecho.|Lo siento, no he podido hacerlo.|¿Necesita algo más?",
}


def desk(heard, site):
    """Yields what it says, or a tool with its arguments. A failed call gives it None."""
    language = "es" if "hola" in heard.lower() else "en"
    name, birth, year, doctor, drug, done, failed, more = LINES[language].split("|")
    first, last = (yield name).title().split()[-2:]
    said = yield birth
    said += "" if born_on(said, language) else " " + (yield year)
    person = {"first_name": first, "last_name": last, "date_of_birth": born_on(said, language)}
    patient = yield "find_patient", person
    key = {"patient_id": patient["patient_id"]}
    while True:
        if "cancel" in heard:
            visits = yield "list_visits", key
            result = yield "cancel_visit", {"visit_id": visits[0]["visit_id"]}
        elif "refill" in heard or "receta" in heard:
            result = yield "request_refill", key | {"medication": (yield drug)}
        else:
            surname = (yield doctor).split()[-1]
            chosen = next(each for each in DOCTORS if surname in each.lower())
            result = yield "book_visit", key | {"doctor": chosen, "site": site}
        heard = yield f"{done if result else failed} {more}"


def call(number, chance):
    language, site = chance.choice(["en", "es"]), chance.choice(["north", "harbour"])
    day, year = (chance.choice(list(words[language])) for words in (DAYS, YEARS))
    month, first, last = chance.randint(3, 12), chance.choice(FIRST), chance.choice(LAST)
    patient = {"patient_id": f"MRN-{481000 + number}", "first_name": first, "last_name": last}
    patient |= {"date_of_birth": date(year, month, day).isoformat(), "site": site}
    born = f"{MONTHS[language].split()[month - 1]} {DAYS[language][day]}"
    born = born if language == "en" else "el " + " de ".join(born.split()[::-1])
    opening = {"en": "hi ", "es": "hola "}[language] + chance.choice(WISHES[language])
    last_answer = "atenolol" if opening.endswith(("please", "receta")) else "doctor mendoza"
    born = chance.choice([[f"{born} {YEARS[language][year]}"], [born, YEARS[language][year]]])
    answers = iter([f"{first} {last}".lower(), *born, last_answer])
    results = {"find_patient": patient, "list_visits": [{"visit_id": f"VS-{7000 + number}"}]}
    steps, agent, heard = [Message("user", opening)], desk(opening, site), None
    while not str(action := agent.send(heard)).endswith(("else?", "más?")):
        if isinstance(action, str):
            steps += Message("assistant", action), Message("user", heard := next(answers))
        else:
            steps.append(ToolCall(*action, heard := results.get(action[0], {"status": "ok"})))
    steps.append(Message("assistant", action))
    setup = Setup(prompts=[Prompt(PROMPT)])
    return Conversation(str(number), steps, setup, metadata={"site": site}, tags=["voice"])


class Desk:
    @asynccontextmanager
    async def converse(self, scene):
        agent = None

        async def take_turn(heard):
            nonlocal agent
            if agent is None:
                agent, heard = desk(heard, scene.recording.metadata["site"]), None
            while not isinstance(action := agent.send(heard), str):
                answer = await scene.call(*action)
                heard = None if answer.error else answer.result
            scene.say(action)
            return True

        yield take_turn


@pytest.fixture(scope="module")
def cases():
    chance = Random(0)
    calls = [call(number, chance) for number in range(60)]
    discovery = Discovery(Survey((c, failed_by(c, SUITE.run(c))) for c in calls), SUITE.checks)
    flow_map = build_map(discovery)
    composer = Composer(flow_map, discovery, SUITE)
    return list(islice(draw_scenarios(composer, Sampler(flow_map, composer.available, 0)), 12))


def test_the_sound_agent_passes_them_all(cases):
    runners = (AttemptRunner(case, RunSetup(None, SUITE), seed=0) for case in cases)
    attempts = [asyncio.run(runner.run(Desk(), lambda: None)) for runner in runners]
    assert [each.reason for each in attempts if each.outcome != "passed"] == []
    assert max(len(case.tags) for case in cases) > 3


def test_each_has_one_patient_who_speaks_one_language(cases):
    for case in cases:
        assert len(case.conversation.calls("find_patient")) == 1
        assert len({"¿" in turn.asked for turn in case.turns if turn.asked}) == 1
