"""What each tool does: as a suite declares it, or else as the evidence suggests."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

from tracetwin_evaluators.conversation import Conversation, ToolCall, ToolSchema
from tracetwin_evaluators.options import Options
from tracetwin_evaluators.tools import guessing, handoffs
from tracetwin_evaluators.tools.guessing import Effect as Effect
from tracetwin_evaluators.tools.traffic import AnsweredCall, arguments_of, caught_writing


class ToolDeclaration(Options):
    """What a tool does."""

    effect: Effect
    """`read` looks something up, `write` changes something, `handoff` passes the conversation on,
    `hang_up` ends it, and `none` does none of these."""


class TwinDeclaration(ToolDeclaration):
    """One that comes from the twin's `writes`."""


Declarations = Mapping[str, ToolDeclaration]
"""By a tool's name, in which `*` stands for any text."""


class Decision(NamedTuple):
    effect: Effect | None
    """None where nothing says."""
    basis: Literal["suite", "annotations", "description", "arguments", "traffic", "name", "nothing"]


def declared_effect(declared: Declarations, tool: str) -> Effect | None:
    """A tool's own name comes before any pattern, and a longer pattern before a shorter one."""
    if tool in declared:
        return declared[tool].effect
    fitting = [name for name in declared if "*" in name and fnmatchcase(tool, name)]
    best = max(fitting, key=lambda name: (len(name.replace("*", "")), name), default=None)
    return None if best is None else declared[best].effect


def as_written(declared: Declarations) -> dict[str, Any]:
    return {name: declaration.model_dump() for name, declaration in declared.items()}


def versioned(declared: Declarations, endings_only: bool) -> dict[str, Any]:
    """The declarations that enter a check's version.

    A new version resolves open incidents. Configs had `writes` before checks read it, so that
    counts only where it overturns what the name says.
    """

    def bears(name: str, declaration: ToolDeclaration) -> bool:
        guess = ToolEffects().effect(name)
        is_idle = guess == declaration.effect or (endings_only and guess in (None, "read", "write"))
        return not (is_idle and isinstance(declaration, TwinDeclaration))

    return as_written({name: each for name, each in declared.items() if bears(name, each)})


class ToolEffects:
    """For a verdict, give it the judged conversation alone, so that no other can sway it."""

    def __init__(
        self,
        declared: Declarations | None = None,
        schemas: Iterable[ToolSchema] = (),
        traffic: Iterable[Sequence[AnsweredCall]] = (),
    ) -> None:
        self.declared, self._schemas, self._unread = declared or {}, list(schemas), traffic
        self._decided: dict[str, Decision] = {}

    @classmethod
    def of(
        cls, conversations: Sequence[Conversation], declared: Declarations | None = None
    ) -> Self:
        schemas = (schema for each in conversations for schema in each.setup.tools)
        calls = ([step for step in each.steps if type(step) is ToolCall] for each in conversations)
        return cls(declared, schemas, calls)

    def effect(self, tool: str) -> Effect | None:
        return self.decide(tool).effect

    def writes(self, tool: str) -> bool:
        return self.decide(tool).effect == "write"

    def acts(self, tool: str) -> bool:
        """Whether it does something for the caller: it writes, or passes them on."""
        return self.decide(tool).effect in ("write", "handoff")

    def decide(self, tool: str) -> Decision:
        decision = self._by_definition(tool)
        if decision.effect is None and tool in self._caught_writing:
            return Decision("write", "traffic")
        return decision

    @cached_property
    def _traffic(self) -> list[Sequence[AnsweredCall]]:
        return list(self._unread)

    @cached_property
    def _caught_writing(self) -> set[str]:
        return caught_writing(self._traffic, lambda tool: self._by_definition(tool).effect)

    def _by_definition(self, tool: str) -> Decision:
        if tool not in self._decided:
            self._decided[tool] = self._weigh(tool)
        return self._decided[tool]

    def _weigh(self, tool: str) -> Decision:
        if self.declared and (effect := declared_effect(self.declared, tool)):
            return Decision(effect, "suite")
        schema = next((s for s in reversed(self._schemas) if s.name == tool), ToolSchema(tool))
        described = guessing.by_description(tool, schema.description)
        # Annotations have no word for these two, so they come first.
        if handoffs.hangs_up(tool):
            return Decision("hang_up", "name")
        if described in ("handoff", "hang_up"):
            return Decision(described, "description")
        if handoffs.hands_off(tool):
            if not handoffs.hands_off(tool, self._arguments(schema)):
                return Decision("write", "arguments")
            if described != "write" or handoffs.says_who_answers(tool):
                return Decision("handoff", "name")
        if effect := guessing.by_annotations(schema.annotations):
            return Decision(effect, "annotations")
        if described:
            return Decision(described, "description")
        effect = guessing.by_name(tool)
        return Decision(effect, "name" if effect else "nothing")

    def _arguments(self, schema: ToolSchema) -> frozenset[str]:
        calls = (call for calls in self._traffic for call in calls if call.tool == schema.name)
        properties = (schema.parameters or {}).get("properties")
        listed = properties if isinstance(properties, dict) else {}
        names = (name for call in calls for name in arguments_of(call))
        return frozenset(map(str, (*listed, *names)))
