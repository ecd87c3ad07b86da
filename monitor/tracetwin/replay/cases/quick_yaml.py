"""Reads case files faster than the general reader, by way of libyaml.

It takes only the plain YAML that cases are written in. All else, and every fault that needs a
message with a line, is left to `YamlFile`.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import yaml
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from tracetwin_evaluators.yaml_file import MAX_DEPTH, YamlFile

_LARGEST = 1024 * 1024
_TEXT_TAGS = ("tag:yaml.org,2002:str", "tag:yaml.org,2002:timestamp")
_resolver = VersionedResolver(version=(1, 2))


def read_yaml(path: Path) -> YamlFile:
    try:
        if path.is_file() and path.stat().st_size <= _LARGEST:
            source = path.read_bytes()
            return YamlFile(path, source, _plain_values(source))
    except (OSError, ValueError, TypeError, yaml.YAMLError):
        pass
    return YamlFile.read(path)


def _plain_values(source: bytes) -> Any:
    stack: list[list[Any]] = [[]]
    for event in yaml.parse(source, yaml.CSafeLoader):
        if getattr(event, "anchor", None) or getattr(event, "tag", None) or len(stack) > MAX_DEPTH:
            raise ValueError("not plain")
        if isinstance(event, yaml.ScalarEvent):
            stack[-1].append(event.value if event.style else _unquoted(event.value))
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append([])
        elif isinstance(event, yaml.CollectionEndEvent):
            items = stack.pop()
            stack[-1].append(_mapping(items) if isinstance(event, yaml.MappingEndEvent) else items)
    (document,) = stack[0]
    return document


def _mapping(items: list[Any]) -> dict[Any, Any]:
    mapping = dict(zip(items[::2], items[1::2], strict=True))
    if 2 * len(mapping) < len(items):
        raise ValueError("a key is repeated")
    return mapping


@lru_cache(maxsize=8192)
def _unquoted(text: str) -> Any:
    tag = str(_resolver.resolve(ScalarNode, text, (True, False)))
    return text if tag in _TEXT_TAGS else msgspec.json.decode(text)
