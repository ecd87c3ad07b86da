"""The folder that a team would keep for the sample agent: config, suite, prompts and records."""

import json
import os
import shutil
import socket
from pathlib import Path
from string import Template

from tracetwin.demo.backend import sample_world
from tracetwin_evaluators.errors import InputError

_HERE = Path(__file__).parent
_USUAL_PORT = 8470


def write_workspace(folder: Path, listen: str, connector: dict[str, str], webhook_url: str) -> Path:
    """Returns the config's path."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("the demo needs a new or empty folder", folder)
    (folder / "traces").mkdir(parents=True)
    (folder / "suite.yaml").write_bytes((_HERE / "suite.yaml").read_bytes())
    shutil.copytree(_HERE / "prompts", folder / "prompts")
    (folder / "records.json").write_text(json.dumps(sample_world(), indent=1))
    config = Template((_HERE / "tracetwin.yaml").read_text()).substitute(
        listen=json.dumps(listen),
        connector="\n    ".join(f"{key}: {json.dumps(value)}" for key, value in connector.items()),
        webhook_url=webhook_url,
    )
    if "TRACETWIN_TOKEN" in os.environ:
        config += 'auth: {token: "${TRACETWIN_TOKEN}"}\n'
    path = folder / "tracetwin.yaml"
    path.write_text(config)
    return path


def free_address() -> str:
    """The usual one, unless something else has it."""
    try:
        listener = socket.create_server(("127.0.0.1", _USUAL_PORT))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"
