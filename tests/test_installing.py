"""The package as users get it, installed outside the checkout with no locked versions."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import free_port

ROOT = Path(__file__).parents[1]
UV = (Path(sys.executable).with_name("uv"), "--system-certs", "--quiet")

pytestmark = pytest.mark.skipif(
    not os.environ.get("TRACETWIN_TEST_INSTALLS"),
    reason="downloads packages; set TRACETWIN_TEST_INSTALLS=1",
)


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def wheel(folder):
    """Built from only what the Dockerfile copies."""
    context = folder / "context"
    context.mkdir()
    for names in re.findall(r"^COPY ([^-].*) \S+$", (ROOT / "deploy/Dockerfile").read_text(), re.M):
        for name in names.split():
            (shutil.copytree if name.endswith("/") else shutil.copy)(ROOT / name, context / name)
    run(*UV, "build", "--wheel", "--out-dir", folder, context, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_with_no_extras(package, tmp_path):
    run(*UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(*UV, "pip", "install", "--python", "env", package(tmp_path), cwd=tmp_path)
    listen = f"127.0.0.1:{free_port()}"
    story = run("env/bin/tracetwin", "demo", "--stay", "0", "--listen", listen, cwd=tmp_path)
    assert re.search(r"\(1.5.0\): (reproduced|flaky)", story)  # The release errs by chance.
    assert "(1.5.1): fixed" in story
