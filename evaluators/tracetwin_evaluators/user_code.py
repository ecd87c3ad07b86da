"""Loads a user's own checks, and notices when their code has changed."""

import ast
import inspect
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from weakref import WeakKeyDictionary


class Script(NamedTuple):
    """A Python file beside a suite, as it was when the suite was loaded."""

    name: str
    path: Path
    source: bytes


SCRIPTS: WeakKeyDictionary[type, Script] = WeakKeyDictionary()
"""For each class that came from such a file, the file."""

_latest: dict[str, tuple[Script, ModuleType]] = {}


def load_module(name: str, folder: Path | None) -> ModuleType:
    """The module of that name beside the suite, or else an installed one."""
    path = None if folder is None else folder.joinpath(*name.split(".")).with_suffix(".py")
    if path is not None and path.is_file():
        return load_script(Script(name, path.resolve(), path.read_bytes()))
    return _latest[name][1] if name in _latest else import_module(name)


def load_script(script: Script) -> ModuleType:
    """Unlike an import, this sees edits at a reload, and two folders' files of one name."""
    if script.name in _latest and _latest[script.name][0] == script:
        return _latest[script.name][1]
    module = ModuleType(script.name)
    module.__file__ = str(script.path)
    # Pydantic looks a class's module up by name, but the name may be another module's too.
    displaced = None if script.name in _latest else sys.modules.get(script.name)
    sys.modules[script.name] = module
    sys.path.append(str(script.path.parent))
    try:
        exec(compile(script.source, script.path, "exec"), vars(module))
    except BaseException:
        del sys.modules[script.name]
        raise
    finally:
        sys.path.remove(str(script.path.parent))
        if displaced is not None:
            sys.modules[script.name] = displaced
    for value in vars(module).values():
        if isinstance(value, type) and value.__module__ == script.name:
            SCRIPTS[value] = script
    _latest[script.name] = (script, module)
    return module


def fingerprint(check_type: type) -> str:
    """The code of the module that defines a check, without its comments and layout."""
    if check_type in SCRIPTS:
        return ast.unparse(ast.parse(SCRIPTS[check_type].source))
    try:
        return ast.unparse(ast.parse(inspect.getsource(sys.modules[check_type.__module__])))
    except (OSError, TypeError, KeyError):
        return check_type.__qualname__  # Typed at a prompt, so there is no source.
