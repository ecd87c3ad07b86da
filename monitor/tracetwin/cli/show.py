from typing import Annotated, Any

import msgspec
import typer

from tracetwin.cli import options
from tracetwin.cli.inputs import Inputs
from tracetwin.support.terminal import print_json, printable
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import (
    NOTICEABLE_SILENCE,
    Conversation,
    Handoff,
    Message,
    Step,
    Wait,
)
from tracetwin_evaluators.errors import InputError

_SHOWN_CHARACTERS = 200
_SPEAKER_WIDTH = 10
_COLOURS = {"user": "cyan", "assistant": "green", "tool": "yellow", "handoff": "magenta"}


def show(
    files: options.Files = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Show only this conversation. Repeatable.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Print prompts, and arguments and results whole.")
    ] = False,
    suite: options.SuitePath = None,
    source: options.SourceName = None,
    config: options.ConfigPath = options.DEFAULT_CONFIG,
    since: options.Since = None,
    as_json: options.AsJson = False,
) -> None:
    inputs = Inputs(files, source, config, since)
    shown, own = set(), inputs.suite(suite) if suite or source else None
    declared, examples = (own.tools, own.examples) if own else (None, None)
    for read in inputs.conversations():
        context = Context(read, declared=declared, examples=examples)
        conversation = context.conversation
        if ids and conversation.id not in ids:
            continue
        if ids:
            shown.add(conversation.id)
        if as_json:
            print_json(_as_json(conversation) | {"language": context.language})
        else:
            # Rich would take many times as long as reading does; echo drops colour in a pipe.
            typer.echo("\n".join(_lines(conversation, full)) + "\n")
    inputs.finish()
    if missing := [name for name in ids or () if name not in shown]:
        raise InputError(f'there is no conversation with the id "{missing[0]}"')


def _as_json(conversation: Conversation) -> dict[str, Any]:
    fields = msgspec.to_builtins(conversation)
    for step in fields["steps"]:
        if step["type"] == "tool_call":
            step.setdefault("result")
            step.setdefault("error")
    return {"id": conversation.id, "complete": conversation.complete, **fields}


def _lines(conversation: Conversation, full: bool) -> list[str]:
    started = conversation.started_at
    facts = [
        started and f"{started:%Y-%m-%d %H:%M:%S} UTC",
        conversation.release and f"release {conversation.release}",
        conversation.model,
        conversation.tokens and f"{conversation.tokens:,} tokens",
        conversation.cost and f"${conversation.cost:.4f}",
        conversation.ending and conversation.ending.replace("_", " "),
        conversation.end_reason != conversation.ending and conversation.end_reason,
        conversation.url,
    ]
    heading = _styled(conversation.id, bold=True)
    lines = [f"{heading}  {_styled(' · '.join(str(f) for f in facts if f), dim=True)}"]
    lines += [_styled(f"incomplete: {gap}", fg="red") for gap in conversation.gaps]
    if full:
        lines += [row("", "system", prompt.text) for prompt in conversation.setup.prompts]
    for index, step in enumerate(conversation.steps):
        if type(step) is Message:
            lines += _pause_lines(step.silence, step.wait)
        lines += step_lines(str(index), step, full)
    return lines + _pause_lines(conversation.final_silence, None)


def _pause_lines(silence: float | None, wait: Wait | None) -> list[str]:
    if wait:
        text = f"the caller waited {'' if wait.margin == 0 else 'at least '}{wait.seconds:.1f} s"
        stages = [f"{name.replace('_', ' ')} {value:.1f}" for name, value in wait.stages.items()]
        return [row("", "", f"… {text} ({', '.join(stages)})" if stages else f"… {text}", dim=True)]
    is_long = silence and silence >= NOTICEABLE_SILENCE
    return [row("", "", f"… {silence:.1f} s of silence", dim=True)] if is_long else []


def step_lines(index: str, step: Step, full: bool) -> list[str]:
    if isinstance(step, Message):
        return [row(index, step.role, step.content + " [interrupted]" * step.interrupted)]
    if isinstance(step, Handoff):
        return [row(index, "handoff", f"{step.from_agent or '?'} → {step.to_agent or '?'}")]
    request = row(index, "tool", f"{step.tool} {_brief(step.args, full)}")
    if step.error is not None:
        return [request, row("", "", f"✗ {_brief(step.error, full)}", fg="red")]
    outcome = _brief(step.result, full) if step.answered else "(no result was recorded)"
    return [request, row("", "", f"→ {outcome}", dim=True)]


def _brief(value: object, full: bool) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if full:
        return text
    return " ".join(text[:_SHOWN_CHARACTERS].split()) + "…" * (len(text) > _SHOWN_CHARACTERS)


def row(index: str, speaker: str, text: str, **style: Any) -> str:
    # Indenting keeps a line of the text from passing for a step of its own.
    body = text.strip().replace("\n", "\n" + " " * (_SPEAKER_WIDTH + 5))
    name = typer.style(speaker.ljust(_SPEAKER_WIDTH), fg=_COLOURS.get(speaker))
    return f"{index:>4} {name}{_styled(body, **style)}"


def _styled(text: str, **style: Any) -> str:
    return typer.style(printable(text), **style) if style else printable(text)
