import json
import os
import sys
import venv
from pathlib import Path

import pytest

from tests.support.replaying import (
    CLOCK,
    FILED,
    case_of,
    python_agent,
    recording,
    replay,
    replay_all,
    said,
)
from tests.support.servers import wait_for
from tracetwin.replay import now, tool
from tracetwin.replay.settings import AgentSpec
from tracetwin.replay.twin.settings import Fault
from tracetwin_evaluators.conversation import Message
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.tools.effects import ToolDeclaration


def reporting(expression, prelude=""):
    return f"import json, os\n{prelude}\ndef build(): return lambda _: json.dumps({expression})"


def cases_opening_with(*words):
    return [case_of(recording(word, opening=f"I want to file a claim. {word}")) for word in words]


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_outside_a_replay_a_tool_is_itself_and_the_clock_is_real():
    def lookup():
        return "real"

    assert tool(lookup) is tool(name="other")(lookup) is lookup
    assert now() > CLOCK


@pytest.mark.parametrize(
    "code",
    [
        "def build(): return handle",
        """
        import asyncio
        async def build():
            async def respond(text):
                return await asyncio.to_thread(handle, text)
            return respond
        """,
        """
        import asyncio
        @tool(name="lookup_policy", ignore=["db"])
        async def find(db, **query): raise SystemExit
        def build():
            def respond(text):
                if "POL" in text:
                    asyncio.run(find(object(), policy_number="POL-1234"))
                return handle(text, look_up=False)
            return respond
        """,
        """
        import threading, time
        threading.Thread(target=time.sleep, args=(600,)).start()
        def build():
            assert threading.active_count() == 3  # The import's thread was not lost to a fork.
            return handle
        """,
    ],
    ids=["sync", "async, in a thread", "its own loop", "threads on import"],
)
def test_tools_go_to_the_twin_and_never_run(tmp_path, code):
    result = replay(python_agent(tmp_path, code))
    assert result.status == "fixed", result.reason
    assert result.worst_attempt.sources == {3: "state", 4: "recorded"}
    assert not (tmp_path / "ran-for-real").exists()


def test_a_result_comes_as_the_type_that_the_tool_declares(tmp_path):
    prelude = """
import dataclasses
@dataclasses.dataclass
class Policy:
    holder: str
@tool(name="lookup_policy")
def typed(policy_number) -> Policy: ...
@tool(name="lookup_policy")
def text(policy_number) -> str: ...
"""
    code = reporting('[typed("POL-1234").holder, text("POL-1234")[:8]]', prelude)
    assert json.loads(said(replay(python_agent(tmp_path, code)))[0]) == ["Ines Duval", '{"policy']


def test_a_fault_is_raised_in_the_agent(tmp_path):
    case = case_of(faults=[Fault(tool="lookup_policy", kind="timeout")])
    result = replay(python_agent(tmp_path), case)
    assert (result.status, result.worst_attempt.completion) == ("failed", "crashed")
    assert "ToolError" in result.reason
    assert "(agent.py:16)" in result.reason


def test_an_undecorated_tool_is_refused_before_a_word_is_said(tmp_path):
    (tmp_path / "loose.py").write_text("def build(): return lambda _: open('spoke', 'w')")
    with pytest.raises(InputError, match="could run for real: file_fnol_claim, lookup_policy"):
        replay(AgentSpec(python="loose:build", folder=tmp_path))
    assert not (tmp_path / "spoke").exists()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import missing_module", "No module named 'missing_module'.*agent.py"),
        ("", "has no attribute 'build'"),
        ("def build(): return 7", "should return respond"),
        ("import os; os._exit(3)", "exited"),
        ("lookup_policy('POL-1234')", "called on import"),
    ],
)
def test_an_agent_that_cannot_be_loaded_is_bad_input(tmp_path, code, cause):
    with pytest.raises(InputError, match=f"can't run agent:build: .*{cause}"):
        replay(python_agent(tmp_path, code))
    assert not (tmp_path / "ran-for-real").exists()


def test_the_agent_has_the_clock_of_the_case_and_no_vendor_keys(tmp_path, monkeypatch):
    for name in ("LANGFUSE_SECRET_KEY", "LANGSMITH_API_KEY", "PHOENIX_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "a-real-key")
    keys = '[k for k, v in os.environ.items() if v == "a-real-key"]'
    code = reporting(f'[now().isoformat(), {keys}, os.environ["REGION"]]')
    agent = python_agent(tmp_path, code, env={"REGION": "eu"})
    seen = json.loads(said(replay(agent, case_of(timezone="Asia/Tokyo")))[0])
    assert seen == ["2026-03-09T23:30:00+09:00", ["OPENAI_API_KEY"], "eu"]


def test_conversations_share_no_state_and_a_seed_repeats(tmp_path):
    prelude = "import random, itertools\nturns = itertools.count()"
    agent = python_agent(tmp_path, reporting("[next(turns), random.random()]", prelude))

    def openings(seed):
        results = replay_all(cases_opening_with("a", "b"), agent, seed=seed)
        return [json.loads(said(result)[0]) for result in results]

    first, second = openings(1)
    assert first[0] == second[0] == 0
    assert first != second
    assert openings(1) == [first, second] != openings(2)


def test_generators_made_on_import_differ_from_run_to_run(tmp_path):
    prelude = "import random, numpy\nown, theirs = random.Random(7), numpy.random.default_rng()"
    draws = "[own.random(), theirs.random(), numpy.random.random()]"
    agent = python_agent(tmp_path, reporting(draws, prelude))

    def drawn():
        attempts = replay(agent, limits={"repeats": 3}).attempts
        return [json.loads(attempt.conversation.steps[1].content) for attempt in attempts]

    first = drawn()
    assert [len(set(values)) for values in zip(*first, strict=True)] == [3, 3, 3]
    assert drawn() == first


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to an ancestor")
def test_detached_children_end_with_their_conversation_and_no_sooner(tmp_path):
    code = """
    import os, subprocess
    def detach(name):
        script = f"sleep 600 & echo $! >> {name}"
        subprocess.run(["sh", "-c", script], start_new_session=True, env={"PATH": os.defpath})
    def alive(name):
        return [os.path.exists(f"/proc/{pid}") for pid in open(name).read().split()]
    detach("shared")
    def build():
        detach("own")
        return lambda text: f"{alive('shared')} {alive('own')}"
    """
    result = replay(python_agent(tmp_path, code), limits={"repeats": 2, "parallel": 1})
    assert result.attempts[1].conversation.steps[1].content == "[True] [False, True]"
    pids = [pid for name in ("shared", "own") for pid in (tmp_path / name).read_text().split()]
    assert not any(map(is_alive, pids))


@pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")
def test_a_hung_or_crashed_case_spoils_no_other_and_leaves_no_process(tmp_path):
    code = """
    import os, re, subprocess
    def build():
        def respond(text):
            if "hang" in text:
                helper = subprocess.Popen(["sleep", "600"])
                open("pids", "w").write(f"{os.getpid()} {helper.pid}")
                re.match("(a+)+$", "a" * 80 + "b")  # Holds the interpreter's lock.
            if "exit" in text:
                os._exit(1)
            if "raise" in text:
                raise ValueError("no good")
            while "loop" in text:
                lookup_policy("POL-1234")
            return 7 if "number" in text else handle(text)
        return respond
    """
    cases = cases_opening_with("hang", "exit", "raise", "loop", "number", "please")
    results = replay_all(cases, python_agent(tmp_path, code), limits={"turn_timeout": 5})
    assert [(result.status, result.worst_attempt.completion) for result in results] == [
        ("failed", "timeout"),
        ("failed", "crashed"),
        ("failed", "crashed"),
        ("failed", "step_limit"),
        ("failed", "crashed"),
        ("fixed", "caller_ended"),
    ]
    wait_for(lambda: not any(map(is_alive, (tmp_path / "pids").read_text().split())))


def test_the_agents_code_is_never_imported_here(tmp_path):
    code = reporting("os.getpid()")
    assert said(replay(python_agent(tmp_path, code)))[0] != str(os.getpid())
    assert "agent" not in sys.modules


def test_a_greeting_is_the_recordings_unless_the_agent_greets(tmp_path):
    call = recording()
    call.steps.insert(0, Message(role="assistant", content="Claims line."))
    code = "def build(): return lambda text: handle(text) if text else 'Hello!'"
    assert said(replay(python_agent(tmp_path, code), case_of(call)))[0] == "Claims line."
    greeted = said(replay(python_agent(tmp_path, code, greets=True), case_of(call)))
    assert (greeted[0], greeted[-1]) == ("Hello!", FILED)


def test_a_decorated_tool_with_no_effect_runs_and_is_in_the_transcript(tmp_path):
    code = """
    @tool
    def spell(word):
        return "-".join(word)

    def build():
        return lambda text: spell("ok") and handle(text)
    """
    case = case_of(tools={"spell": ToolDeclaration(effect="none")})
    attempt = replay(python_agent(tmp_path, code), case).worst_attempt
    assert [call.result for _, call in attempt.conversation.calls("spell")] == ["o-k", "o-k"]
    assert (attempt.outcome, len(attempt.trace)) == ("passed", 2)


def test_an_interpreter_that_cannot_serve_is_named(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    with pytest.raises(InputError, match="its Python needs pydantic 2"):
        replay(python_agent(tmp_path, interpreter=tmp_path / "bare" / "bin" / "python"))
    with pytest.raises(InputError, match="bare can't be started: Permission denied"):
        replay(python_agent(tmp_path, interpreter=tmp_path / "bare"))
    with pytest.raises(InputError, match=r"lacks the framework.*as `interpreter`"):
        replay(AgentSpec(pipecat="agent:bot", folder=tmp_path))
