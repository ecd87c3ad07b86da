"""An exported case knows the tools that its own call never used."""

import pytest

from benchmarks import backends
from tracetwin.replay import Twin
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.replay.cases.settings import CaseSettings
from tracetwin.replay.runs.history import History
from tracetwin.services.cases.build import make_dataset
from tracetwin.services.replays.setup import dataset_setup
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation, Message, ToolCall
from tracetwin_evaluators.registry import parse_check

SUITE = Suite([parse_check({"name": "polite", "type": "MustNotSay", "pattern": "go away"})])
OWN = {"patient_id": "MRN-90001"}
FIND = ToolCall("find_patient", {"name": "Kim Ito", "dob": "1971-05-06"}, OWN | {"name": "Kim Ito"})
RUDE = Conversation(
    "rude", [Message("user", "A visit, please."), FIND, Message("assistant", "go away")]
)
STORY = "She says that her knee has hurt since the divorce"


def exported(folder, pseudonyms=True):
    others = [group[0] for group in backends.trials(backends.Clinic, 30, others=0)]
    others[0].steps.append(ToolCall("add_note", {"text": STORY}, {"saved": STORY}))
    for each in others:
        each.steps.insert(0, Message("user", "Hello."))
    limits = CaseSettings(guards=0)
    written = make_dataset(folder, [*others, RUDE], SUITE, limits, pseudonyms=pseudonyms)
    ((_, path, _),) = written.files
    return others, path


def test_a_case_alone_can_go_where_its_recording_did_not(tmp_path):
    dataset = load_dataset(exported(tmp_path)[1])
    (case,) = dataset.cases
    twin = Twin(case.conversation, dataset_setup(dataset, None, History(tmp_path)).library)
    own = {"patient_id": case.conversation.steps[1].result["patient_id"]}
    search = {"doctor": "Dr. Ito", "day": "2026-04-01"}

    slot = twin.resolve("find_slots", search).result["slots"][0]
    booked = twin.resolve("book_appointment", own | {"slot_id": slot["slot_id"]})
    assert slot["start"].startswith("2026-04-01T")
    assert booked.result.items() >= (own | slot).items()
    assert twin.resolve("list_appointments", own).result == [booked.result]
    assert slot not in twin.resolve("find_slots", search).result["slots"]
    misheard = case.conversation.steps[1].args | {"dob": "1971-06-25"}
    assert twin.resolve("find_patient", misheard).result == {"error": "no such patient"}
    assert {line.source for line in twin.trace} == {"assumed"}


@pytest.mark.parametrize("pseudonyms", [True, False])
def test_samples_give_away_no_other_caller(tmp_path, pseudonyms):
    others, path = exported(tmp_path, pseudonyms)
    found = (call for each in others for _, call in each.calls("find_patient") if call.succeeded)
    personal = {value for call in found for value in call.result.values()}
    text = path.read_text()
    assert "book_appointment" in text
    assert "add_note" in text
    assert [value for value in (*personal, "knee") if value in text] == []
