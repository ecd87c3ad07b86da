"""OTLP as protobuf: an exporter's requests, bare or, from a collector, each after its length."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from tracetwin_connectors.files.rows import MAX_ROW, FileRow
from tracetwin_evaluators.errors import InputError

_RESOURCE_SPANS = b"\n"
"""The tag of a request's only field. No length within the limit begins with this byte."""
_DAMAGED = "the file is not OTLP traces in protobuf, or is cut short"


def protobuf_rows(stream: IO[bytes], path: Path) -> Iterator[FileRow]:
    """Each entry of `resourceSpans`, as protobuf's JSON has it."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans

    while tag := stream.read(1):
        if tag != _RESOURCE_SPANS:
            if tag > _RESOURCE_SPANS or len(stream.read(3)) < 3:
                raise InputError(_DAMAGED, path)
            continue
        if (size := _length(stream, path)) > MAX_ROW:
            raise InputError(f"one request is over {MAX_ROW // 10**6} MB", path)
        data = stream.read(size)
        try:
            if len(data) < size:
                raise DecodeError
            entry = MessageToDict(ResourceSpans.FromString(data))
        except DecodeError:
            raise InputError(_DAMAGED, path) from None
        yield FileRow({"scopeSpans": [], **entry}, size=size)


def _length(stream: IO[bytes], path: Path) -> int:
    length = 0
    for shift in range(0, 35, 7):
        if not (byte := stream.read(1)):
            break
        length |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return length
    raise InputError(_DAMAGED, path)
