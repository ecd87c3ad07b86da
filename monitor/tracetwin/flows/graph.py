"""The map of an agent's work: its flows, and the edges along which they meet."""

from collections.abc import Iterable
from functools import cached_property

from pydantic import Field

from tracetwin_evaluators.options import Options

MAX_FLOWS, LONGEST_NAME = 100, 80
NOT_IN_A_NAME = r"/\x00-\x1f\x7f-\x9f"
"""A scenario names a check after each flow."""
_UNSEEN_EDGE = 0.5
"""The conversations credited to two flows that share something and have not met yet."""

FlowPath = tuple[str, ...]
"""The flows of one conversation, each once and in order."""


class Flow(Options):
    """The smallest job that has its own success."""

    name: str = Field(pattern=f"^[^{NOT_IN_A_NAME}]+$", max_length=LONGEST_NAME)
    tools: list[str] = Field(min_length=1)
    """A conversation that calls any of these is in the flow."""
    description: str = ""
    trigger: str = ""
    """What a caller says to start it."""
    conversations: int = Field(default=0, ge=0)
    impact: float = Field(default=1, ge=0, le=1000)
    """How much a failure costs, against the other flows."""
    preconditions: list[str] = Field(default_factory=list)
    """The tools that nearly always come first."""
    parts: list[str] = Field(default_factory=list)
    """The tools that often do."""
    knowledge: list[str] = Field(default_factory=list)
    """The kinds of record, and the documents, that it depends on."""
    changes: list[str] = Field(default_factory=list)
    """The kinds of record that it writes."""
    end_state: str = ""
    checks: list[str] = Field(default_factory=list)
    policy: list[str] = Field(default_factory=list)
    refused_when: dict[str, list[bool | str]] = Field(default_factory=dict)
    """By `table.field`, the values with which it must not be done."""
    built: str = ""
    """Digests of the values that were measured, by which a rebuild tells an edit."""


class Edge(Options):
    between: tuple[str, str]
    conversations: int = Field(default=0, ge=0)
    """Those in which both flows occur."""
    weight: float | None = Field(default=None, ge=0, le=1e12)
    """The team's own weight, in place of that count."""
    shares: list[str] = Field(default_factory=list)
    built: str = ""

    @property
    def pull(self) -> float:
        return self.conversations + _UNSEEN_EDGE if self.weight is None else self.weight


class FlowMap(Options):
    flows: list[Flow] = Field(default_factory=list, max_length=2 * MAX_FLOWS)
    edges: list[Edge] = Field(default_factory=list)
    failed: list[FlowPath] = Field(default_factory=list)
    """Every path that has ever failed."""
    reviewed_tools: list[str] = Field(default_factory=list)
    """The tools that were once offered as flows. One whose flow was deleted stays out."""

    @cached_property
    def named(self) -> dict[str, Flow]:
        """By name, and by tool, which is what a flow was named before anybody renamed it."""
        by_tool = {tool: flow for flow in self.flows for tool in flow.tools}
        return by_tool | {flow.name: flow for flow in self.flows}

    def path(self, names: Iterable[str]) -> FlowPath:
        """The flows behind some names of tools or of flows."""
        return tuple(dict.fromkeys(self.named[name].name for name in names if name in self.named))

    def risk(self, edge: Edge) -> float:
        one, other = edge.between
        return edge.pull * self.named[one].impact * self.named[other].impact
