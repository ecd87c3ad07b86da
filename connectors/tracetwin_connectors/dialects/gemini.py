"""Gemini and Vertex AI, in the spelling of both their Python and their REST interfaces."""

from typing import Any

from tracetwin_connectors.dialects.item import Dialect, Item, call, result
from tracetwin_connectors.dialects.openai import tool_call
from tracetwin_connectors.values import as_list, pick


def function_response(node: Any) -> Item:
    response = pick(node, "response")
    # A response must be an object, so the SDKs wrap anything else under one key.
    if type(response) is dict and len(response) == 1:
        response = response.get("result", response)
    return result(response, pick(node, "id"), pick(node, "name"))


def _first_candidate(candidates: Any) -> Any:
    return [pick(candidate, "content") for candidate in as_list(candidates)[:1]]


def _join_stream(chunks: list[Any]) -> Any:
    parts = [
        part
        for chunk in chunks
        for content in _first_candidate(pick(chunk, "candidates"))
        for part in as_list(pick(content, "parts"))
        if not pick(part, "thought")
    ]
    text = "".join(str(pick(part, "text") or "") for part in parts)
    others = [part for part in parts if not pick(part, "text")]
    return {"role": "assistant", "parts": [text, *others]} if parts else None


DIALECT = Dialect(
    keys={
        "candidates": _first_candidate,
        **dict.fromkeys(("function_call", "functionCall"), tool_call),
        **dict.fromkeys(("function_response", "functionResponse"), function_response),
        **dict.fromkeys(("inline_data", "inlineData", "file_data", "fileData"), lambda _: "[file]"),
        "executable_code": lambda code: call("code_execution", code),
        "code_execution_result": lambda outcome: result(outcome, tool="code_execution"),
    },
    join_stream=_join_stream,
)
