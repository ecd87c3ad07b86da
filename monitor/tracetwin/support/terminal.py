"""What every command prints through. With `--json`, standard output holds JSON Lines alone."""

import sys
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2

_CONTROL_CHARACTERS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"
}


def printable(text: object) -> str:
    """Text from a trace, with the characters that could drive a terminal spelt out."""
    return str(text).replace("\r\n", "\n").translate(_CONTROL_CHARACTERS)


def print_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def warn(message: object) -> None:
    print(printable(message), file=sys.stderr)


@cache
def console(stderr: bool = False) -> "Console":
    """Markup is off, so that text stays text: style with `rich.text.Text`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
