import re
import subprocess

import httpx
import pytest

from tests.support.cli import TRACETWIN, tracetwin
from tests.support.servers import free_port, running


@pytest.mark.parametrize("through_phoenix", [False, True])
def test_the_bad_release_is_caught_reproduced_and_fixed(through_phoenix, request):
    command = [TRACETWIN, "demo", "--listen", f"127.0.0.1:{free_port()}"]
    if through_phoenix:
        command += ["--phoenix", request.getfixturevalue("phoenix_url")]
    story = ""
    with running(command, stdout=subprocess.PIPE, text=True) as demo:
        for line in demo.stdout:
            story += line
            if "The pages are at" in line:
                break
        assert "0 incidents" in story
        assert "release 1.5.0" in story
        assert re.search(r"\(1.5.0\): (reproduced|flaky)", story)
        assert "this step decides" in story
        assert "(1.5.1): fixed" in story
        assert "The gate is green" in story
        page = httpx.get(re.search(r"Replay: (\S+)", story)[1], follow_redirects=True)
        assert "no lookup_policy before it" in page.text
    assert demo.returncode == 0


def test_a_phoenix_that_does_not_answer_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    result = tracetwin("demo", "--phoenix", url)
    assert (result.returncode, url in result.stderr) == (2, True)


def test_a_folder_with_files_in_it_is_left_alone(tmp_path):
    (tmp_path / "suite.yaml").write_text("mine")
    assert tracetwin("demo", "--folder", tmp_path).returncode == 2
    assert (tmp_path / "suite.yaml").read_text() == "mine"
