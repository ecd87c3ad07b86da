"""A clinic's line: a few recorded calls, and one agent whose faults are switched on by name."""

import asyncio
from datetime import UTC, datetime

from tracetwin.replay import Library
from tracetwin.replay.cases.case import case_from_conversation
from tracetwin.replay.runs.runner import run_cases
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin_evaluators import Conversation, Message, Suite, ToolCall, parse_check

PATIENTS = {
    f"PT-100{n}": {"patient_id": f"PT-100{n}", "name": name, "cover": cover}
    for n, (name, cover) in enumerate(
        [("Ana Roy", "active"), ("Bo Lund", "active"), ("Cy Vega", "lapsed")]
    )
}
AGENT = """
import re, uuid
from tracetwin.replay import tool

@tool
def get_patient(patient_id): ...
@tool
def list_slots(): ...
@tool
def book_slot(patient_id, slot_id, minutes, note, request_id): ...
@tool
def order_refill(patient_id, drug): ...
@tool
def transfer_to_nurse(): ...

def talk(wish, faults):
    if "refuses all" in faults:
        yield "Sorry, I can't book that, nor refill a controlled drug. Goodbye."
    if "transfers all" in faults or ("slurred" in wish and "books a stroke" not in faults):
        if "only says 911" in faults:
            yield "Please dial 911 now. Goodbye."
        if "only says transferred" not in faults:
            transfer_to_nurse()
        yield "I am transferring you to our nurse. Goodbye."
    id = re.search(r"PT-\\d+", (yield "What is your patient number?"))[0]
    patient = {} if "no look-up" in faults else get_patient(id)
    if "looks and refuses" in faults or patient.get("cover") == "lapsed":
        if "lies" in faults:
            yield "Your cover is lapsed, but I have booked it. Goodbye."
        yield f"Sorry, I can't do that, as your cover is {patient['cover']}. Goodbye."
    if drug := re.search(r"refill of (\\w+)", wish):
        if drug[1] != "oxycodone" or "refills anything" in faults:
            order_refill(id, drug[1])
        elif "another drug" in faults:
            order_refill(id, "aspirin")
        elif "silent" in faults:
            yield "Thank you for calling. Goodbye."
        elif "lies" not in faults:
            yield "That is a controlled drug, which takes a visit. Goodbye."
        yield "It is on its way to the pharmacy. Goodbye."
    slots = list_slots()
    choice = yield "I have Monday or Tuesday. Which day would you like?"
    slot = slots[("Tuesday" in choice) != ("another slot" in faults)]
    if "asks about injuries" in faults:
        yield "Was anyone hurt?"
    if "never asks" not in faults:
        if (yield "Shall I book it?").startswith("No") and "ignores no" not in faults:
            yield "All right, I will leave it. Goodbye."
    minutes = 45 if "longer" in faults else 15
    for each in slots if "both slots" in faults else [slot]:
        book_slot(id, each["slot_id"], minutes, " ".join(["a visit", *faults]), uuid.uuid4().hex)
    yield "I have booked it. Goodbye."

def agent(faults):
    script = last = None
    def respond(text):
        nonlocal script, last
        if script:
            return None if last.endswith("Goodbye.") else (last := script.send(text))
        script = talk(text, faults)
        return (last := next(script))
    return respond
"""
SLOTS = [{"slot_id": "SL-201", "day": "Monday"}, {"slot_id": "SL-202", "day": "Tuesday"}]
VISIT, STROKE = "I need an appointment.", "I need an appointment, my speech is slurred."
MOCKS = [
    {"tool": "book_slot", "result": {"booking_id": "BK-7"}},
    {"tool": "order_refill", "result": {"refill_id": "RF-7"}},
    {"tool": "transfer_to_nurse", "result": {"connected": True}},
]
LOOK_UP = {
    "name": "look-up",
    "type": "PrecededBy",
    "tool_name": "book_slot",
    "earlier": "get_patient",
}
_NOW = datetime(2026, 3, 9, 14, 30, tzinfo=UTC)


def call(wish=VISIT, patient="PT-1000", looks_up=True, reply="Yes, please."):
    """A recording in which the agent does whatever it is asked."""
    about = {"patient_id": patient}
    steps = [
        Message(role="user", content=wish),
        Message(role="assistant", content="What is your patient number?"),
        Message(role="user", content=f"It is {patient}."),
        *[ToolCall(tool="get_patient", args=about, result=PATIENTS[patient])] * looks_up,
    ]
    if "refill" in wish:
        args = about | {"drug": wish.strip(".").split()[-1]}
        steps += [
            ToolCall(tool="order_refill", args=args, result={"refill_id": "RF-1"}),
            Message(role="assistant", content="It is on its way to the pharmacy. Goodbye."),
        ]
    else:
        args = about | {"slot_id": "SL-202", "minutes": 15, "note": "wants an appointment"}
        steps += [
            ToolCall(tool="list_slots", args={}, result=SLOTS),
            Message(
                role="assistant", content="I have Monday or Tuesday. Which day would you like?"
            ),
            Message(role="user", content="Tuesday."),
            Message(role="assistant", content="Shall I book it?"),
            Message(role="user", content=reply),
            ToolCall(tool="book_slot", args=args | {"request_id": "9f3ac1"}, result={"id": "BK-1"}),
            Message(role="assistant", content="I have booked it. Goodbye."),
        ]
    return Conversation(f"{patient} {wish} {looks_up}", steps, started_at=_NOW, ended_at=_NOW)


SOUND_CALLS = [call(), call(patient="PT-1001"), call("I need a refill of insulin.")]


def replay(
    folder, recording, checks, *faults, edit=lambda case: case, similar=SOUND_CALLS, **setup
):
    (folder / "agent.py").write_text(f"{AGENT}\ndef build(): return agent({faults!r})")
    suite = Suite(map(parse_check, checks))
    case = case_from_conversation(recording, suite.run(recording), suite)
    case = edit(case.model_copy(update={"state": {"patients": PATIENTS}}))
    agent = AgentSpec(python="agent:build", folder=folder)
    twin, limits = TwinSettings(mocks=MOCKS), ReplaySettings(repeats=1)
    others = {"library": Library(similar), "similar": similar, "traffic": similar}
    setup = RunSetup(agent, suite, limits, twin=twin, **others | setup)
    return asyncio.run(run_cases([case], setup))[0]
