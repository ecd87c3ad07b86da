"""Writes YAML for people to read and review. What was loaded with its comments keeps them."""

import re
from io import StringIO
from typing import Any

import yaml
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

# Records and schemas would run to hundreds of lines as blocks, and bury the conversation.
_ON_ONE_LINE = ("args", "result", "parameters")
# Left bare, these mean something else to the many readers of YAML 1.1.
_MISREAD = re.compile(
    r"^(?:y|n|yes|no|on|off|[\d_:.+-]+(?:e[+-]?\d+)?|0o\d+)$|^[?:]|^\S*[?:]\S*$", re.I
)


class _Readable(RoundTripRepresenter):
    def represent_text(self, text: str) -> Any:
        # A block keeps line breaks as they are, but has no escapes.
        if "\n" in text and text.replace("\n", "").isprintable() and not text[0].isspace():
            return self.represent_scalar("tag:yaml.org,2002:str", text, style="|")
        style = '"' if not text.isprintable() else "'" if _MISREAD.search(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def represent_record(self, record: dict[Any, Any]) -> Any:
        node = self.represent_dict(record)
        for key, value in node.value:
            if key.value in _ON_ONE_LINE and isinstance(value.value, list):
                value.flow_style = True
        return node

    def ignore_aliases(self, data: Any) -> bool:
        return True


_Readable.add_representer(str, _Readable.represent_text)
_Readable.add_representer(dict, _Readable.represent_record)
_Readable.add_representer(type(None), SafeRepresenter.represent_none)


def to_yaml(data: Any) -> str:
    writer = YAML()
    writer.Representer = _Readable
    writer.indent(mapping=2, sequence=4, offset=2)
    writer.width = 1 << 30
    text = StringIO()
    writer.dump(data, text)
    return text.getvalue()


class _Quick(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    ignore_aliases = _Readable.ignore_aliases


_Quick.add_representer(str, _Readable.represent_text)
_Quick.add_representer(dict, _Readable.represent_record)


def data_to_yaml(data: Any) -> str:
    """For long, plain data. It is several times faster than `to_yaml`, and indents lists less."""
    return yaml.dump(data, Dumper=_Quick, allow_unicode=True, sort_keys=False, width=1 << 30)


def on_one_line(value: Any) -> Any:
    """A list or an object, marked to be written as `[a, b]` or `{a: b}`."""
    if isinstance(value, list | dict):
        value = CommentedSeq(value) if isinstance(value, list) else CommentedMap(value)
        value.fa.set_flow_style()
    return value
