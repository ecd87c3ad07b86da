"""Reads a tool's source, to tell what it does without running it.

Some tools are best run as they are, such as a handoff or a calculator. Unless the user vouches for
one, it runs only if each thing in it is known to be harmless.
"""

import ast
import builtins
import inspect
import logging
import math
import textwrap
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

_LIBRARIES = (f"{Path(ast.__file__).parent}/", f"{Path(__file__).parents[1]}/")
_HANDLES = {"self", "ctx", "context", "tool_context", "params", "flow_manager", "args"}
_STORES = {"userdata", "state"}
_PLAIN_CALLS = (
    *(abs, all, any, bool, dict, float, int, isinstance, len, list, max, min, print, range),
    *(round, sorted, str, sum, tuple, ValueError, *filter(callable, vars(math).values())),
)
_TEXT_METHODS = {"casefold", "format", "lower", "startswith", "strip", "title", "upper"}
_OPAQUE = (ast.With, ast.AsyncWith, ast.Import, ast.ImportFrom, ast.Delete, ast.AsyncFor)


@dataclass(frozen=True)
class Vocabulary:
    """The part of a framework that only steers."""

    attributes: Collection[str] = ()
    may_call: Callable[[Any], bool] = lambda _: False


NO_FRAMEWORK = Vocabulary()


class _Function:
    def __init__(self, function: FunctionType, owner: type | None) -> None:
        self.function, self.owner = function, owner
        self.scope = vars(builtins) | function.__globals__
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # Not yet assigned.
                self.scope[name] = cell.cell_contents
        for name in function.__code__.co_varnames:
            self.scope.pop(name, None)
        tree = ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body[0]
        if not isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef):
            raise SyntaxError("a lambda's source is the line around it")
        self.returns = [*ast.walk(tree.returns)] if tree.returns else []
        self.nodes = [node for statement in tree.body for node in ast.walk(statement)]
        inner = (n for n in self.nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
        dormant = {node for each in inner for line in each.body for node in ast.walk(line)}
        self.run = [node for node in self.nodes if node not in dormant]
        """Without the bodies of functions that it only defines."""
        self.handles = _HANDLES | {
            each.arg
            for each in (*tree.args.args, *tree.args.kwonlyargs)
            if each.annotation and "Context" in ast.unparse(each.annotation)
        }
        self.handles &= {each.arg for each in (*tree.args.args, *tree.args.kwonlyargs)}
        self.assigned: dict[str, list[ast.expr]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self.assigned.setdefault(ast.unparse(target), []).append(node.value)

    def returned(self) -> list[ast.expr]:
        return [node.value for node in self.run if isinstance(node, ast.Return) and node.value]

    def resolve(self, node: ast.AST) -> Any:
        """The object that a name stands for, where that is known without running anything."""
        match node:
            case ast.Name(name) | ast.Constant(str(name)) if node in self.returns:
                return self.scope.get(name)
            case ast.Name(name):
                return self.scope.get(name)
            case ast.Attribute(ast.Name("self"), name):
                return inspect.getattr_static(self.owner, name, None)
            case ast.Attribute(base, name) if isinstance(known := self.resolve(base), ModuleType):
                return vars(known).get(name)
        return None

    def is_frameworks(self, node: ast.AST, words: Vocabulary, depth: int = 0) -> bool:
        """Whether an expression leads from the tool's context through the vocabulary alone."""
        further = partial(self.is_frameworks, words=words, depth=depth + 1)
        match node:
            case ast.Name(name) if name in self.assigned:
                return depth < 20 and all(map(further, self.assigned[name]))
            case ast.Name(name):
                return name in self.handles
            case ast.Attribute(base, name):
                return name in {*words.attributes, *_STORES} and further(base)
            case ast.Await(value):
                return further(value)
            case ast.Call(callee):
                return words.may_call(self.resolve(callee)) or further(callee)
        return False

    def is_harmless(self, node: ast.AST, words: Vocabulary, holders: Collection[object]) -> bool:
        match node:
            case ast.Call(ast.Attribute(base, name)) if _is_logger(self.resolve(base)):
                return True
            case ast.Call(ast.Attribute(ast.Name() | ast.Constant(), name)) if (
                name in _TEXT_METHODS
            ):
                return True
            case ast.Call(ast.Attribute(base, "get" | "append")):
                return self._is_plain_store(base, words, holders)
            case ast.Call(callee):
                known = self.resolve(callee)
                is_plain = any(known is each for each in _PLAIN_CALLS) or _is_helper(known)
                return is_plain or self.is_frameworks(node, words)
            case ast.Subscript(base):
                return self._is_plain_store(base, words, holders)
            # A stub, and two ways of having a function called without calling it.
            case ast.Raise(ast.Name("NotImplementedError")) | ast.keyword(
                "key" | "on_context_updated"
            ):
                return False
            case ast.Attribute(base, name):
                found = (inspect.getattr_static(type(each), name, None) for each in holders)
                if any(isinstance(each, property) and _is_helper(each.fget) for each in found):
                    return False
                if isinstance(node.ctx, ast.Store):
                    return self.is_frameworks(base, words)
                is_method = name in {*_TEXT_METHODS, "get", "append"} or _is_logger(
                    self.resolve(base)
                )
                is_constant = isinstance(self.resolve(base), ModuleType | type)
                return is_method or is_constant or self.is_frameworks(base, words)
        return not isinstance(node, _OPAQUE)

    def _is_plain_store(
        self, node: ast.AST, words: Vocabulary, holders: Collection[object]
    ) -> bool:
        values = [self.resolve(node)]
        if isinstance(node, ast.Attribute) and self.is_frameworks(node.value, words):
            found = (inspect.getattr_static(each, node.attr, None) for each in holders)
            values = [value for value in found if value is not None] or values
        is_plain = all(type(value) in (dict, list, tuple) for value in values)
        return is_plain or self.is_frameworks(node, words)


class Source:
    """A function with the user's own helpers that it calls. `owner` is a method's class."""

    def __init__(self, function: Any, owner: type | None) -> None:
        self._functions: list[_Function] = []
        self._is_whole = True
        found = [function]
        for each in found:
            try:
                self._functions.append(read := _Function(each, owner))
                called = [read.resolve(n.func) for n in read.run if isinstance(n, ast.Call)]
            except (AttributeError, OSError, SyntaxError, TypeError):
                self._is_whole, called = False, []
            inner = [*filter(_is_helper, called), getattr(each, "__wrapped__", None)]
            found += [new for new in dict.fromkeys(inner) if new and new not in found]

        self.read: set[str] = set()
        """The attributes and keys that it reads."""
        self.stored: set[str] = set()
        """Those that it sets."""
        for _, node in self._nodes():
            match node:
                case ast.Attribute(_, name, ast.Store()):
                    self.stored.add(name)
                case ast.Subscript(base, ast.Constant(str(name)), ast.Store()):
                    if any(store in ast.unparse(base) for store in _STORES):
                        self.stored.add(name)
                case ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
                    self.read.add(name)
                case ast.Call(ast.Attribute(_, "get"), [ast.Constant(str(name)), *_]):
                    self.read.add(name)

    def gives(self) -> Iterator[Any]:
        """What it calls, returns or is declared to return, as far as those are known objects."""
        for function in self._functions:
            yield from map(function.resolve, function.returns)
        for function, node in self._nodes():
            match node:
                case ast.Return(ast.Tuple(values)):
                    yield from map(function.resolve, values)
                case ast.Call(value) | ast.Return(ast.expr() as value):
                    yield function.resolve(value)

    def returned(self) -> Iterator[ast.expr]:
        """The expressions that it returns, itself or by way of its helpers."""
        passed_on = [each.function for each in self._functions[:1]]
        for function in self._functions:  # A helper comes after the function that calls it.
            for value in function.returned() if function.function in passed_on else ():
                match value:
                    case ast.Call(callee) | ast.Await(ast.Call(callee)):
                        passed_on.append(function.resolve(callee))
                yield value

    def only_uses(self, words: Vocabulary, holders: Collection[object] = ()) -> bool:
        """`holders` are objects whose attributes it may touch, unless those are properties."""
        return self._is_whole and all(
            function.is_harmless(node, words, holders)
            for function in self._functions
            for node in function.run
        )

    def _nodes(self) -> Iterator[tuple[_Function, ast.AST]]:
        return ((function, node) for function in self._functions for node in function.nodes)


def source_of(function: Any) -> Source:
    owner: Any = None
    while isinstance(function, partial):
        function = function.func
    if inspect.ismethod(function):
        function, owner = function.__func__, type(function.__self__)
    return _read(function, owner) if inspect.isfunction(function) else Source(function, owner)


_read = cache(Source)


def is_users(filename: str) -> bool:
    """Whether a source file is the agent's own, and not a library's or ours."""
    is_library = "site-packages" in filename or filename.startswith(_LIBRARIES)
    return not is_library and Path(filename).is_absolute()


def _is_helper(value: Any) -> bool:
    return inspect.isfunction(value) and is_users(value.__code__.co_filename)


def _is_logger(value: Any) -> bool:
    is_loguru = type(value).__module__.startswith("loguru.")
    return is_loguru or value is logging or isinstance(value, logging.Logger)
