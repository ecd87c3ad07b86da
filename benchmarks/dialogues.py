"""People's task dialogues, split into a half to develop on and a half that stays sealed."""

import gzip
import json
from hashlib import sha256
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data" / "dialogues"


def is_sealed(dialogue):
    """By service, which its tools stand for.

    A dialogue of several services goes by its first tool in the alphabet. Copies with planted
    faults and translations have the same tools, so they all fall in one half.
    """
    first = min(tool.get("function", tool)["name"] for tool in dialogue["tools"])
    return sha256(first.encode()).digest()[0] % 2 == 1


def dialogues(language, sealed=False):
    """Each dialogue of one half, as it is in the file, with its label."""
    if not DATA.is_dir():
        raise SystemExit(f"this benchmark needs {DATA}")
    labels = {label["id"]: label for label in _lines(f"{language}.labels.jsonl.gz")}
    found = _lines(f"{language}.jsonl.gz")
    return [(each, labels[each["id"]]) for each in found if is_sealed(each) == sealed]


def _lines(name):
    return map(json.loads, gzip.decompress((DATA / name).read_bytes()).splitlines())
