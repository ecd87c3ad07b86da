"""The check of arguments against the tools' own JSON Schemas."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec
from pydantic import AfterValidator, Field

from tracetwin_evaluators.checks.selection import CallCheck
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.finding import Finding, broke, failed, passed, safe_name, skipped
from tracetwin_evaluators.secret_tokens import is_token
from tracetwin_evaluators.values import is_mask, shown

_MAX_MESSAGE = 200


@lru_cache(maxsize=512)
def _validator(schema: bytes) -> Any:
    """Raises `ValueError` for a schema that can't be used."""
    import jsonschema_rs

    # A schema from a trace must not make us fetch a URL, or backtrack without end. Lookahead
    # has to work, as pydantic puts one in the schema of every Decimal.
    patterns = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000)
    try:
        return jsonschema_rs.validator_for(
            msgspec.json.decode(schema), offline=True, pattern_options=patterns
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"not a usable JSON Schema: {str(error).splitlines()[0]}") from None


def _usable(schema: dict[str, Any]) -> dict[str, Any]:
    _validator(msgspec.json.encode(schema))
    return schema


class ToolArgsValid(CallCheck):
    """Every call is of a tool that the agent has, with arguments that fit the tool's schema."""

    revision = 2

    schemas: dict[str, Annotated[dict[str, Any], AfterValidator(_usable)]] = Field(
        default_factory=dict
    )
    """JSON Schemas by tool name, for traces that don't hold the tools' definitions."""

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not calls:
            return self.not_called(doubt)
        offered: dict[str, list[dict[str, Any]]] = {}
        for tool in context.conversation.setup.tools:
            offered.setdefault(tool.name, []).extend([tool.parameters] if tool.parameters else [])
        judged = False
        for index, call in calls:
            name = safe_name(call.tool)
            schemas = (
                [self.schemas[call.tool]] if call.tool in self.schemas else offered.get(call.tool)
            )
            # Code may call tools that the model was never shown; those work.
            if schemas is None and offered and call.error is not None:
                return context.absent(f"there is no tool {shown(call.tool)}", index, "unknown tool")
            if not isinstance(call.args, dict) and (schemas or call.error is not None):
                reason = f"{call.tool}: the arguments are not an object: {shown(call.args)}"
                return context.absent(reason, index, f"{name}: malformed arguments")
            if schemas:
                judged = True
                if finding := _violation(call, index, schemas):
                    return finding
        return passed() if judged else skipped("the trace holds no schema for the tools called")


def _violation(call: ToolCall, index: int, schemas: list[dict[str, Any]]) -> Finding | None:
    """Sub-agents may each have a tool of one name, so fitting any of its schemas is enough."""
    try:
        validators = [_validator(msgspec.json.encode(schema)) for schema in schemas]
    except ValueError as error:
        return broke(f"{call.tool}: {error}", "unusable schema", index)
    if any(validator.is_valid(call.args) for validator in validators):
        return None
    fault = next(validators[-1].iter_errors(call.args))
    if is_mask(fault.instance) or is_token(fault.instance):
        return skipped(f"an argument of {call.tool} was masked")
    place = ".".join(map(str, fault.instance_path))
    reason = f"{call.tool}: {f'{place}: ' if place else ''}{fault.message[:_MAX_MESSAGE]}"
    argument = safe_name(fault.instance_path[0]) if place else "arguments"
    return failed(reason, index, f"{safe_name(call.tool)}: invalid {argument}")
