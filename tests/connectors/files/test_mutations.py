"""Damaged exports give storable conversations or a reason, and never another exception."""

import gzip
import json
from contextlib import suppress

import msgspec
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.connectors.dialects.test_messages import HISTORIES
from tests.connectors.files.test_reading import SAVED, SHAPES
from tests.support.spans import CAPTURES
from tracetwin_connectors import read_conversations
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError

DOCUMENTS = [
    *(gzip.decompress(path.read_bytes()) for path in sorted(CAPTURES.glob("*/*.gz"))),
    *(json.dumps(rows) for rows in SHAPES.values()),
    json.dumps([{"messages": messages} for messages in HISTORIES.values()]),
]
ODD = [
    None,
    True,
    0,
    -1,
    1e308,
    float("nan"),
    10**30,
    "",
    " ",
    "\0",
    "\ud800",
    "{",
    [],
    {},
    [[]],
    [None],
]


def mutate(value, random, seen):
    """Change one place, at any depth, inside JSON that is in a string too."""
    if isinstance(value, str) and value.startswith(("{", "[")) and random.random() < 0.8:
        with suppress(ValueError):
            return json.dumps(mutate(json.loads(value), random, seen))
    if not isinstance(value, dict | list) or not value or random.random() < 0.06:
        return json.loads(json.dumps(random.choice([*ODD, [value], {"role": value}, *seen[-3:]])))
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    seen.append(random.choice(list(value.values()) if isinstance(value, dict) else value))
    if random.random() < 0.04:
        del value[key]
    else:
        value[key] = mutate(value[key], random, seen)
    return value


def read_safely(path, data):
    path.write_bytes(data)
    with suppress(InputError):
        for conversation in read_conversations(path, on_reject=lambda reject: None):
            stored = msgspec.json.encode(conversation)
            assert b"\\u0000" not in stored.replace(b"\\\\", b"")
            assert msgspec.json.decode(stored, type=Conversation) == conversation


reusing_the_folder = settings(
    max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture]
)


@reusing_the_folder
@given(st.randoms(use_true_random=True))
def test_changed_values(tmp_path, random):
    document = json.loads(random.choice(DOCUMENTS))
    for _ in range(random.randint(1, 8)):
        document = mutate(document, random, [])
    read_safely(tmp_path / "export", json.dumps(document).encode())


@reusing_the_folder
@given(st.randoms(use_true_random=True))
def test_changed_bytes(tmp_path, random):
    data = bytearray(random.choice(list(SAVED.values()))(random.choice(list(SHAPES.values()))))
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(data) + 1)
        data[start : start + random.choice([0, 1, 50, 10**6])] = random.randbytes(
            random.randrange(3)
        )
    read_safely(tmp_path / "export", data)
