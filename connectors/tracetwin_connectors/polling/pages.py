"""Helpers for a vendor's requests and answers. One bad row costs only itself."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec

from tracetwin_connectors.source import SourceError
from tracetwin_connectors.span import Reject, Span
from tracetwin_connectors.values import JsonObject

Shape = TypeVar("Shape")
Element = TypeVar("Element")

_MAX_DEPTH = 200
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}]')


class ServerInfo(msgspec.Struct):
    version: str = ""


def decode(body: bytes, shape: type[Shape], vendor: str) -> Shape:
    try:
        try:
            return msgspec.json.decode(body, type=shape)
        except (ValueError, RecursionError):
            # Traces hold NaN, lone surrogates and absurd nesting, and a stalled source is worse.
            text = _without_deep_values(body.decode(errors="replace"))
            return msgspec.convert(json.loads(text), shape)
    except msgspec.ValidationError as error:
        raise SourceError(f"{vendor}'s answer has an unknown shape: {error}") from None
    except ValueError:
        raise SourceError(f"{vendor}'s answer is not JSON; check the URL") from None


def to_spans(
    rows: Iterable[JsonObject], to_span: Callable[[JsonObject], Span]
) -> tuple[list[Span], list[Reject]]:
    spans, rejects = [], []
    for row in rows:
        try:
            spans.append(to_span(row))
        except ValueError as error:
            rejects.append(Reject(f"span {str(row.get('id'))[:80]}", str(error)))
    return spans, rejects


def chunks(items: Sequence[Element], size: int) -> Iterator[Sequence[Element]]:
    return (items[at : at + size] for at in range(0, len(items), size))


def release_number(version: str) -> tuple[int, ...]:
    """(4, 16) for "v4.16.2", and () for a version that isn't numbered."""
    return tuple(int(part) for part in re.findall(r"\d{1,6}", version)[:2])


def _without_deep_values(text: str) -> str:
    kept, depth, resume = [], 0, 0
    for token in _TOKEN.finditer(text):
        bracket = text[token.start()]
        if bracket in "[{":
            depth += 1
            if depth == _MAX_DEPTH:
                kept += [text[resume : token.start()], '"[truncated]"']
        elif bracket in "]}":
            if depth == _MAX_DEPTH:
                resume = token.end()
            depth -= 1
    return "".join([*kept, text[resume:]])
