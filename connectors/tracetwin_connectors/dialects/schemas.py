"""Tool definitions, in any provider's wrapping."""

from typing import Any

from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.values import as_dict, as_list, label, pick

_PARAMETERS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
    "parametersJsonSchema",
)


def read_schemas(definition: Any) -> list[Item]:
    definition = as_dict(definition)
    group = pick(definition, "function_declarations", "functionDeclarations")
    return [schema for tool in as_list(group or definition) if (schema := _schema(tool))]


def _schema(tool: Any) -> Item | None:
    tool = pick(tool, "function", "toolSpec") or tool
    if not (name := label(pick(tool, "name"))):
        return None
    body: dict[str, Any] = {"name": name}
    if (description := tool.get("description")) and type(description) is str:
        body["description"] = description
    if parameters := as_dict(pick(tool, *_PARAMETERS)):
        body["parameters"] = as_dict(parameters.get("json")) or parameters
    annotations = as_dict(tool.get("annotations"))
    if hints := {key: value for key, value in annotations.items() if type(value) is bool}:
        body["annotations"] = hints
    return Item("schema", body, name)


def is_schema(value: Any) -> bool:
    tool = pick(value, "function") or value
    return pick(tool, "name") is not None and pick(tool, *_PARAMETERS) is not None
