"""Reads the JSON that a language model was asked to reply with."""

from typing import TypeVar

import msgspec

Shape = TypeVar("Shape")


def read_reply(reply: str, shape: type[Shape]) -> Shape:
    """The object in a reply, less any prose or code fence. Raises `ValueError` if there is none."""
    found = reply[reply.find("{") : reply.rfind("}") + 1]
    try:
        # Models also write 3 as "3".
        return msgspec.json.decode(found, type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error) if found else "it holds no JSON object") from None
