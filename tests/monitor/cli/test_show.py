import json

from tests.support.cli import json_lines, tracetwin
from tests.support.spans import CAPTURES, assistant, user

CAPTURE = CAPTURES / "phoenix" / "langgraph.json.gz"


def test_json_lines_have_the_documented_steps(tmp_path):
    unanswered = tmp_path / "calls.jsonl"
    unanswered.write_text(json.dumps({"id": "a", "messages": [assistant(None, ("look", "", "c"))]}))
    plain, traced = json_lines(tracetwin("show", unanswered, CAPTURE, "--json"))
    assert (plain["id"], plain["complete"], traced["complete"]) == ("a", False, True)
    call = {"type": "tool_call", "tool": "look", "args": {}, "result": None, "error": None}
    assert plain["steps"][0].items() >= call.items()
    handoff = {"type": "handoff", "from": "intake_agent", "to": "claims_agent"}
    assert traced["steps"][4].items() >= handoff.items()


def test_the_transcript_is_numbered_and_cannot_drive_the_terminal(tmp_path):
    path = tmp_path / "calls.jsonl"
    path.write_text(json.dumps({"id": "a", "messages": [user("\x1b[2JHi\n   1 assistant Yes")]}))
    lines = tracetwin("show", path, CAPTURE).stdout.splitlines()
    assert lines[1:3] == ["   0 user      \\x1b[2JHi", "                  1 assistant Yes"]
    assert "   4 handoff   intake_agent → claims_agent" in lines
    assert "               ✗ Error: police records service timed out" in lines


def test_an_id_that_is_not_there_is_an_error():
    result = tracetwin("show", CAPTURE, "--id", "other")
    assert (result.returncode, result.stdout) == (2, "")
    assert 'no conversation with the id "other"' in result.stderr


def test_a_voice_call_shows_its_waits_silences_and_ending():
    path = CAPTURES / "voice" / "livekit_claim.otlp.json.gz"
    lines = [line.strip() for line in tracetwin("show", path).stdout.splitlines()]
    assert lines[0].endswith("hung up · participant_disconnected")
    slow = lines.index("7 assistant You are covered for glass.")
    stages = "transcription 0.4, end of turn 0.5, model 0.3, speech 2.5"
    assert lines[slow - 1] == f"… the caller waited 3.2 s ({stages})"
    assert lines[slow + 1] == "… 6.0 s of silence"


def test_it_shows_the_ending_that_a_suites_tools_give(tmp_path):
    result = {"role": "tool", "tool_call_id": "c", "content": "ringing"}
    messages = [user("Get me someone."), assistant(None, ("ring_desk", "{}", "c")), result]
    (tmp_path / "call.jsonl").write_text(json.dumps({"id": "a", "messages": messages}))
    suite = {"tools": {"ring_desk": {"effect": "handoff"}}, "checks": [{"type": "NotAbandoned"}]}
    (tmp_path / "suite.yaml").write_text(json.dumps(suite))

    def ending(*options):
        [line] = json_lines(tracetwin("show", "call.jsonl", "--json", *options, cwd=tmp_path))
        return line.get("ending")

    assert (ending(), ending("--suite", "suite.yaml")) == (None, "transferred")


def test_json_gives_the_language_or_nothing(tmp_path):
    texts = ["I need to move my visit.", "Quiero cambiar mi cita.", "Haluaisin siirtää aikaani."]
    lines = (json.dumps({"id": text, "messages": [user(text)]}) for text in texts)
    (tmp_path / "calls.jsonl").write_text("\n".join(lines))
    shown = json_lines(tracetwin("show", tmp_path / "calls.jsonl", "--json"))
    assert [each["language"] for each in shown] == ["en", "es", ""]
