"""Compiles and evaluates CEL, and turns the library's errors into ones a person can act on."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.expressions.functions import (
    CALL_VARIABLES,
    CONVERSATION_VARIABLES,
    FUNCTIONS,
    Moment,
    UnknownError,
)
from tracetwin_evaluators.options import suggest
from tracetwin_evaluators.patterns import compile_pattern

VARIABLES = CONVERSATION_VARIABLES | CALL_VARIABLES
_STANDARD_NAMES = """
    all contains distinct double duration endsWith exists exists_one filter flatten has int join
    lowerAscii map matches orValue size sort sortBy split startsWith string substring
    timestamp trim
"""
_TOKEN = re.compile(
    r"""//[^\n]*
    | [rR](?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"]*"|'[^']*')
    | "{3}.*?"{3} | '{3}.*?'{3} | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | \w+ | \.\? | \S""",
    re.VERBOSE | re.DOTALL,
)
_SUBSTRING = "Substring"
"""As long as the name that it stands for, so that an error's column is right."""
_BIND = "cel.bind"
_IN_CEL = {"and": "&&", "or": "||", "not": "!"}
_TAKES_A_TOOL = ("called", "succeeded", "count", "latest")
_TAKES_A_PATTERN = ("caller_said", "caller_just_said", "agent_said", "prompt_says", "matches")

_moment: ContextVar[Moment] = ContextVar("moment")


class ExpressionError(Exception):
    """An expression compiled, and could not be evaluated on these values."""


@lru_cache(maxsize=4096)
def tokens(source: str) -> tuple[str, ...]:
    """An expression without its layout and comments."""
    return tuple(token for token in _TOKEN.findall(source) if not token.startswith("//"))


@lru_cache(maxsize=4096)
def _names(source: str) -> set[str]:
    """The variables that an expression may refer to."""
    found = ["", *tokens(source), ""]
    return {
        token
        for before, token, after in zip(found, found[1:], found[2:], strict=False)
        if token.isidentifier() and before not in (".", ".?") and after != "("
    }


def used_definitions(sources: list[str], definitions: Mapping[str, str]) -> dict[str, str]:
    """The definitions that these expressions need, in order. One may use those before it."""
    needed = set().union(*map(_names, sources))
    for name in reversed(list(definitions)):
        if name in needed:
            needed |= _names(definitions[name])
    return {name: source for name, source in definitions.items() if name in needed}


class Expression:
    def __init__(self, source: str, definitions: tuple[tuple[str, str], ...], at_call: bool):
        used = used_definitions([source], dict(definitions))
        # cel.bind evaluates a definition when it is first needed, and once.
        opening = "".join(f"{_BIND}({name}, {text}\n,\n" for name, text in used.items())
        self._text = f"{opening}{source}\n{')' * len(used)}" if used else source
        try:
            self._program = _compile(_TOKEN.sub(_own_substring, self._text), at_call)
        except RuntimeError as error:
            message = str(error).replace(_SUBSTRING, "substring")
            raise ValueError(_compile_error(message, dict(definitions), at_call)) from None
        self._variables = [(n, VARIABLES[n][1]) for n in _names(self._text) if n in VARIABLES]
        if not at_call:
            self._variables = [pair for pair in self._variables if pair[0] not in CALL_VARIABLES]
        for pattern in self._first_arguments(_TAKES_A_PATTERN):
            compile_pattern(pattern)

    @property
    def tools(self) -> list[str]:
        """The tools that it names."""
        return list(self._first_arguments(_TAKES_A_TOOL))

    @property
    def is_condition(self) -> bool:
        return self._program.return_type() in (_type("bool"), _type("dyn"))

    def holds(self, moment: Moment) -> bool:
        """Raises `UnknownError` where the trace doesn't say."""
        value = self.value(moment)
        if not isinstance(value, bool):
            raise ExpressionError("the expression gave a value that is neither true nor false")
        return value

    def value(self, moment: Moment) -> Any:
        data, unknown = {}, None
        for name, read in self._variables:
            try:
                data[name] = read(moment)
            except UnknownError as error:
                unknown = error
        outer = _moment.set(moment)
        try:
            result = self._program.eval(data=data)
        except RuntimeError as error:
            raise ExpressionError(_evaluation_error(str(error))) from None
        finally:
            _moment.reset(outer)
        if result.type() != _type("error"):
            return result.plain_value()
        message = str(result.value())
        if UnknownError.MARK in message:
            raise UnknownError(message.partition(UnknownError.MARK)[2])
        if why := moment.context.why_incomplete:
            raise UnknownError(why)
        raise unknown or ExpressionError(_evaluation_error(message))

    def _first_arguments(self, functions: tuple[str, ...]) -> Iterator[str]:
        found = tokens(self._text)
        for name, bracket, text, after in zip(*(found[n:] for n in range(4)), strict=False):
            if name in functions and bracket == "(" and text[-1] in "\"'" and after in ",)":
                yield _compile(text, False).eval().value()


@lru_cache(maxsize=4096)
def compile_expression(
    source: str, definitions: tuple[tuple[str, str], ...] = (), at_call: bool = False
) -> Expression:
    """Raises `ValueError`, with a suggestion where there is one."""
    return Expression(source, definitions, at_call)


def at_end(context: Context) -> Moment:
    end = len(context.conversation.steps)
    return Moment(context.whole, None, end, end)


def at_call(context: Context, step: int, call: ToolCall) -> Moment:
    return Moment(context.whole, call, step, context.moment(step))


def _own_substring(token: re.Match[str]) -> str:
    """The library's `substring` refuses an end at the end of the string, and can't be replaced."""
    is_a_call = token[0] == "substring" and token.string[token.end() :].lstrip().startswith("(")
    return _SUBSTRING if is_a_call else token[0]


def _substring(text: str, start: int, end: int | None = None) -> str:
    if not 0 <= start <= (len(text) if end is None else end) <= len(text):
        asked = ", ".join(str(each) for each in (start, end) if each is not None)
        raise ValueError(f"substring({asked}) is out of range for {len(text)} characters")
    return text[start:end]


@lru_cache(maxsize=4096)
def _compile(text: str, with_call: bool) -> Any:
    """The extensions take 13 MB, so they are loaded only for an expression that needs them."""
    if not text.startswith(_BIND):
        with suppress(RuntimeError):
            return _environment(with_call, extended=False).compile(text)
    return _environment(with_call, extended=True).compile(text)


@cache
def _type(name: str) -> Any:
    from cel_expr_python import cel

    return getattr(cel.Type, name.upper())


def _extensions() -> list[Any]:
    from cel_expr_python.ext import ext_bindings, ext_lists, ext_math, ext_optional, ext_strings

    return [
        ext_bindings.ExtBindings(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]


@cache
def _environment(with_call: bool, extended: bool) -> Any:
    from cel_expr_python import cel

    def bound(method: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: method(_moment.get(), *arguments)

    functions = [
        cel.FunctionDecl(
            name,
            [
                cel.Overload(
                    "_".join((name, *takes)),
                    return_type=_type(returns),
                    parameters=[_type(each) for each in takes],
                    impl=bound(getattr(Moment, name)),
                )
                for takes in overloads
            ],
        )
        for name, (returns, overloads) in FUNCTIONS.items()
    ]
    cuts = [
        cel.Overload(
            f"{_SUBSTRING}_{bounds}",
            return_type=_type("string"),
            parameters=[_type("string"), *[_type("int")] * bounds],
            is_member=True,
            impl=_substring,
        )
        for bounds in (1, 2)
    ]
    functions.append(cel.FunctionDecl(_SUBSTRING, cuts))
    variables = VARIABLES if with_call else CONVERSATION_VARIABLES
    return cel.NewEnv(
        variables={name: _type(declared) for name, (declared, _) in variables.items()},
        functions=functions,
        extensions=_extensions() if extended else [],
    )


def _compile_error(message: str, definitions: Mapping[str, str], with_call: bool) -> str:
    if undeclared := re.findall(r"undeclared reference to '(\w+)", message):
        # A misspelt macro also leaves its variable undeclared, and is reported after it.
        name = next((n for n in undeclared if len(n) > 2), undeclared[0])
        if name in CALL_VARIABLES and not with_call:
            return f'"{name}" belongs to one call: use it in "where", or in a Rule with a tool_name'
        known = [*VARIABLES, *FUNCTIONS, *definitions, *_STANDARD_NAMES.split()]
        return f'unknown name "{name}"; {suggest(name, known)}'
    if found := re.search(r"<input>:\d+:(\d+): (.*)\n \| (.*)", message):
        hints = (f'; write "{_IN_CEL[t]}" for "{t}"' for t in tokens(found[3]) if t in _IN_CEL)
        return f'{found[2]}, at column {found[1]} of "{found[3]}"{next(hints, "")}'
    return _evaluation_error(message)


def _evaluation_error(message: str) -> str:
    message = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", message).replace(_SUBSTRING, "substring")
    if missing := re.match(r'Key not found in map : (".*")', message):
        return f"no field {missing[1]}; check its spelling, or test for it with has()"
    if message.startswith("Applying SELECT to non-message type"):
        return "a field was asked of a value that is not an object"
    if re.search(r"\((double, int64|int64, double)\)", message):
        return "arithmetic mixes a whole number and a decimal; wrap both in double()"
    return message
