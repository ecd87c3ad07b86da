"""OpenAI's Chat Completions, Responses and Assistants, which many others copy."""

from typing import Any

from tracetwin_connectors.dialects.item import DENIED, UNNAMED, Dialect, Item, call, dropped, result
from tracetwin_connectors.values import AUDIO, JsonObject, as_list, label, pick


def tool_call(node: Any) -> Item:
    """An entry of `tool_calls`, under any of the names that frameworks give its fields."""
    try:
        function = node["function"]
        tool, call_id = label(function["name"]), label(node.get("call_id") or node["id"])
        return Item("call", function["arguments"], tool or UNNAMED, call_id)
    except (KeyError, TypeError):
        inner = pick(node, "function", "custom", "payload") or node
    return call(
        pick(inner, "name", "toolName", "tool_name", "tool.name"),
        pick(inner, "arguments", "args", "input", "parameters", "tool_kwargs", "tool.args"),
        pick(node, "call_id", "toolCallId", "tool_call_id", "id") or pick(inner, "toolCallId"),
    )


def _output(node: Any) -> Item:
    call_id = pick(node, "call_id", "tool_call_id")
    return result(pick(node, "output"), call_id, pick(node, "name"), pick(node, "is_error"))


def _hosted_call(node: JsonObject) -> list[Item]:
    """A tool that the provider ran itself, so that one item is both call and result."""
    tool = pick(node, "name") or str(node.get("type")).removesuffix("_call")
    args = pick(node, "arguments", "action") or {
        key: node[key] for key in ("queries", "code") if key in node
    }
    outcome = pick(node, "error", "output", "results", "outputs", "status")
    failed = bool(node.get("error")) or node.get("status") in ("failed", "incomplete")
    if request := node.get("approval_request_id"):  # That request was the call.
        return [result(outcome, request, tool, failed)]
    items = [call(tool, args, node.get("id")), result(outcome, node.get("id"), tool, failed)]
    return items if failed or node.get("status") in (None, "completed") else items[:1]


def _approval(node: JsonObject) -> Item | None:
    is_denied = node.get("approve") is False
    reason = node.get("reason") or DENIED
    return result(reason, node.get("approval_request_id"), failed=True) if is_denied else None


def _text(node: JsonObject) -> Any:
    text = pick(node, "text", "content")
    return pick(text, "value") or text


def _first_choice(choices: Any) -> Any:
    return [pick(choice, "message", "delta", "text") for choice in as_list(choices)[:1]]


def _join_stream(chunks: list[Any]) -> Any:
    if pick(chunks[-1], "type") == "response.completed":
        return pick(chunks[-1], "response")
    deltas = [
        delta
        for chunk in chunks
        for choice in as_list(pick(chunk, "choices"))
        if (delta := pick(choice, "delta")) and not choice.get("index")
    ]
    return joined_deltas(deltas) if deltas else None


def joined_deltas(deltas: list[Any]) -> JsonObject:
    calls: dict[str, JsonObject] = {}
    for delta in deltas:
        for piece in as_list(pick(delta, "tool_call_chunks") or pick(delta, "tool_calls")):
            function = pick(piece, "function") or piece
            whole = calls.setdefault(
                str(pick(piece, "index", "id")),
                {"id": pick(piece, "id"), "name": pick(function, "name"), "arguments": ""},
            )
            args = pick(function, "arguments", "args") or ""
            whole["arguments"] = f"{whole['arguments']}{args}" if type(args) is str else args
    text = "".join(text for delta in deltas if type(text := pick(delta, "content")) is str)
    return {"role": "assistant", "content": text, "tool_calls": list(calls.values())}


DIALECT = Dialect(
    types={
        **dict.fromkeys(("text", "input_text", "output_text"), _text),
        **dict.fromkeys(("function_call", "custom_tool_call", "mcp_approval_request"), tool_call),
        "mcp_approval_response": _approval,
        **dict.fromkeys(("function_call_output", "custom_tool_call_output"), _output),
        **dict.fromkeys(
            ("mcp_call", "web_search_call", "file_search_call", "code_interpreter_call"),
            _hosted_call,
        ),
        "image_generation_call": _hosted_call,
        **dict.fromkeys(("item_reference", "mcp_list_tools"), dropped),
        **dict.fromkeys(("image", "image_url", "input_image"), lambda _: "[image]"),
        **dict.fromkeys(("file", "input_file", "document"), lambda _: "[file]"),
        **dict.fromkeys(
            ("audio", "input_audio", "output_audio"),
            lambda node: node.get("transcript") or AUDIO,
        ),
        "refusal": lambda node: node.get("refusal"),
    },
    keys={
        "choices": _first_choice,
        "required_action": lambda action: {
            "role": "assistant",
            "tool_calls": pick(pick(action, "submit_tool_outputs"), "tool_calls"),
        },
        "tool_outputs": lambda outputs: [_output(output) for output in as_list(outputs)],
    },
    join_stream=_join_stream,
)
