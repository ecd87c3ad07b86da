import subprocess
import sys

LOADED = "from tracetwin.replay import ToolError, now, tool; import sys; print(*sys.modules)"


def test_a_production_agent_loads_only_the_hooks():
    loaded = subprocess.check_output([sys.executable, "-c", LOADED], text=True).split()
    assert {name for name in loaded if name.startswith(("tracetwin", "pydantic", "msgspec"))} == {
        "tracetwin",
        "tracetwin.replay",
        "tracetwin.replay.hooks",
        "tracetwin.replay.hooks.values",
    }
