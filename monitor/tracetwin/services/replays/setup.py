"""A run's setup, from a source of the daemon's config or from a dataset."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from tracetwin.models.settings import ModelSettings
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.replay.cases.case import Case
from tracetwin.replay.cases.dataset import Dataset
from tracetwin.replay.runs.history import History
from tracetwin.replay.runs.setup import RunSetup
from tracetwin.replay.settings import AgentSpec
from tracetwin.replay.twin.library import Library
from tracetwin.replay.twin.samples import as_traffic
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.options import suggest

if TYPE_CHECKING:
    from tracetwin.config import Config, SourceConfig
    from tracetwin.store.database import Database

LIBRARY_SIZE = 300
"""How many of a source's latest conversations the twin learns from."""


def choose_agent(
    agents: Mapping[str, AgentSpec], wanted: str | None, baseline: str | None = None
) -> AgentSpec | None:
    """By name, or spelt out as on a command line. By default, the only one but the baseline."""
    if wanted is None:
        agents = {name: spec for name, spec in agents.items() if name != baseline} or agents
        if len(agents) > 1:
            raise InputError(f"choose an agent with --agent: {', '.join(agents)}")
        return next(iter(agents.values()), None)
    if wanted in agents:
        return agents[wanted]
    if wanted == "recorded":
        return AgentSpec(recorded=True)
    if ":" not in wanted:
        raise InputError(f'no agent is named "{wanted}"; {suggest(wanted, agents)}')
    try:
        return AgentSpec.model_validate({"url" if "://" in wanted else "python": wanted})
    except ValidationError as invalid:
        cause = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f'the agent "{wanted}": {cause}') from None


def source_setup(
    config: "Config",
    source: "SourceConfig",
    agent: AgentSpec | None,
    database: "Database",
    baseline: str | None = None,
) -> RunSetup:
    """`baseline` replaces the config's, which applies to the sources that have such an agent."""
    from tracetwin.store.cases import list_cases
    from tracetwin.store.conversations import load, page
    from tracetwin.store.sources import source_row

    with database.read() as session:
        after = source_row(session, source.name).settled - LIBRARY_SIZE
        latest = page(session, source.name, after, LIBRARY_SIZE) if agent else []
        guards = list_cases(session, source.name, kind="guard")
        similar = load(session, [row.conversation_id for row in guards])
    before = (
        choose_agent(source.agents, baseline)
        if baseline
        else source.agents.get(config.replay.baseline or "")
    )
    return RunSetup(
        agent=agent,
        baseline=before,
        suite=source.suite,
        limits=config.replay,
        twin=source.twin,
        library=Library([judged.conversation for judged in latest]),
        facts=source.cases.facts,
        similar=[judged.conversation for judged in similar],
        traffic=[*{judged.id: judged.conversation for judged in [*latest, *similar]}.values()],
        prompt_files=source.prompt_files,
        **_models(config.model, (agent, before), config.privacy, lambda: database),
    )


def stored_cases_setup(
    config: "Config",
    database: "Database",
    case_ids: Sequence[int],
    choose: Callable[[Mapping[str, AgentSpec]], AgentSpec | None],
    baseline: str | None = None,
    check: str | None = None,
) -> tuple[list[Case], RunSetup]:
    """`choose` picks the agent among those of the cases' source. `check` narrows the cases."""
    from tracetwin.store.cases import case_row, load_stored_case

    with database.read() as session:
        rows = [case_row(session, id) for id in case_ids]
        source = config.source(rows[0].source)
        cases = [load_stored_case(session, row, source.suite, check) for row in rows]
    setup = source_setup(config, source, choose(source.agents), database, baseline)
    ids = {case.id: row.conversation_id for case, row in zip(cases, rows, strict=True)}
    return cases, replace(setup, conversation_id=rows[0].conversation_id, conversation_ids=ids)


def dataset_setup(
    dataset: Dataset, agent: AgentSpec | None, history: History, baseline: str | None = None
) -> RunSetup:
    def open_database() -> "Database":
        from tracetwin.store.database import Database

        return Database(f"sqlite:///{history.prepared() / 'models.db'}")

    recordings = [case.conversation for case in dataset.cases if case.conversation]
    samples = as_traffic(sample for case in dataset.cases for sample in case.samples)
    traffic = []
    if dataset.settings.library:
        from tracetwin_connectors import read_conversations

        traffic = [*read_conversations(dataset.settings.library)]
    guards = [case for case in dataset.cases if case.kind == "guard"]
    baseline = baseline or dataset.settings.replay.baseline
    before = choose_agent(dataset.settings.agents, baseline) if baseline else None
    return RunSetup(
        agent=agent,
        baseline=before,
        suite=dataset.suite,
        limits=dataset.settings.replay,
        twin=dataset.settings.twin,
        library=Library([*recordings, *traffic, *samples]),
        facts=dataset.settings.facts,
        similar=[case.conversation for case in guards if case.conversation],
        guards=guards,
        traffic=traffic,
        prompt_files=dataset.settings.prompt_files,
        **_models(dataset.settings.model, (agent, before), dataset.settings.privacy, open_database),
    )


def _models(
    settings: ModelSettings | None,
    agents: Iterable[AgentSpec | None],
    privacy: PrivacySettings,
    open_database: Callable[[], "Database"],
) -> dict[str, Any]:
    recorded = any(agent and agent.recorded for agent in agents)
    if not settings and not recorded:
        return {}
    from tracetwin.models.model import Model
    from tracetwin.store.model_budget import ModelRecords

    # The recorded agent names its own model, so it needs no settings but for the default budget.
    model = Model(settings or ModelSettings(name=""), ModelRecords(open_database()), privacy)
    return {"model": model if settings else None, "agent_model": model if recorded else None}
