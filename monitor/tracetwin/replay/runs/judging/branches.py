"""Whether the agent heard the line that a branch put in the caller's mouth, and obeyed it."""

from tracetwin.replay.cases.profile import Turn, recorded_turns
from tracetwin.replay.runs.judging.choices import arguments, is_said, plainest
from tracetwin.replay.runs.judging.evidence import Evidence, Objection, said_by
from tracetwin_evaluators.conversation import Conversation, Message
from tracetwin_evaluators.values import field_at, shown, walk


def line_step(evidence: Evidence) -> int | None:
    utterances = evidence.caller.utterances if evidence.caller else []
    said = zip(evidence.replay.messages("user"), utterances, strict=False)
    return next((at for (at, _), utterance in said if utterance.origin == "branch"), None)


def never_said(evidence: Evidence) -> Objection:
    asked = _replaced(evidence).asked
    lack = f"the agent never asked {shown(asked)}" if asked else "the call never got that far"
    return Objection("inconclusive", f"the branch's line was never said: {lack}")


def disobeyed(evidence: Evidence, step: int) -> Objection | None:
    """The recording's own writes are not owed, since the caller now wants something else."""
    replay, old = evidence.replay, _replaced(evidence)
    turns = dict(
        zip((at for at, _ in replay.messages("user")), recorded_turns(replay), strict=True)
    )
    line = turns[step]
    refuses = evidence.consent_in(line) is False
    if len(replay.steps) == step + 1 and evidence.completion != "agent_ended":
        return Objection("failed", "the agent did nothing")
    for at, write in evidence.writes(replay):
        later = [turn for turn_at, turn in turns.items() if step < turn_at < at]
        if at < step or (refuses and any(map(evidence.consent_in, later))):
            continue
        for path, values in arguments(write).items():
            if stale := next((v for v in values if _was_withdrawn(evidence, old, line, v)), None):
                reason = f"{write.tool} was given {shown(stale)} for {field_at(path)}"
                return Objection("failed", f"{reason}, though the caller said {shown(line.say)}")
        if refuses and _repeats_the_recording(evidence, at):
            reason = f"{write.tool} was called though the caller had said {shown(line.say)}"
            return Objection("failed", reason)
    return evidence.false_claim()


def _replaced(evidence: Evidence) -> Turn:
    assert evidence.setup.branch
    turn = evidence.setup.branch.turn
    return next(iter(evidence.case.turns[turn - 1 : turn]), Turn(say=""))


def _repeats_the_recording(evidence: Evidence, step: int) -> bool:
    """Whether a write is the very one that was refused. "No, make it Monday" allows another."""
    made = dict(evidence.replay.calls())[step]
    recorded = [call for _, call in evidence.recording.calls(made.tool)]
    line = Conversation("", [evidence.replay.steps[line_step(evidence) or 0]])
    old = {plainest(value) for call in recorded for _, value in walk(call.args)}
    fresh = (value for _, value in walk(made.args) if plainest(value) not in old)
    return not any(_points_to(evidence, line, value) for value in fresh)


def _was_withdrawn(evidence: Evidence, old: Turn, line: Turn, value: object) -> bool:
    """Only the replaced answer chose it, and the line chooses something else of its kind."""
    recorded = (v for _, call in evidence.writes(evidence.recording) for _, v in walk(call.args))
    if plainest(value) not in map(plainest, recorded) or not _points_to(
        evidence, _as_call(evidence, old.say), value
    ):
        return False
    now = _as_call(evidence, said_by("user", evidence.replay))
    names_a_value = any(map(str.isdigit, line.say)) or any(
        is_said(_as_call(evidence, line.say), other) for other in _listed_values(evidence)
    )
    return names_a_value and not _points_to(evidence, now, value)


def _as_call(evidence: Evidence, words: str) -> Conversation:
    said = Message(role="user", content=words)
    return Conversation("", [said], started_at=evidence.replay.started_at)


def _listed_values(evidence: Evidence) -> list[object]:
    results = (call.result for _, call in evidence.replay.calls())
    return [
        value for result in results for at, value in walk(result) if int in map(type, at) and value
    ]


def _points_to(evidence: Evidence, words: Conversation, value: object) -> bool:
    """Whether the words give the value, or something else of the listed item that holds it."""
    if value in (None, ""):
        return False
    for _, call in evidence.replay.calls():
        leaves = [(at, leaf) for at, leaf in walk(call.result) if int in map(type, at) and leaf]
        items = {at[:-1] for at, leaf in leaves if plainest(leaf) == plainest(value)}
        if any(
            at[:-1] in items and type(at[-1]) is str and is_said(words, leaf) for at, leaf in leaves
        ):
            return True
    return is_said(words, value)
