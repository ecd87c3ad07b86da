"""The JSON Schema of a suite file, which gives editors completion and checking."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic.json_schema import models_json_schema

from tracetwin_evaluators.checks.expected import ExpectedCall
from tracetwin_evaluators.registry import CHECK_TYPES
from tracetwin_evaluators.suite import SuiteFile
from tracetwin_evaluators.tools.effects import ToolDeclaration


def suite_schema() -> dict[str, Any]:
    _, shared = models_json_schema([(model, "validation") for model in CHECK_TYPES.values()])
    definitions = shared["$defs"]
    _describe(definitions["ExpectedCall"], ExpectedCall)
    for name, model in CHECK_TYPES.items():
        _describe(definitions[name], model)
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
    _describe(schema, SuiteFile)
    definitions |= schema["$defs"]
    _describe(definitions["ToolDeclaration"], ToolDeclaration)
    described = schema["properties"]["checks"]["description"]
    schema["properties"]["checks"] = {"type": "array", "items": check, "description": described}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "tracetwin suite",
        "$defs": definitions,
    }


def _describe(schema: dict[str, Any], model: type) -> None:
    """Add the docstring under each field. Pydantic would read them at import, on every start."""
    for base in reversed(model.__mro__):
        if not base.__module__.startswith("tracetwin"):
            continue
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    schema["properties"].get(name, {})["description"] = inspect.cleandoc(text)
