"""The JSON Schema of a suite file, which gives editors completion and checking."""

from typing import Any

from pydantic.json_schema import models_json_schema

from tracetwin_evaluators.registry import CHECK_TYPES
from tracetwin_evaluators.suite import SuiteFile


def suite_schema() -> dict[str, Any]:
    _, shared = models_json_schema([(model, "validation") for model in CHECK_TYPES.values()])
    definitions = shared["$defs"]
    kinds = [
        {"const": name, "description": definitions[name].get("description", "")}
        for name in CHECK_TYPES
    ]
    own = {"type": "string", "pattern": r"^[\w.]+:\w+$", "description": "Your own: module:Class."}
    check = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"anyOf": [*kinds, own]}},
        # With if/then, an editor reports the fault in this type, and not in each of the others.
        "allOf": [
            {
                "if": {"required": ["type"], "properties": {"type": {"const": name}}},
                "then": {"$ref": f"#/$defs/{name}"},
            }
            for name in CHECK_TYPES
        ],
    }
    schema = SuiteFile.model_json_schema()
    described = schema["properties"]["checks"]["description"]
    schema["properties"]["checks"] = {"type": "array", "items": check, "description": described}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "tracetwin suite",
        "$defs": definitions,
    }
