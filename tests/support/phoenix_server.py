"""A real Phoenix, from the environment that `make .phoenix/installed` builds."""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.servers import answers, free_port, running, wait_for

PHOENIX = Path(__file__).parents[2] / ".phoenix" / "bin" / "phoenix"


@contextmanager
def phoenix_server(folder, **environment):
    port = free_port()
    environment = {
        **os.environ,
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": str(port),
        "PHOENIX_GRPC_PORT": str(free_port()),
        "PHOENIX_WORKING_DIR": str(folder),
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        **environment,
    }
    url = f"http://127.0.0.1:{port}"
    with (
        (folder / "phoenix.log").open("w") as log,
        running([PHOENIX, "serve"], env=environment, stdout=log, stderr=log),
    ):
        wait_for(lambda: answers(f"{url}/healthz"), 300, f"Phoenix (see {log.name})")
        yield url


@pytest.fixture(scope="session")
def phoenix_url(tmp_path_factory):
    if not PHOENIX.exists():
        pytest.skip("no Phoenix server; `make .phoenix/installed` installs one")
    with phoenix_server(tmp_path_factory.mktemp("phoenix")) as url:
        yield url
