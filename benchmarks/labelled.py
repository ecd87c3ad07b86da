"""The public conversations with their labels, for the benchmarks of checks."""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import msgspec

from tracetwin_connectors import read_conversations

EXAMPLES = Path(__file__).parents[1] / "examples"
DATA = Path(__file__).parents[2] / "shared" / "data" / "conversations"
SETS = {"airline": ("airline-trials", "airline-models"), "retail": ("retail",)}

_USER_ID = re.compile(r"\b(?!gift_|credit_)[a-z]+_[a-z]+_\d{4}\b")


def labelled(domain):
    """Each conversation with its label, to which `customer` is added: whose task it was."""
    if not DATA.is_dir():
        raise SystemExit(f"this benchmark needs {DATA}")
    pairs = []
    for name in SETS[domain]:
        labels = map(json.loads, (DATA / f"{name}.labels.jsonl").read_bytes().splitlines())
        by_id = {label["id"]: label for label in labels}
        in_set = [(c, by_id[c.id]) for c in read_conversations(DATA / f"{name}.jsonl")]
        user_ids = defaultdict(Counter)
        for conversation, label in in_set:
            steps = msgspec.json.encode(conversation.steps).decode()
            user_ids[label["task"]].update(_USER_ID.findall(steps))
        for _, label in in_set:
            found = user_ids[label["task"]].most_common(1)
            label["customer"] = found[0][0] if found else f"task{label['task']}"
        pairs += in_set
    return pairs
