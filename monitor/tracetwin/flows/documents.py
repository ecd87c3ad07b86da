"""Flows from a prompt, tool definitions and knowledge files, for an agent with little traffic."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from tracetwin.flows.graph import MAX_FLOWS
from tracetwin_connectors.dialects.schemas import read_schemas
from tracetwin_evaluators import TextModel
from tracetwin_evaluators.conversation import ToolSchema
from tracetwin_evaluators.errors import InputError, file_errors
from tracetwin_evaluators.replies import read_reply

MAX_CHARACTERS = 1_000_000
_INSTRUCTIONS = """\
These documents describe an agent. List its flows. A flow is the smallest job that has its own
success, such as "cancel a booking". A lookup is a flow only if callers ask for it by itself.
Answer with one JSON object and nothing else:
{"flows": [{"tool": "the one tool that completes the job",
  "description": "the job, in a few words",
  "trigger": "what a caller says to ask for it",
  "preconditions": ["tools that must be called first"],
  "policy": ["each rule that governs it, copied exactly from a document"],
  "end_state": "what is true once it has succeeded"}]}"""


class _Drawn(msgspec.Struct):
    tool: str
    description: str = ""
    trigger: str = ""
    preconditions: list[str] = []
    policy: list[str] = []
    end_state: str = ""


class _Answer(msgspec.Struct):
    flows: list[_Drawn]


def read_documents(paths: Sequence[Path]) -> tuple[dict[str, str], list[ToolSchema]]:
    """The texts by file name, and the tools that the JSON files define."""
    texts, tools = {}, []
    for path in paths:
        try:
            with file_errors(path), path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_CHARACTERS + 1)
            if len(text) > MAX_CHARACTERS:
                raise InputError(f"longer than the limit of {MAX_CHARACTERS:,} characters", path)
            data = msgspec.json.decode(text) if path.suffix.lower() == ".json" else []
        except UnicodeDecodeError:
            raise InputError("is not UTF-8 text; save it as UTF-8", path) from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"invalid JSON: {error}", path) from None
        listed = data.get("tools") if isinstance(data, dict) else data
        found = [s.body for d in listed for s in read_schemas(d)] if type(listed) is list else []
        if any("parameters" in body for body in found):
            tools += msgspec.convert(found, list[ToolSchema])
        else:
            texts[path.name] = text
    return texts, tools


def draw_flows(
    model: TextModel, texts: Mapping[str, str], tools: Mapping[str, ToolSchema]
) -> dict[str, dict[str, object]]:
    """Fields of a flow, by its tool. A tool or a rule that the documents lack is dropped."""
    definitions = msgspec.json.encode(list(tools.values())).decode()
    parts = [f"# {name}\n{text}" for name, text in {**texts, "Tools": definitions}.items()]
    answer = model.ask(_INSTRUCTIONS, "\n\n".join(parts))
    try:
        drawn = read_reply(answer, _Answer).flows
    except ValueError as error:
        raise InputError(f"the model's answer is no list of flows: {error}") from None
    flat = {name: " ".join(text.split()) for name, text in texts.items()}
    flows: dict[str, dict[str, object]] = {}
    for flow in [flow for flow in drawn if flow.tool in tools][:MAX_FLOWS]:
        rules = [" ".join(rule.split()) for rule in flow.policy if rule.strip()]
        homes = {rule: name for rule in rules for name, text in flat.items() if rule in text}
        flows[flow.tool] = {
            "description": flow.description,
            "trigger": flow.trigger,
            "end_state": flow.end_state,
            "preconditions": [tool for tool in flow.preconditions if tool in tools],
            "policy": list(homes),
            "knowledge": sorted(set(homes.values())),
        }
    return flows
