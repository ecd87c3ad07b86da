"""${NAME} and ${NAME:-default} in a YAML file. $${NAME} stands for the text itself."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from tracetwin_evaluators.values import Location, rewritten
from tracetwin_evaluators.yaml_file import YamlFile

_VARIABLE = re.compile(r"\$(\$)?\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


def read_with_variables(path: Path) -> YamlFile:
    def expand(at: Location, match: re.Match[str]) -> str:
        escaped, name, default = match.groups()
        if escaped:
            return match[0][1:]
        if (found := os.environ.get(name) or default) is None:
            raise file.error(at, f"the environment variable {name} is not set")
        return found

    def expanded(at: Location, value: Any) -> Any:
        return _VARIABLE.sub(partial(expand, at), value) if isinstance(value, str) else value

    file = YamlFile.read(path)
    # Done on parsed values, so that a variable's content can't change the file's structure.
    file.data = rewritten(file.data, expanded)
    return file
