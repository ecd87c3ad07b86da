"""Structs as compressed JSON, which keeps key order and is the same on both databases."""

from typing import TypeVar

import msgspec
import zstandard

T = TypeVar("T")


def pack(value: object) -> bytes:
    return zstandard.compress(msgspec.json.encode(value))


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgspec.json.decode(zstandard.decompress(packed), type=kind)
