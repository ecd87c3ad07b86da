"""Structure that is written out as text: `role: …` transcripts, reasoning and tool calls."""

import re

from msgspec.structs import replace

from tracetwin_connectors.dialects.item import Item, call, result
from tracetwin_connectors.values import SUMMARISED, JsonObject, as_dict, as_list, decoded, pick

_SPEAKER = re.compile(r"^(system|developer|user|human|assistant|ai|tool): ", re.I | re.M)
_REACT_FIELD = re.compile(
    r"^(Thought|Action|Action Input|Observation|Function Name|Function Input|Function Output"
    r"|Final Answer|Answer):",
    re.M,
)
# Models that think aloud do so first. A chat template may have written the opening tag for them.
_THINKING = re.compile(r"\A(\s*<(think|thinking|reasoning|thought)>.*?(</\2>|\Z))+", re.S)
_THINKING_ENDS = ("</think>", "/*FINAL_ANSWER*/", "<|channel|>final<|message|>")
_PLAN_STARTS = ("/*PLANNING*/", "/*REPLANNING*/", "/*REASONING*/", "/*ACTION*/")
TASK = "New task:\n"
"""What smolagents puts before the user's words."""
SUMMARY = "Here is a summary of the conversation to date"
"""How LangChain opens what it puts in place of the older messages."""
_CALLED = re.compile(r"Called Tool: '([^'\n]+)' with arguments: (.*)", re.S)
_OBSERVATION = re.compile(
    r"(?:Call id: \S+\s+)?(?:Observation:(.*)|(Error:\n.*)\nNow let's retry: .*)", re.S
)
# Google's ADK shows an agent what the others did as parts of a user's message.
RELAY_MARK = "For context:"
_RELAY = re.compile(
    r"^For context:(\s*\Z|\s*\[[\w -]+\] | below is a transcript of what another)", re.M
)
_ADDED_CONTEXT = re.compile(
    r"\s*<(system[-_]reminder|(?:\w+[-_])?(?:context|documents|memories))>(?:(?!</\1>).)*</\1>\s*",
    re.S,
)
# Open models write calls in their chat template's markup, which a server may fail to take out.
_MARKED_CALL = re.compile(
    r"<tool_call>(.*?)(?:</tool_call>|\Z)|(<function=.*?)(?:</function>|\Z)"
    r"|(<invoke name=.*?)(?:</invoke>|\Z)|</?function_calls>()|\[TOOL_CALLS\](.*)",
    re.S,
)
_NAMED_FUNCTION = re.compile(r'\s*<(?:function=|invoke name=")([\w.-]+)"?>(.*)', re.S)
_PARAMETER = re.compile(r'<parameter(?:=| name=")([\w.-]+)"?>(.*?)(?:</parameter>|\Z)', re.S)
_MARKED_RESULT = "<tool_response>"
BARE_CALL = '{"name":'
"""How a call begins that a model wrote as JSON, with no markup around it."""
_BARE_CALL_KEYS = [{"name", "arguments"}, {"name", "parameters"}]
_RELAYED_PART = re.compile(r"\[[\w -]+\] |\[(file|image)\]$")


def transcript(text: str) -> list[JsonObject]:
    """The messages of a prompt that was flattened to lines. Other text is one user message."""
    if not _SPEAKER.match(text):
        return [{"role": "user", "content": text}]
    pieces = _SPEAKER.split(text)[1:]
    return [
        {"role": role, "content": content.removesuffix("\n")}
        for role, content in zip(pieces[::2], pieces[1::2], strict=True)
        if content.strip() != "None"  # How a message with only tool calls is printed.
    ]


def may_hold_more(text: str) -> bool:
    """Whether a model's text may hold a scratchpad or reasoning beside its words."""
    if "<" in text or ("[" in text and "[TOOL_CALLS]" in text):
        return True
    return ":" in text and ("Answer:" in text or " Input:" in text)


def without_reasoning(items: list[Item]) -> list[Item]:
    """A model's output, with each text reduced to the calls and the words that it holds."""
    return [
        each for item in items for each in (_spoken(item) if item.kind == "assistant" else [item])
    ]


def _spoken(item: Item) -> list[Item]:
    text = item.body
    if called := _CALLED.match(text):
        return [call(called[1], called[2])]
    if text.startswith(BARE_CALL) and as_dict(text).keys() in _BARE_CALL_KEYS:
        return _marked_calls(text)
    if not (may_hold_more(text) or text.startswith("/*")):
        return [item]
    words = _THINKING.sub("", text)
    for end in _THINKING_ENDS:
        words = words.rpartition(end)[2]
    if words != text:
        words = words.strip()
    if not words or words.startswith(_PLAN_STARTS):
        return []
    if found := _MARKED_CALL.findall(words):
        calls = [each for groups in found for each in _marked_calls("".join(groups))]
        words = _MARKED_CALL.sub("", words).strip()
        return [Item("assistant", words, flagged=item.flagged)] * bool(words) + calls
    return _react(words) or [Item("assistant", words, flagged=item.flagged)]


def _marked_calls(markup: str) -> list[Item]:
    if named := _NAMED_FUNCTION.match(markup):
        given = {key: decoded(value.strip()) for key, value in _PARAMETER.findall(named[2])}
        calls = [call(named[1], given or named[2].partition("</function>")[0].strip())]
    else:
        listed = as_list(decoded(markup.strip())) if markup else []
        calls = [call(pick(each, "name"), pick(each, "arguments", "parameters")) for each in listed]
    return [replace(each, flagged=True) for each in calls]


def _marked_result(markup: str) -> Item:
    body = markup.partition("</tool_response>")[0].strip()
    if (fields := as_dict(body)).keys() == {"name", "content"}:
        return result(fields["content"], tool=fields["name"])
    return result(body)


def without_relayed(parts: list[Item]) -> list[Item]:
    """The parts of a user's message, less what a framework added: labels, reminders, relays."""
    kept, is_relaying = [], False
    for part in parts:
        if part.kind != "user":
            kept.append(part)
        elif _ADDED_CONTEXT.fullmatch(part.body):
            continue
        elif part.body.startswith(_MARKED_RESULT):
            kept += map(_marked_result, part.body.split(_MARKED_RESULT)[1:])
        elif part.body.startswith(SUMMARY):
            kept.append(Item("user", SUMMARISED))
        elif part.body.startswith(TASK):
            kept.append(Item("user", part.body.removeprefix(TASK)))
        elif RELAY_MARK in part.body and (relay := _RELAY.search(part.body)):
            is_relaying = True
            if words := part.body[: relay.start()].strip():
                kept.append(Item("user", words))
        elif not (is_relaying and _RELAYED_PART.match(part.body)):
            kept.append(part)
    return kept


def _react(text: str) -> list[Item]:
    """The calls, results and answer in a model's scratchpad; nothing if it isn't one."""
    items: list[Item] = []
    tool = None
    pieces = _REACT_FIELD.split(text)[1:]
    for position in range(0, len(pieces), 2):
        field, value = pieces[position], pieces[position + 1].strip()
        if field in ("Action", "Function Name"):
            tool = value
        elif tool and field.endswith("Input"):
            items.append(call(tool, value))
        elif items and value and field in ("Observation", "Function Output"):
            items.append(result(value, tool=tool))
        elif field.endswith("Answer") and (items or pieces[0] == "Thought"):  # Else a tutor's.
            return [*items, Item("assistant", text.partition(f"\n{field}:")[2].strip())]
    return items


def observation(text: str) -> str | None:
    """The result in a user message, which is how some ReAct agents answer their own calls."""
    seen = _OBSERVATION.match(text)
    return (seen[1] or seen[2] or "").strip() if seen else None
