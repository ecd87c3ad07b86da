"""The real Pydantic AI, with a scripted model behind it."""

import pytest

from tests.support.frameworks import NUMBER, hosting, use
from tests.support.replaying import POLICY, recording
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.errors import InputError


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    keys = {"local_tools": ["ask_clerk"], "metadata": {"customer": "Ines"}}
    with hosting(tmp_path_factory, pydantic_ai="pydantic_agent:build", **keys) as host:
        yield host


def test_results_and_errors_reach_the_model_as_pydantic_ai_gives_them(agent):
    wrong = use("lookup_policy", policy_number="1")
    call = agent.talk(
        use("lookup_policy", **NUMBER), f"{wrong} and {wrong}", use("cancel", **NUMBER)
    )
    assert call.outline[:3] == [
        "One moment.",
        f'lookup_policy({{"policy_number": "POL-1234"}}): {POLICY}',
        f"Got success: {POLICY}",
    ]
    assert call.outline[6] == "Got failed: no such policy"
    assert call.last.startswith("Got retried: unknown")


@pytest.mark.parametrize(
    ("error", "outcome"), [("The ledger is closed", "failed"), ("Error: closed", "success")]
)
def test_a_recorded_error_is_returned_only_if_its_words_tell_of_it(agent, error, outcome):
    recorded = [ToolCall("lookup_policy", NUMBER, error, error)]
    call = agent.talk(use("lookup_policy", **NUMBER), recorded=recorded, served=True)
    assert call.last == f"Got {outcome}: {error}"


def test_today_s_prompts_are_reported(agent):
    assert agent.talk("prompt", customer="Bo").prompts == ["Help.", "This is Bo."]


def test_deps_come_from_the_metadata_or_from_a_function(agent):
    assert agent.talk("prompt").last == "Help. This is Ines."
    assert agent.talk("prompt", customer="Bo").last == "Help. This is Bo."
    assert agent.talk("prompt", variant="deps").last == "Help. This is Ana."


def test_toolsets_and_servers_are_intercepted(agent):
    names = ["late", "refund", "quote", "remote"]
    call = agent.talk(*map(use, names), offered=names, variant="toolsets")
    assert call.outline[1::3] == [f"{name}({{}}): from the twin" for name in names]
    call = agent.talk(
        use("remote"), offered=["remote"], effects={"remote": "none"}, variant="server"
    )
    assert call.sources == ["mock"]


def test_the_tools_of_a_delegate_or_of_an_own_loop_are_intercepted(agent):
    call = agent.talk(use("ask_clerk", question=use("refund")))
    assert call.outline[2:] == [
        "refund({}): from the twin",
        "Got success: Got success: from the twin",
    ]
    assert agent.talk(use("refund"), variant="loop").last == "Got success: from the twin"


def test_a_tool_with_no_effect_runs_unless_that_is_only_a_guess(agent):
    lines = use("calculate", amount=10), use("send_otp"), use("quote")
    guessed = agent.talk(*lines, offered=["calculate", "send_otp", "quote"], variant="idle")
    by_pattern = agent.talk(
        *lines, offered=["calculate", "quote"], effects={"*": "none"}, variant="idle"
    )
    declared = agent.talk(
        *lines, effects=dict.fromkeys(["send_otp", "quote"], "none"), variant="idle"
    )
    for call in (guessed, by_pattern):
        assert [step.result for step in call.steps[2::4]] == [12, "from the twin", "from the twin"]
    assert [step.result for step in declared.steps[6::4]] == ["from the twin", "own"]


def test_it_goes_on_from_a_history_with_its_system_prompt(agent):
    call = agent.talk("recall", "prompt", history=recording(looks_up=True).steps[:4])
    assert call.outline[0].startswith('Got success: {"policy_number"')
    assert call.outline[1:] == [
        "user assistant user call tool assistant user",
        "Help. This is Ines.",
    ]


@pytest.mark.parametrize(
    ("line", "variant", "cause"),
    [
        ("Hi", "search", 'tool "web_search" is run by the model\'s provider'),
        (use("final_result"), "output", 'tool "late" steers the conversation'),
        (use("send_otp"), "toolsets", 'tool "send_otp" needs an approval'),
        ("Hi", "reads", r"it reads deps\.db; set `metadata`"),
    ],
    ids=["provider", "output function", "approval", "deps"],
)
def test_what_cannot_be_replayed_is_refused(agent, line, variant, cause):
    with pytest.raises(InputError, match=cause):
        agent.talk(line, variant=variant)
