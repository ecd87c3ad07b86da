"""The examples in the docs, run a page at a time in a scratch folder.

A yaml or python block that opens with a comment naming a file is saved and loaded. Other python
blocks are executed, and so are the `$ tracetwin` lines of console blocks.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import tracetwin
from tests.support.sample_calls import append_lines, sample_records
from tests.support.workspace import SAMPLE_SUITE
from tracetwin.config import load_config
from tracetwin.demo.agent import BAD, GOOD
from tracetwin.replay.cases.case import load_case
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin_evaluators.suite import load_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
VARIABLES = {
    "LANGFUSE_PUBLIC_KEY": "pk",
    "LANGFUSE_SECRET_KEY": "sk",
    "LANGSMITH_API_KEY": "key",
    "SLACK_BOT_TOKEN": "xoxb-test",
}


@pytest.fixture(scope="module")
def calls():
    return sample_records(GOOD, 150) + sample_records(BAD, 30, seed=1)


def load(path, text):
    if path.suffix == ".py":
        compile(text, path, "exec")
    elif path.name == "dataset.yaml":
        load_dataset(path)
    elif re.search(r"^sources:", text, re.M):
        load_config(path)
    elif path.parent.name == "cases":
        load_case(path)
    elif re.search(r"^(checks|include):", text, re.M):
        load_suite(path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_work(page, calls, tmp_path, monkeypatch):
    append_lines(tmp_path / "calls.jsonl", calls)
    (tmp_path / "suite.yaml").write_text(SAMPLE_SUITE.read_text())
    text = page.read_text()
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, "http://127.0.0.1:1/unused" if "URL" in name else "x" * 32)
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    script = ""
    for language, block in BLOCK.findall(text):
        if named := re.match(r"# ([\w./-]+\.(?:yaml|py))\b", block):
            path = tmp_path / named[1]
            path.parent.mkdir(exist_ok=True)
            path.write_text(block)
            load(path, block)
        elif language == "python":
            script += block
        elif language == "console":
            for line in re.findall(r"^\$ tracetwin (.*)", block, re.M):
                result = tracetwin(*shlex.split(line, comments=True), cwd=tmp_path)
                assert result.returncode in (0, 1), f"{line}: {result.stderr}"
                assert "Traceback" not in result.stderr, line
    if script:
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{target}#{anchor}"
