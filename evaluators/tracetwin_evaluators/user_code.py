"""Loads a user's own checks, and notices when their code has changed."""

import ast
import inspect
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType


def load_module(name: str, folder: Path | None) -> ModuleType:
    """The module of that name beside the suite, or else an installed one.

    A file beside the suite is read again whenever it has changed, so that a reload sees edits.
    """
    path = None if folder is None else folder.joinpath(*name.split(".")).with_suffix(".py")
    if path is None or not path.is_file():
        return _beside_suites.get(name) or import_module(name)
    path, source = path.resolve(), path.read_bytes()
    module = _beside_suites.get(name)
    if module is None or (module.__file__, module.__dict__[_SOURCE]) != (str(path), source):
        module = _beside_suites[name] = _execute(name, path, source)
    return module


_SOURCE = "__tracetwin_source__"
_beside_suites: dict[str, ModuleType] = {}


def _execute(name: str, path: Path, source: bytes) -> ModuleType:
    module = ModuleType(name)
    module.__dict__.update({"__file__": str(path), _SOURCE: source})
    # Pydantic looks a class's module up by name, but the name may be another module's too.
    displaced = sys.modules.get(name)
    sys.modules[name] = module
    sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    finally:
        sys.path.remove(str(path.parent))
        if displaced is not None and _SOURCE not in displaced.__dict__:
            sys.modules[name] = displaced
    return module


def fingerprint(check_type: type) -> str:
    """The code of the module that defines a check, without its comments and layout."""
    namespace = getattr(vars(check_type).get("evaluate"), "__globals__", {})
    try:
        source = namespace.get(_SOURCE) or inspect.getsource(sys.modules[check_type.__module__])
    except (OSError, TypeError, KeyError):
        return check_type.__qualname__  # Typed at a prompt, so there is no source.
    return ast.unparse(ast.parse(source))
