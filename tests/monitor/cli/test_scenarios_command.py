from tests.support.cli import tracetwin
from tests.support.sample_calls import sample_records
from tests.support.workspace import Workspace
from tracetwin.demo.agent import GOOD
from tracetwin.replay.cases.dataset import load_dataset


def test_scenarios_from_a_configured_source_bring_its_agents(tmp_path):
    agents = {"candidate": {"python": "tracetwin.demo.agent:build_fixed"}}
    Workspace(tmp_path, {"agents": agents}).add(sample_records(GOOD, 60))
    assert tracetwin("scenarios", "--budget", 2, cwd=tmp_path).returncode == 0
    assert list(load_dataset(tmp_path / "scenarios").settings.agents) == ["candidate"]
