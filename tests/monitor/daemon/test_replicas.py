import pytest

from tests.support.workspace import Workspace
from tracetwin.daemon.clock import Clock
from tracetwin.daemon.once import run_once
from tracetwin.daemon.poll import Poller
from tracetwin.daemon.replicas import (
    TakenOverError,
    beat,
    is_assigned,
    leave,
    others_read_unknown_sources,
    owning,
)
from tracetwin.services.runtime import Runtime
from tracetwin.store.database import Database
from tracetwin_evaluators.errors import InputError

SOURCES = ("a", "b", "c", "d")


@pytest.fixture
def replicas(tmp_path, postgres):
    workspace = Workspace(tmp_path, database=postgres.new_database())
    [source] = workspace.settings["sources"]
    workspace.configure(sources=[source | {"name": name} for name in SOURCES])
    config = workspace.config
    runtimes = [Runtime(config, Database(config.database), replica=name) for name in "12"]
    for runtime in runtimes:
        beat(runtime)
    yield runtimes
    for runtime in runtimes:
        runtime.database.close()


def assigned(runtime):
    return [name for name in SOURCES if is_assigned(runtime, name)]


def test_sources_are_shared_and_those_of_a_replica_that_left_are_taken_over(replicas):
    first, second = replicas
    assert (assigned(first), assigned(second)) == (["a", "c"], ["b", "d"])
    leave(first)
    assert (assigned(first), assigned(second)) == ([], list(SOURCES))


def test_a_former_owner_cannot_commit(replicas):
    first, _ = replicas
    for runtime in replicas:
        Poller(runtime, runtime.config, runtime.config.source("a"), Clock()).poll()
        with owning(runtime, "a") as (_, row):
            assert row.last_success_at
        leave(first)
    with pytest.raises(TakenOverError), owning(first, "a"):
        pass


def test_a_source_that_only_a_newer_replica_knows_is_not_taken_for_removed(replicas):
    old, new = replicas
    Poller(new, new.config, new.config.source("d"), Clock()).poll()
    old.config = old.config.model_copy(update={"sources": old.config.sources[:3]})
    assert others_read_unknown_sources(old)
    leave(new)
    assert not others_read_unknown_sources(old)


def test_a_single_run_is_refused_beside_live_daemons(replicas):
    with pytest.raises(InputError, match="stop the running daemons first: 1, 2"):
        run_once(replicas[0].config)
