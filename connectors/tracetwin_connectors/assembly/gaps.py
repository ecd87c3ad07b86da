"""Why a conversation is incomplete. Lost telemetry must never pass for what the agent did."""

from tracetwin_connectors.assembly.contents import Contents
from tracetwin_connectors.assembly.records import BLANK_ROOT, BLANK_TOOL
from tracetwin_connectors.assembly.steps import UNANSWERED
from tracetwin_connectors.assembly.tree import Tree
from tracetwin_connectors.span import NO_OBSERVATIONS
from tracetwin_connectors.values import TRUNCATED, why_missing
from tracetwin_evaluators.conversation import Message, Step, ToolCall


def find_gaps(trees: list[Tree], steps: list[Step], contents: Contents) -> list[str]:
    gaps: set[str | None] = set()
    for step in steps:
        if type(step) is Message:
            gaps.add(why_missing(step.content))
        elif type(step) is ToolCall:
            gaps.add(why_missing(step.args) or why_missing(step.result))
            gaps.add(None if step.answered else UNANSWERED)
    if steps and not any(type(step) is Message for step in steps):
        gaps.add("only tool calls were traced, and no messages")

    any_root = any(tree.has_root for tree in trees)
    any_talk = any(tree.exchanges for tree in trees)
    for tree in trees:
        for record in tree.records:
            # The models' own messages make up for what other spans leave out.
            is_made_up_for = record.kind != "llm" and record.gap in (BLANK_TOOL, TRUNCATED)
            is_observed = record.gap == NO_OBSERVATIONS and len(tree.records) > 1
            if not (is_observed or (is_made_up_for and tree.exchanges)):
                gaps.add(record.gap)
            matters = record.kind in ("llm", "tool") or record.parent_id is None
            if matters and record.ended_at is None and not record.output:
                gaps.add("a span never finished")
        if not tree.has_root and (any_root or not _has_a_remote_parent(tree)):
            gaps.add("a trace's root span is missing")
        elif tree.has_root and tree.orphans:
            gaps.add("a span's parent is missing")
        if any_talk and _is_hollow(tree):
            gaps.add("an agent ran, but nothing of its turn was recorded")
    if steps or any_talk:
        gaps.discard(BLANK_ROOT)
    if _has_unread_calls(trees, contents):
        gaps.add("a model call's messages were not recorded, or are in an unknown shape")
    return sorted(gap for gap in gaps if gap)


def _is_hollow(tree: Tree) -> bool:
    """Whether a trace has an agent's span, and no call or message to go with it."""
    turn = tree.turns[0]
    has_agent = any(record.kind == "agent" and record.error is None for record in tree.records)
    return has_agent and not (turn.did_work or turn.returned or turn.given)


def _has_a_remote_parent(tree: Tree) -> bool:
    """Whether one span holds all the rest, as an agent's does when another service calls it."""
    orphans = tree.orphans
    return len(orphans) == 1 and len(tree.records) > 1 and orphans[0].kind in ("agent", "other")


def _has_unread_calls(trees: list[Tree], contents: Contents) -> bool:
    """Whether a model call has no input or no output, and nothing else makes up for it."""
    exchanges = [exchange for tree in trees for exchange in tree.exchanges if exchange.is_main]
    # Calls before this time are made up for by a later call's history.
    recalled_at = max(
        (e.record.started_at for e in exchanges if len(e.history) > 1 and e.output), default=None
    )
    with_talk = {
        e.turn for e in exchanges if e.history or contents.utterance(e.turn.given) is not None
    }
    for exchange in exchanges:
        turn, record = exchange.turn, exchange.record
        is_greeting = exchange is exchanges[0] and exchange.voice
        is_recalled = recalled_at is not None and recalled_at > record.started_at
        if not (exchange.history or is_greeting or is_recalled or turn in with_talk):
            return True
    for tree in trees:
        is_answered = tree.exchanges and contents.reply(tree.turns[-1].returned) is not None
        for record in () if is_answered else tree.blank_calls:
            # Where other outputs were recorded, an empty one is the model's own silence.
            is_whole = record.input and any(exchange.output for exchange in exchanges)
            if (recalled_at is None or recalled_at < record.started_at) and not is_whole:
                return True
    return False
