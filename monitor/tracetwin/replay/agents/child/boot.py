"""Starts the host in any Python, which need not have tracetwin installed.

Only this package is lent to it: our other libraries must not shadow the agent's own versions.
"""

import runpy
import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    if not find_spec("pydantic_core"):
        with open(int(sys.argv[2]), "w") as runner:  # noqa: PTH123
            runner.write('{"type": "unfit", "reason": "its Python needs pydantic 2"}\n')
        sys.exit()
    spec = spec_from_file_location("tracetwin", Path(__file__).parents[3] / "__init__.py")
    assert spec is not None
    sys.modules["tracetwin"] = module_from_spec(spec)
    runpy.run_module("tracetwin.replay.agents.child", run_name="__main__")
