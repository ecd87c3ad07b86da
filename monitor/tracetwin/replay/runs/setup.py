"""Everything that a run needs besides its cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tracetwin.replay.callers.caller import Branch
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.profile import Persona
from tracetwin.replay.settings import AgentSpec, ReplaySettings
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.settings import TwinSettings
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.suite import Suite

if TYPE_CHECKING:
    from tracetwin.models.model import Model


@dataclass(frozen=True)
class RunSetup:
    agent: AgentSpec | None
    """None only rechecks the recordings."""
    suite: Suite
    limits: ReplaySettings = field(default_factory=ReplaySettings)
    baseline: AgentSpec | None = None
    """The agent that `limits.baseline` names."""
    twin: TwinSettings | None = None
    library: Library | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    """What callers say to a question that their recording never asked."""
    similar: Sequence[Conversation] = ()
    """Passing calls, whose answers serve where the facts don't."""
    guards: Sequence[Case] = ()
    """All of the dataset's, run or not, whose callers an agent that declines must still serve."""
    traffic: Sequence[Conversation] = ()
    """Other calls, oldest first. Those that pass serve where the guards don't."""
    prompt_files: Sequence[Path] = ()
    model: "Model | None" = None
    """The configured model, for checks and for what `limits.model_plays` names."""
    agent_model: "Model | None" = None
    """How the recorded agent reaches its model."""
    conversation_id: int | None = None
    """The stored conversation that the case was made from."""
    conversation_ids: Mapping[str, int] = field(default_factory=dict)
    """The same by case, for several."""
    focus: str | None = None
    """The one check to prove fixed: runs go on while others fail, and other cases are guards."""
    pursued: Sequence[str] = ()
    """Checks whose proof goes on after another check has failed, as each has an incident."""
    seed: int = 0
    persona: Persona | None = None
    noise: float | None = None
    branch: Branch | None = None
    show_output: bool = False
    """Whether what the agent prints goes to standard error. It may hold conversation text."""

    @property
    def reworded(self) -> bool:
        return bool(self.branch and self.branch.say is not None)
