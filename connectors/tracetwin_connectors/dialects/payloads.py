"""Where a span keeps its messages: in a request, a response, attributes, or a function's values."""

import re
from collections.abc import Iterator
from typing import Any

from tracetwin_connectors.dialects import DIALECTS
from tracetwin_connectors.dialects.flat import numbered
from tracetwin_connectors.dialects.item import Item
from tracetwin_connectors.dialects.messages import read_message
from tracetwin_connectors.dialects.prose import transcript, without_reasoning
from tracetwin_connectors.span import Aliases, Span
from tracetwin_connectors.values import (
    as_dict,
    as_list,
    decoded,
    encode,
    pick,
    storable,
)

SpanFacts = dict[str, Any]

FLATTENED: Any = object()
"""Stands for the request of messages that were spread over numbered attributes."""
END_REASONS = ("ended_reason", "endedReason", "end_reason", "disconnection_reason", "close_reason")
FACTS = Aliases(
    request="""gen_ai.input.messages ai.prompt.messages ai.prompt gcp.vertex.agent.llm_request
        lk.chat_ctx lk.pii.chat_ctx pydantic_ai.all_messages all_messages_events input""",
    response="gen_ai.output.messages gcp.vertex.agent.llm_response output",
    events="events",
    reply="ai.response.text ai.response.object lk.response.text lk.pii.response.text final_result",
    requested="ai.response.toolCalls lk.response.function_calls lk.pii.response.function_calls",
    prompts="llm.prompts",
    utterance="lk.user_input lk.pii.user_input",
    system="gen_ai.system_instructions system_instructions system_instruction system",
    tools="gen_ai.tool.definitions ai.prompt.tools tools",
    parameters="model_request_parameters",
    tool="gen_ai.tool.name tool.name ai.toolCall.name lk.function_tool.name traceloop.entity.name",
    call_id="""gen_ai.tool.call.id tool.id tool_call.id ai.toolCall.id lk.function_tool.id
        lc_tool_call_id tool_call_id""",
    args="""gen_ai.tool.call.arguments gen_ai.tool.arguments ai.toolCall.args ai.toolCall.input
        gcp.vertex.agent.tool_call_args lk.function_tool.arguments lk.pii.function_tool.arguments
        tool_arguments gen_ai.tool.args tool_inputs""",
    result="""gen_ai.tool.call.result ai.toolCall.result ai.toolCall.output
        gcp.vertex.agent.tool_response lk.function_tool.output lk.pii.function_tool.output
        tool_response gen_ai.tool.result gen_ai.tool.output tool_outputs""",
    finish="""gen_ai.response.finish_reasons gen_ai.response.finish_reason llm.finish_reason
        ai.response.finishReason gen_ai.completion.0.finish_reason finish_reason""",
    dropped="otel.dropped_attributes_count otel.dropped_events_count",
    raised="exception.type exception.message",
    succeeded="success",
    status="gen_ai.tool.status tool.status",
    failed="lk.function_tool.is_error",
    agent="gen_ai.agent.name lc_agent_name agent.name agent_name lk.agent_label graph.node.id",
    role="ls_agent_type",
    graph_node="langgraph_node",
    interrupted="interrupted",
    end_reason=" ".join(END_REASONS),
)
_HISTORY = ("messages", "contents", "input", "items", "prompt", "prompts", "tool_outputs")
_SYSTEM = ("system", "instructions", "system_instruction", "systemInstruction", "system_prompt")
_SYSTEM_KEYS = {*_SYSTEM, "config"}
_UTTERANCE = (
    *("user_message", "user_input", "message", "input", "query", "question", "utterance"),
    *(
        "sys.query",
        "new_message",
        "user_prompt",
        "user_query",
        "user_text",
        "prompt",
        "text",
        "task",
        "content",
    ),
)
_SPEECH_KEYS = {*_UTTERANCE, "messages"} - {"query", "text", "content"}
_TOKENS_OF_SILENCE = 4
"""What a provider may count for the marks around an empty message."""
_FOR_CALLS = re.compile("tool.(call|use)|function.call", re.I)
_AGNO_PAUSE = "I have tools to execute, but "
_REPLIES = ("reply", "answer", "response", "output", "message", "content", "text", "raw")


def requests(span: Span, facts: SpanFacts, is_model: bool) -> Iterator[tuple[list[Any], Any]]:
    """Each list that may be the span's input messages, best first, with the request it is in."""
    values = [called_with(_unless_scalar(span.input)), decoded(facts.get("request"))]
    for value in values:
        if (messages := _history(value)) is not None:
            if is_model and value is values[0] and _is_an_excerpt(messages, value, span):
                continue
            yield messages, value
    if is_model:
        for prefix in ("llm.input_messages.", "gen_ai.prompt."):
            yield numbered(span.attributes, prefix), FLATTENED
        yield [e for e in as_list(decoded(facts.get("events"))) if not _is_choice(e)], None
    for value in (*values, decoded(facts.get("prompts")), facts.get("utterance")):
        text = _prompt_text(value) if is_model else _utterance(value)
        if text and not looks_cut_off(text):
            yield (transcript(text) if is_model else [{"role": "user", "content": text}]), value


def _is_an_excerpt(messages: list[Any], request: Any, span: Span) -> bool:
    """Whether an input has only the new messages, and the attributes have the whole history."""
    return (
        f"llm.input_messages.{len(messages)}.message.role" in span.attributes
        and all(pick(message, "role") in ("user", "tool") for message in messages)
        and not system_prompt({}, request)
    )


def _unless_scalar(raw: Any) -> Any:
    """Decoded, but "48213" is what somebody said, and no number."""
    value = decoded(raw)
    return raw if type(value) in (int, float, bool) else value


def called_with(value: Any) -> Any:
    """A decorated function's `{args, kwargs}`, as the values that it was called with."""
    if type(value) is not dict or not ("kwargs" in value or "args" in value) or "lc" in value:
        return value
    positional, named = value.get("args", []), value.get("kwargs", {})
    if type(positional) is not list or type(named) is not dict or len(value) > 3:
        return value
    return named | {"args": positional} if positional else named


def _history(value: Any) -> list[Any] | None:
    for _ in range(4):
        if type(value) is dict:
            if "role" in value or "tool_outputs" in value:
                return [value]
            value = decoded(pick(value, *_HISTORY, "args", "inputs", "new_message", "message"))
        elif type(value) is list and value and type(value[0]) is list:
            value = value[0]
        elif type(value) is list and len(value) == 1 and type(pick(value[0], "messages")) is list:
            value = value[0]["messages"]
        else:
            break
    return value if type(value) is list else None


def _prompt_text(value: Any) -> str | None:
    value = pick(value, *_HISTORY, "args") or value
    if type(value) is list and len(value) == 1:
        value = value[0]
    return value if type(value) is str else None


def words_given(value: Any) -> str | None:
    """What a function of the application was given, if it may be the user's words."""
    value = called_with(value)
    return _utterance(value) if _history(value) is None else None


def may_be_arguments(payload: Any) -> bool:
    """Whether it is an object, with none of the keys that hold only a user's words."""
    value = as_dict(called_with(decoded(payload)))
    return bool(value) and _SPEECH_KEYS.isdisjoint(value)


def holds_messages(value: Any) -> bool:
    return any(pick(each, "role", "lc") for each in _history(called_with(value)) or ())


def _utterance(value: Any) -> str | None:
    for _ in range(3):
        if type(value) is dict:
            # Under a name of the application's own, speech is the one text with several words.
            texts = [key for key, part in value.items() if type(part) is str and " " in part]
            own = value if len(value) == 1 and not _is_id(*value) else texts * (len(texts) == 1)
            value = pick(value, *_UTTERANCE, "args", "inputs", *own)
        elif type(value) is list:
            # Of positional arguments, words with spaces are likelier speech than an id.
            texts = [part for part in value if type(part) is str]
            value = max(reversed(texts), key=lambda text: " " in text, default=None)
    return value if type(value) is str else None


def _is_id(key: str) -> bool:
    return key.lower().endswith(("id", "agent", "model", "name", "url", "path", "reason"))


def _is_choice(event: Any) -> bool:
    return bool(pick(event, "event.name") == "gen_ai.choice")


def looks_cut_off(value: Any) -> bool:
    """Whether a text began as JSON and doesn't parse."""
    if type(value) is not str or not value.startswith(("{", "[")):
        return False
    return "".join(value[:40].split()).startswith(('{"', '[{"', '[[{"')) and decoded(value) is value


def system_prompt(facts: SpanFacts, *holders: Any) -> Any:
    for holder in holders:
        if type(holder) is not dict or _SYSTEM_KEYS.isdisjoint(holder):
            continue
        if prompt := pick(holder, *_SYSTEM) or pick(pick(holder, "config"), *_SYSTEM):
            return prompt
    prompt = facts.get("system")
    return None if prompt is None or looks_cut_off(prompt) else prompt


def tool_definitions(span: Span, facts: SpanFacts, request: Any, response: Any) -> Any:
    for holder in (request, pick(request, "config", "toolConfig"), facts, response):
        if holder and (tools := pick(holder, "tools", "functions")):
            return tools
    if "parameters" in facts and (parameters := as_dict(facts["parameters"])):
        return as_list(parameters.get("function_tools")) + as_list(parameters.get("output_tools"))
    tools = []
    while schema := span.attributes.get(f"llm.tools.{len(tools)}.tool.json_schema"):
        tools.append(schema)
    if "llm.request.functions.0.name" in span.attributes:
        return numbered(span.attributes, "llm.request.functions.")
    return tools


def model_output(span: Span, facts: SpanFacts, response: Any) -> list[Item]:
    items = _first_understood(_responses(span, facts, response))
    if items is None or (not items and "reply" in facts):
        text = facts.get("reply") or _model_text(span.output or facts.get("response"), response)
        items = read_message({"role": "assistant", "content": text}, "assistant") or []
    if users := [position for position, item in enumerate(items) if item.kind == "user"]:
        items = items[users[-1] + 1 :]  # A whole thread was returned.
    if "requested" in facts and not any(item.kind == "call" for item in items):
        items += read_message({"tool_calls": facts["requested"]}, "assistant") or []
    return items


def is_response(output: Any) -> bool:
    """Whether it is a provider's whole response, so that its span is a model call of any type."""
    if type(output) is str and '"model"' not in output:
        return False
    value = as_dict(output)
    return "model" in value and (
        value.get("object") in ("chat.completion", "response") or "stop_reason" in value
    )


def is_a_turn(span: Span) -> bool:
    """Whether a root that passes for a model call used no tokens, and returned a graph's state."""
    return not span.tokens and type(as_dict(span.output).get("messages")) is list


def is_silence(span: Span, facts: SpanFacts, response: Any) -> bool:
    """Whether a model call that shows no output is seen to have given none."""
    if span.tokens_out:
        return span.tokens_out <= _TOKENS_OF_SILENCE
    if span.tokens_out == 0 and span.tokens:
        return True
    is_recorded = response and _first_understood(_responses(span, facts, response)) is not None
    return bool(is_recorded) or (span.output == "" and not span.tokens)


def stopped_for_calls(facts: SpanFacts, response: Any) -> bool:
    choices = pick(response, "choices")
    holder = choices[0] if type(choices) is list and choices else response
    reason = facts.get("finish") or pick(holder, "finish_reason", "stop_reason", "stopReason")
    return reason is not None and _FOR_CALLS.search(str(reason)) is not None


def _responses(span: Span, facts: SpanFacts, response: Any) -> Iterator[Any]:
    yield _joined_stream(response)
    yield decoded(facts.get("response"))
    for prefix in ("llm.output_messages.", "gen_ai.completion."):
        # Without its first message, a list is what was left after a limit on attributes.
        if any(key.startswith(f"{prefix}0.") for key in span.attributes):
            yield [{"role": "assistant", **as_dict(m)} for m in numbered(span.attributes, prefix)]
    yield [event for event in as_list(decoded(facts.get("events"))) if _is_choice(event)]


def _model_text(raw: Any, response: Any) -> str | None:
    """An output that is no message: prose, its streamed pieces, or JSON that was asked for."""
    if type(response) is list and all(type(piece) is str for piece in response):
        return "".join(response)
    if type(response) in (int, float, bool):
        return str(raw)
    response = decoded(raw) if response is None else response
    inner = pick(response, "output", "content", "message", "completion", "response")
    if type(text := inner or response) is str:
        return None if text == "None" or looks_cut_off(text) else text
    if not response or pick(response, "id", "model", "usage") is not None:
        return None
    return raw if type(raw) is str else encode(storable(response)).decode()


def _joined_stream(response: Any) -> Any:
    if type(response) is str and response.startswith(("data: ", "event: ")):
        lines = response.splitlines()
        response = [decoded(line[6:]) for line in lines if line.startswith("data: ")]
    if type(response) is list and len(response) > 1:
        for dialect in DIALECTS:
            if dialect.join_stream and (joined := dialect.join_stream(response)):
                return joined
    if type(loop := pick(response, "automatic_function_calling_history")) is list:
        return [*loop, response]  # Gemini's SDK ran the tools itself.
    if pick(response, "object") == "list":  # An Assistants thread, newest first.
        return as_list(response.get("data"))[:1]
    return response


def _first_understood(candidates: Iterator[Any]) -> list[Item] | None:
    found = None
    for candidate in candidates:
        items = read_message(candidate, "assistant") if candidate else None
        if items:
            return without_reasoning(items)  # A completion's bare text is in no message.
        found = found if items is None else items
    return found


def awaits_approval(span: Span, facts: SpanFacts) -> bool:
    """Whether a run returned the calls that it holds back, as Pydantic AI's does, or a notice."""
    value = span.output or facts.get("reply")
    if type(value) is str and value.startswith(_AGNO_PAUSE):
        return True
    return (type(value) is not str or '"approvals"' in value) and bool(
        pick(decoded(value), "approvals")
    )


def turn_output(span: Span, facts: SpanFacts) -> list[Any]:
    """What an application's root or agent span returned, as messages."""
    value = _unless_scalar(span.output if span.output is not None else facts.get("response"))
    if value is None:
        value = facts.get("reply")
    for _ in range(3):
        if type(messages := pick(value, "messages")) is list:
            return messages
        if type(value) is not dict or read_message(value, "assistant"):
            break
        named = [key for key in value if key.lower().endswith(("_reply", "_answer", "_response"))]
        value = pick(value, *_REPLIES, "final_output", "result", *named)
    if type(value) is str:
        is_no_reply = looks_cut_off(value) or value.startswith(_AGNO_PAUSE)
        return [] if is_no_reply else [{"role": "assistant", "content": value}]
    return as_list(_joined_stream(value))
