"""Takes checks out of shadow by editing their files in place, and touching nothing else."""

import re
import shutil
from collections.abc import Collection
from pathlib import Path

from ruamel.yaml.reader import Reader

from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.suite import load_suite
from tracetwin_evaluators.yaml_file import YamlFile

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|$)")
_SHADOW = re.compile(r"""["']?shadow["']?[ \t]*:[ \t]*([^\s,}#]+)""")


def promote(path: Path, names: Collection[str]) -> list[str]:
    """Promotes those of these checks that are in shadow in a suite, and returns their names."""
    suite = load_suite(path)
    promoted = [check.name for check in suite.checks if check.shadow and check.name in names]
    indexes: dict[Path, list[int]] = {}
    for name in promoted:
        file, index = suite.places[name]
        indexes.setdefault(file, []).append(index)
    for file, in_file in indexes.items():
        _rewrite(YamlFile.read(file), in_file)
    return promoted


def _rewrite(file: YamlFile, indexes: list[int]) -> None:
    encoding = str(Reader(file.source).encoding)
    text = file.source.decode(encoding)
    mark = "\ufeff" * text.startswith("\ufeff")
    lines = _LINE.findall(text.removeprefix(mark))
    places = [file.position(("checks", index, "shadow")) for index in indexes]
    for line, column in sorted(places, reverse=True):
        lines[line - 1] = _without_shadow(lines[line - 1], column - 1)
    target = file.path.resolve()
    draft = target.with_name(f".{target.name}.new")
    try:
        draft.write_bytes((mark + "".join(lines)).encode(encoding))
        _verify(file, draft, indexes)
        shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(error.strerror or str(error), file.path) from None
    finally:
        draft.unlink(missing_ok=True)


def _without_shadow(line: str, column: int) -> str:
    before = line[:column]
    if (found := _SHADOW.match(line, column)) is None:
        return line
    if not before.strip() and not line[found.end() :].strip():
        return ""
    return line[: found.start(1)] + "false" + line[found.end(1) :]


def _verify(file: YamlFile, draft: Path, indexes: list[int]) -> None:
    """With anchors, one line can belong to several checks, or a check can have no line."""
    try:
        edited = YamlFile.read(draft).data["checks"]
    except InputError:
        edited = file.data["checks"]
    for index, (old, new) in enumerate(zip(file.data["checks"], edited, strict=True)):
        wanted = old | {"shadow": False} if index in indexes else {"shadow": False} | old
        if {"shadow": False} | new != wanted:
            cause = 'this check shares "shadow" through an anchor; set "shadow: false" by hand'
            raise file.error(("checks", index), cause)
