"""What a check is given: one conversation, indexed once for all the checks of a suite."""

from collections.abc import Callable, Collection, Hashable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from tracetwin_evaluators.conversation import Conversation, Ending, Handoff, Message, ToolCall
from tracetwin_evaluators.finding import Finding, failed, passed, skipped, so_far
from tracetwin_evaluators.gaps import CUT, UNANSWERED
from tracetwin_evaluators.tools.effects import Declarations, ToolEffects
from tracetwin_evaluators.tools.endings import ending_of
from tracetwin_evaluators.verdict import UNPROVED

if TYPE_CHECKING:
    from tracetwin_evaluators.language.acts import SentenceReader
    from tracetwin_evaluators.language.own_examples import OwnExamples

Derived = TypeVar("Derived")
Calls = list[tuple[int, ToolCall]]
Names = str | list[str]
"""One name or several. In a name, `*` stands for any text."""

EARLY_ENDINGS: dict[Ending, str] = {
    "hung_up": "the caller hung up",
    "transferred": "the caller was transferred",
}


class TextModel(Protocol):
    """A language model, for the checks that ask for one."""

    def ask(self, instructions: str, text: str) -> str: ...


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names


def is_named(name: str | None, names: Names) -> bool:
    if isinstance(names, str):
        return name == names or ("*" in names and name is not None and fnmatchcase(name, names))
    return _is_among(name, tuple(names))


@lru_cache(maxsize=4096)
def _is_among(name: str | None, names: tuple[str, ...]) -> bool:
    return any(is_named(name, each) for each in names)


def either(names: Names) -> str:
    return " or ".join(listed(names))


def language_of(conversation: Conversation, reader: "SentenceReader") -> str:
    return reader.language_of(step.content for step in conversation.steps if type(step) is Message)


class Context:
    """For a check that is scoped to sub-agents, `calls` and `messages` give only theirs."""

    def __init__(
        self,
        conversation: Conversation,
        model: TextModel | None = None,
        agents: Names = "",
        whole: "Context | None" = None,
        declared: Declarations | None = None,
        examples: "OwnExamples | None" = None,
    ) -> None:
        self._as_read, self._declared = conversation, declared
        self.steps, self.gaps = conversation.steps, conversation.gaps
        self.model = model
        self.examples: OwnExamples | None = whole.examples if whole else examples
        self.agents = agents
        self._whole = whole
        self._derived: dict[Hashable, Any] = {}
        self._calls: Calls = []
        self._calls_by_tool: dict[str, Calls] = {}
        self.handoff_tools: list[str] = []
        for index, step in enumerate(self.steps):
            if type(step) is Message:
                continue
            if type(step) is ToolCall and (not agents or is_named(step.agent, agents)):
                self._calls.append(entry := (index, step))
                self._calls_by_tool.setdefault(step.tool, []).append(entry)
            elif type(step) is Handoff and step.tool:
                self.handoff_tools.append(step.tool)

    @cached_property
    def tools(self) -> ToolEffects:
        """What each tool does, by the suite's declarations and this conversation alone."""
        return self._whole.tools if self._whole else ToolEffects.of([self._as_read], self._declared)

    @cached_property
    def conversation(self) -> Conversation:
        """With the ending that its tools' effects give it."""
        read = self._as_read
        ending = read.ending if self._whole else ending_of(read, self.tools)
        return read if ending == read.ending else replace(read, ending=ending)

    @cached_property
    def reader(self) -> "SentenceReader":
        """Says what sentences do, by the built-in examples and the suite's own."""
        # Imported late, as printing a transcript needs a context but no reader.
        from tracetwin_evaluators.language.own_examples import NO_EXAMPLES

        return self._whole.reader if self._whole else (self.examples or NO_EXAMPLES).reader

    @cached_property
    def language(self) -> str:
        """The conversation's ISO 639-1 code, or empty if the reader doesn't know it."""
        return self._whole.language if self._whole else language_of(self._as_read, self.reader)

    @cached_property
    def language_of_values(self) -> str:
        """What to give the reader of values as `language`, which for a suite's own is no code."""
        return dict(self.examples.values if self.examples else ()).get(self.language, self.language)

    @cached_property
    def is_visibly_over(self) -> bool:
        """It has an ending, or one side has said goodbye."""
        from tracetwin_evaluators.language.acts import Act

        return self.conversation.ending is not None or any(
            self.reader.read(message.content, message.role, self.language).does(Act.CLOSES)
            for _, message in self.messages()[-2:]
        )

    @property
    def whole(self) -> "Context":
        """The same conversation with every agent's steps."""
        return self._whole or self

    @property
    def why_incomplete(self) -> str | None:
        return f"the trace is incomplete ({self.gaps[0]})" if self.gaps else None

    def scoped(self, agents: Names) -> "Context":
        return Context(self.conversation, self.model, agents, self.whole)

    def with_handoffs_as_calls(self, tools: list[str]) -> "Context":
        """To a check that names the tool by which an agent handed off, that step is a call."""
        named = [tool for tool in tools if tool != "*"]
        if not any(is_named(tool, named) for tool in self.handoff_tools):
            return self
        steps = [
            ToolCall(
                tool=step.tool, args=step.args, agent=step.from_agent, started_at=step.started_at
            )
            if type(step) is Handoff and step.tool and is_named(step.tool, named)
            else step
            for step in self.conversation.steps
        ]
        changed = Context(replace(self.conversation, steps=steps), self.model)
        # It has this one's tools, ending and reader.
        changed.examples, changed.reader = self.examples, self.reader
        changed.tools, changed.conversation = self.tools, changed._as_read
        return changed

    def calls(self, tools: Names = "") -> Calls:
        """The calls of these tools, or of all, each with its step index. Don't change the list."""
        if not tools:
            return self._calls
        if isinstance(tools, str) and "*" not in tools:
            return self._calls_by_tool.get(tools, [])
        return self.derived(_calls_of, (tools,) if isinstance(tools, str) else tuple(tools))

    def messages(self, role: str | None = None) -> list[tuple[int, Message]]:
        """The messages of "user", "assistant" or both, each with its step index."""
        return self.derived(_messages, role)

    def derived(self, build: Callable[..., Derived], *arguments: Hashable) -> Derived:
        """`build(context, *arguments)`, worked out once however many checks ask."""
        key = (build, arguments)
        found: Derived = self._derived.get(key, UNSET)
        if found is UNSET:
            found = self._derived[key] = build(self, *arguments)
        return found

    def forget(self) -> None:
        """What was derived points back here, and would otherwise wait for the collector."""
        self._derived.clear()

    def moment(self, step: int) -> int:
        """The first step that the agent had not seen when it took this one.

        Calls that were asked for together know nothing of each other's results.
        """
        return self.whole.derived(_batch_starts).get(step, step)

    def absent(
        self, reason: str, step: int | None, signature: str, evidence: Iterable[int] = ()
    ) -> Finding:
        """A failure that rests on something not being there: a skip if the trace has gaps."""
        if why := self.why_incomplete:
            return skipped(f"{why}, so it can't show whether {reason}")
        return failed(reason, step, signature, evidence)

    def unbroken(self, by_absence: bool) -> Finding:
        """No breach was found: a skip if the trace has a gap that one could hide in."""
        for gap in self.gaps:
            if gap == CUT or (by_absence and gap != UNANSWERED):
                reason = f"the trace is incomplete ({gap}), so it can't show that the rule held"
                return Finding("skip", reason, signature=UNPROVED)
        return passed()

    def unmet(
        self,
        reason: str,
        signature: str,
        excused_by: Collection[Ending] = EARLY_ENDINGS,
        step: int | None = None,
    ) -> Finding:
        """An obligation still open at the end: a skip if the agent was cut short of it."""
        ending = self.conversation.ending if excused_by else None
        if ending is not None and ending in excused_by:
            return skipped(f"{reason}, but {EARLY_ENDINGS[ending]} first")
        return so_far(self.absent(reason, step, signature))


def _calls_of(context: Context, tools: tuple[str, ...]) -> Calls:
    return [entry for entry in context.calls() if _is_among(entry[1].tool, tools)]


def _messages(context: Context, role: str | None) -> list[tuple[int, Message]]:
    if not context.agents:
        return context.conversation.messages(role)
    # A caller's message that names no agent is heard by the one that spoke last, or first.
    steps, kept = context.conversation.steps, []
    active = next((step.agent for step in steps if step.agent), None)
    for index, step in enumerate(steps):
        active = getattr(step, "to_agent", None) or step.agent or active
        if type(step) is Message and role in (None, step.role) and is_named(active, context.agents):
            kept.append((index, step))
    return kept


def _batch_starts(context: Context) -> dict[int, int]:
    first: dict[int, int] = {}
    return {
        index: first.setdefault(call.batch, index)
        for index, call in context.calls()
        if call.batch is not None
    }
