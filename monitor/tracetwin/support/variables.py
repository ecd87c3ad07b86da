"""${NAME} and ${NAME:-default} in a YAML file. $${NAME} stands for the text itself."""

import os
import re
from pathlib import Path
from typing import Any

from tracetwin_evaluators.yaml_file import Location, YamlFile

_VARIABLE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def read_with_variables(path: Path) -> YamlFile:
    file = YamlFile.read(path)
    file.data = _expand_variables(file, file.data, ())
    return file


def _expand_variables(file: YamlFile, value: Any, at: Location) -> Any:
    # Done on parsed values, so that a variable's content can't change the file's structure.
    def expand(match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        if (found := os.environ.get(name) or default) is None:
            raise file.error(at, f"the environment variable {name} is not set")
        return found

    if isinstance(value, dict):
        return {key: _expand_variables(file, item, (*at, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand_variables(file, item, (*at, index)) for index, item in enumerate(value)]
    return _VARIABLE.sub(expand, value) if isinstance(value, str) else value
