"""Judges whether what should have happened in a call did."""

from collections.abc import Collection, Sequence

from tracetwin.replay.callers.caller import CheckpointResult
from tracetwin.replay.cases.profile import CallerProfile, Checkpoint
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.language.spelling import mentions


def judge_checkpoints(
    profile: CallerProfile,
    replayed: Conversation,
    said: Sequence[str],
    reached_by_model: Collection[str] | None,
) -> list[CheckpointResult]:
    """`said` is what the caller meant to say, before any noise."""

    def reached(point: Checkpoint) -> bool | None:
        tests = []
        if point.gives:
            value = (profile.on_file | profile.facts)[point.gives]
            tests.append(any(mentions(text, value) for text in said))
        if point.hears:
            heard = replayed.messages("assistant")
            tests.append(any(mentions(message.content, point.hears) for _, message in heard))
        if point.tool:
            tests.append(any(call.succeeded for _, call in replayed.calls(point.tool)))
        if tests:
            return all(tests)
        return None if reached_by_model is None else point.name in reached_by_model

    return [
        CheckpointResult(
            point.name,
            point.required,
            "unknown" if (found := reached(point)) is None else "reached" if found else "missed",
        )
        for point in profile.checkpoints
    ]
