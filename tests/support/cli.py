"""Runs the installed command, as a user would."""

import json
import subprocess
import sys
from pathlib import Path

TRACETWIN = Path(sys.executable).with_name("tracetwin")


def tracetwin(*arguments, **options):
    command = [TRACETWIN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def json_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]
