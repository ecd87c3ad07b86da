"""Writes YAML for people to read and review."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

# Records and schemas would run to hundreds of lines as blocks, and bury the conversation.
_ON_ONE_LINE = ("args", "result", "parameters")


# Left bare, these mean something else to the many readers of YAML 1.1.
_MISREAD = re.compile(r"^(?:y|n|yes|no|on|off|[\d_:.+-]+)$|^[?:]|^\S*[?:]\S*$", re.I)


class _Readable(SafeRepresenter):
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


def to_yaml(data: Any) -> str:
    writer = YAML(typ="safe", pure=True)
    writer.Representer = _Readable
    writer.default_flow_style = False
    writer.representer.sort_base_mapping_type_on_output = False
    writer.width = 1 << 30
    text = StringIO()
    writer.dump(data, text)
    return text.getvalue()
