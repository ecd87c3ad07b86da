"""A case is stale when a tool that it called no longer takes what it took."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tracetwin.replay.cases.case import Case
from tracetwin_connectors.dialects.schemas import read_schemas
from tracetwin_evaluators.conversation import ToolSchema
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.yaml_file import YamlFile

_PROSE = ("description", "title", "examples")


def read_tools(path: Path) -> list[ToolSchema]:
    """A list of tools as OpenAI, Anthropic or MCP write them."""
    file = YamlFile.read(path)
    listed = file.data.get("tools") if isinstance(file.data, dict) else file.data
    if not isinstance(listed, list) or not listed:
        raise file.error((), "expected a list of tool schemas")
    tools = []
    for number, entry in enumerate(listed, 1):
        if not (found := read_schemas(entry)):
            raise InputError(f"tool {number} has no name", path)
        tools += [ToolSchema(**schema.body) for schema in found]
    return tools


def stale_against(case: Case, current: Iterable[ToolSchema]) -> list[str]:
    """Why a case is stale, in names alone. Nothing, where no current schema is known."""
    now = {tool.name: tool.parameters for tool in current}
    if not now:
        return []
    recording = case.conversation
    then = {tool.name: tool.parameters for tool in recording.setup.tools} if recording else {}
    calls = [call for _, call in recording.calls() if call.succeeded] if recording else []
    used = [(use.tool, use.args) for use in calls] + [(use.tool, use.args) for use in case.mocks]
    reasons: list[str] = []
    for position, (tool, args) in enumerate(used):
        if tool not in now:
            reasons.append(f"{tool} is no longer offered")
        elif (new := now[tool]) is not None:
            given = args if isinstance(args, dict) else {}
            if (old := then.get(tool)) is not None:
                changes = _changes(old, new, given)
            else:
                changes = _misfits(new, given, is_whole=position < len(calls))
            reasons += [f"{tool} {change}" for change in changes]
    return list(dict.fromkeys(reasons))


def _changes(old: dict[str, Any], new: dict[str, Any], given: dict[str, Any]) -> Iterator[str]:
    """Only what bears on the call: a new optional argument or a reworded description doesn't."""
    before, after = _properties(old), _properties(new)
    for name in given:
        if name in before and name not in after:
            yield f"no longer takes {name}"
        elif name in before and _shape(before[name]) != _shape(after[name]):
            yield f"has changed what it takes for {name}"
    for name in _required(new):
        if name not in given and name not in _required(old):
            yield f"now requires {name}"


def _misfits(schema: dict[str, Any], given: dict[str, Any], is_whole: bool) -> Iterator[str]:
    if known := _properties(schema):
        yield from (f"no longer takes {name}" for name in given if name not in known)
    if is_whole:
        yield from (f"now requires {name}" for name in _required(schema) if name not in given)


def _properties(schema: dict[str, Any]) -> dict[str, Any]:
    return found if isinstance(found := schema.get("properties"), dict) else {}


def _required(schema: dict[str, Any]) -> list[str]:
    return list(map(str, found)) if isinstance(found := schema.get("required"), list) else []


def _shape(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {
            key: _shape(value)
            for key, value in schema.items()
            if key not in _PROSE or isinstance(value, dict)
        }
    return sorted(map(_shape, schema), key=repr) if isinstance(schema, list) else schema
