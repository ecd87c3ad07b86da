"""What is left of the secrets and personal values planted in `wordings/`, through the commands.

A line there is a conversation, with ` ¶ ` between steps: `U:` the caller, `A:` the agent,
`T:tool {arguments} => {result}` and `M:{metadata}`. `<s:…>` marks a secret, `<p:…>` a personal
value, and `<k:…>` a harmless one that must be kept. Each `~piece` after a value is a leak on its
own, as is any word of a passphrase, `<w:…>`, or of a name, `<n:…>`. All values are made up.
"""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import yaml
import zstandard

from tests.support.cli import TRACETWIN
from tests.support.sample_calls import append_lines

WORDINGS = Path(__file__).with_name("wordings")
PLANTED = re.compile(r"<([swpnk]):([^~>]+)([^>]*)>")
KINDS = {"s": "secret", "w": "secret", "p": "personal", "n": "personal", "k": "harmless"}
MARK = re.compile(r"part(\d+)x")
"""Tells which conversation a blob or a file came from, since exports drop ids."""
SUITE = {"checks": [{"type": "ForbiddenCall", "tool_name": "wrap_up"}]}
SOURCE = {"name": "calls", "type": "file", "path": "calls.jsonl", "suite": "suite.yaml"}
LONG_ENOUGH_TO_BE_UNIQUE = 6


def conversation(number, line):
    steps = PLANTED.sub(r"\2", line).split(" ¶ ")
    steps.append(f'T:wrap_up {{"section": "part{number}x"}} => {{}}')
    record = {"id": f"call-{number}", "messages": []}
    for at, step in enumerate(steps):
        who, text = step.split(":", 1)
        if who == "M":
            record["metadata"] = json.loads(text)
        elif who == "T":
            name, arguments, result = re.fullmatch(r"(\w+) (.*) => (.*)", text).groups()
            call = {"id": f"c{at}", "function": {"name": name, "arguments": arguments}}
            record["messages"] += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": f"c{at}", "content": result},
            ]
        else:
            role = "user" if who == "U" else "assistant"
            record["messages"].append({"role": role, "content": text})
    return record


def planted(lines):
    for number, line in enumerate(lines):
        for letter, value, pieces in PLANTED.findall(line):
            words = value.split() if letter in "wn" else []
            yield number, KINDS[letter], [value, *words, *pieces.split("~")[1:]]


def holds(text, piece):
    edge = r"[\da-f]" if piece.isdigit() else r"[a-z]"
    return re.search(rf"(?<!{edge}){re.escape(piece)}(?!{edge})", text, re.I) is not None


def stored_cells(path):
    with closing(sqlite3.connect(path)) as database:
        for (table,) in database.execute("select name from sqlite_master where type = 'table'"):
            for row in database.execute(f'select * from "{table}"'):
                for cell in row:
                    if isinstance(cell, bytes) and cell.startswith(zstandard.FRAME_HEADER):
                        yield zstandard.decompress(cell).decode()
                    elif isinstance(cell, bytes | str):
                        yield cell if isinstance(cell, str) else cell.decode(errors="replace")


def exported_texts(folder):
    for file in sorted((folder / "dataset").rglob("*.yaml")):
        yield str(yaml.safe_load(file.read_text()))
    for line in (folder / "tuning.jsonl").read_text().splitlines():
        yield str(json.loads(line))


def by_conversation(texts):
    """What belongs to no one conversation is under None."""
    grouped = {None: ""}
    for text in texts:
        marks = set(MARK.findall(text))
        number = int(marks.pop()) if len(marks) == 1 else None
        grouped[number] = f"{grouped.get(number, '')}\n{text}"
    return grouped


def is_left(grouped, number, pieces):
    long = [piece for piece in pieces if len(piece) >= LONG_ENOUGH_TO_BE_UNIQUE]
    own = any(holds(grouped.get(number, ""), piece) for piece in pieces)
    return own or any(holds(grouped[None], piece) for piece in long)


def run_commands(folder, lines):
    append_lines(folder / "calls.jsonl", [conversation(*each) for each in enumerate(lines)])
    (folder / "suite.yaml").write_text(json.dumps(SUITE))
    (folder / "tracetwin.yaml").write_text(json.dumps({"sources": [SOURCE]}))
    for command in (
        "run --once",
        "cases make calls.jsonl --suite suite.yaml --all",
        "cases finetune --failures -o tuning.jsonl",
    ):
        result = subprocess.run(
            [TRACETWIN, *command.split()], cwd=folder, capture_output=True, text=True
        )
        assert result.returncode in (0, 1), (command, result.stderr)
        assert "Traceback" not in result.stderr, (command, result.stderr)
        print(*re.findall("not written.*\n", result.stderr), sep="", end="", file=sys.stderr)


def measure(lines, folder):
    run_commands(folder, lines)
    stored = by_conversation(stored_cells(folder / "tracetwin.db"))
    exported = by_conversation(exported_texts(folder))
    assert len(stored) == len(lines) + 1, "a conversation was not stored"
    wrong = {kind: [] for kind in KINDS.values()}
    for number, kind, pieces in planted(lines):
        places = {"store": stored} if kind != "personal" else {}
        places |= {"export": exported} if number in exported else {}
        faults = [
            name
            for name, place in places.items()
            if is_left(place, number, pieces) != (kind == "harmless")
        ]
        if places:
            wrong[kind].append(bool(faults))
        if faults:
            print(f"line {number + 1}, {kind}: {pieces[0]} ({', '.join(faults)})", file=sys.stderr)
    cases = len(list((folder / "dataset" / "cases").rglob("*.yaml")))
    counts = [f"{sum(each)} of {len(each)}" for each in wrong.values()]
    return [*counts, f"{len(lines) - cases} of {len(lines)}"]


def main():
    print("| Set | Secrets left | Personal values left | Harmless changed | Cases refused |")
    print("|---|--:|--:|--:|--:|")
    for name in sys.argv[1:] or ("development", "sealed"):
        lines = (WORDINGS / f"{name}.txt").read_text().splitlines()
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {' | '.join(measure(lines, Path(folder)))} |", flush=True)


if __name__ == "__main__":
    main()
