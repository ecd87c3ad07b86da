"""What users write about the twin, in the config, a dataset or a case."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from tracetwin.replay.twin.functions import ToolFunction
from tracetwin.replay.twin.snapshot import read_snapshot
from tracetwin_evaluators.matching import ExpectedArguments
from tracetwin_evaluators.options import Options, RelativePath
from tracetwin_evaluators.tools.effects import Declarations, ToolEffects, TwinDeclaration


class Reply(Options):
    """A result, or an error."""

    result: Any = None
    error: str | None = None

    @model_validator(mode="after")
    def _say_one_thing(self) -> Self:
        if self.result is not None and self.error is not None:
            raise ValueError("give either result or error")
        return self


class Mock(Reply):
    """An authored answer: a `result`, an `error`, a `sequence` of them, or a `python` function."""

    tool: str
    args: ExpectedArguments = Field(default_factory=dict)
    """The mock answers only calls that have these arguments, among others."""
    sequence: list[Reply] = Field(default_factory=list)
    """One reply for each call. The last one repeats."""
    python: ToolFunction | None = None

    @model_validator(mode="after")
    def _say_one_thing(self) -> Self:
        ways = (self.result is not None, self.error is not None, self.sequence, self.python)
        if sum(map(bool, ways)) > 1:
            raise ValueError("give only one of result, error, sequence and python")
        return self


class Fault(Options):
    """Trouble that is put in the way of calls. The same seed gives the same trouble."""

    kind: Literal["error", "timeout", "messy"] = "error"
    tool: str | None = None
    """Every tool, if left out."""
    args: ExpectedArguments = Field(default_factory=dict)
    """The fault strikes only calls that have these arguments, among others."""
    rate: float = Field(default=1.0, ge=0, le=1)
    """The share of those calls that it strikes."""
    times: int | None = Field(default=None, ge=1)
    """It stops after so many, which lets a retry succeed."""
    message: str | None = None
    """The text of the error or timeout."""
    applied: bool = False
    """The call takes effect although the agent is told that it failed."""


class ReferenceCall(Options):
    tool: str
    args: dict[str, Any] = Field(default_factory=dict)


class EndState(Options):
    """What must have got done, whichever way the agent went about it."""

    records: dict[str, dict[str | int, ExpectedArguments | None]] = Field(default_factory=dict)
    """By table and key, fields that a record must have; null if it must not exist."""
    calls: list[ReferenceCall] | None = None
    """The state must be exactly what these calls would leave. An empty list means no change."""
    only: bool = False
    """No record may have changed other than those in `records`."""

    @model_validator(mode="after")
    def _expect_something(self) -> Self:
        if not self.records and self.calls is None and not self.only:
            raise ValueError("give records, calls or only")
        return self


class ToolSettings(Options):
    python: ToolFunction | None = None
    """The tool as a function over the state."""
    writes: bool | None = None
    """Whether the tool changes anything: the same fact as its `effect` in the suite."""
    guidance: str = ""
    """What a model should know when it makes up an answer."""


def _readable(path: Path) -> Path:
    read_snapshot(path)
    return path


class TwinSettings(Options):
    """The twin of one agent's tools."""

    snapshot: Annotated[RelativePath, AfterValidator(_readable)] | None = None
    """The state that every replay starts from: a JSON file of tables, or a folder of them."""
    assume: bool = True
    """Whether a call that nothing else answers gets a plausible answer, labelled `assumed`."""
    tools: dict[str, ToolSettings] = Field(default_factory=dict)
    mocks: list[Mock] = Field(default_factory=list)
    faults: list[Fault] = Field(default_factory=list)

    def declarations(self, of_suite: Declarations) -> Declarations:
        """The suite's, and what `writes` adds. Raises `ValueError` where the two disagree."""
        declared = dict(of_suite)
        for name, tool in self.tools.items():
            if tool.writes is None:
                continue
            effect = ToolEffects(of_suite).effect(name)
            if effect is None or tool.writes != (effect == "write"):
                if name in of_suite:
                    raise ValueError(
                        f"{name} has `writes: {str(tool.writes).lower()}` here, and "
                        f"`effect: {effect}` in the suite; keep only the suite's"
                    )
                effect = "write" if tool.writes else "read"
            declared.setdefault(name, TwinDeclaration(effect=effect))
        return declared
