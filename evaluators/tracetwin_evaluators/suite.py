"""A suite: the checks that pytest, the command line, replays and the daemon all run alike."""

from collections.abc import Iterable, Mapping
from functools import reduce
from operator import or_
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import Field

from tracetwin_evaluators.check import CelText, Check, validate_definitions
from tracetwin_evaluators.context import Context, TextModel, language_of, listed
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.expressions.expression import used_definitions
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, SUFFIX, OwnExamples
from tracetwin_evaluators.options import Options
from tracetwin_evaluators.registry import check_type
from tracetwin_evaluators.tools.effects import Declarations, ToolDeclaration
from tracetwin_evaluators.user_code import SCRIPTS
from tracetwin_evaluators.verdict import Report
from tracetwin_evaluators.yaml_file import YamlFile

_File = str | PathLike[str]


class Suite:
    """`tools` is as in YAML: `{"get_ride": {"effect": "write"}}`.

    `examples` names files of example sentences: `["clinic.es.txt"]`.
    """

    def __init__(
        self,
        checks: Iterable[Check],
        files: Iterable[Path] = (),
        tools: Mapping[str, ToolDeclaration | Mapping[str, str]] | None = None,
        examples: OwnExamples | _File | Iterable[_File] | None = None,
    ) -> None:
        checks = list(checks)
        self.files = list(files)
        """The files that it was read from, the main one first, and its own Python files last."""
        if examples is None:  # Checks that were taken from another suite keep its examples.
            examples = reduce(or_, (check.own_examples for check in checks), NO_EXAMPLES)
        elif not isinstance(examples, OwnExamples):
            paths = [examples] if isinstance(examples, str | PathLike) else list(examples)
            self.files += map(Path, paths)
            examples = OwnExamples.read(paths)
        self.examples = examples
        if tools is None:  # Checks that were taken from another suite keep its declarations.
            tools = {name: tool for check in checks for name, tool in check.declared.items()}
        self.tools = {name: ToolDeclaration.model_validate(tool) for name, tool in tools.items()}
        chosen = {check.name for check in checks if _was_named(check)}
        by_name: dict[str, Check] = {}
        for check in checks:
            if not _was_named(check) and (check.name in chosen or check.name in by_name):
                # The digest, unlike a number, stays put when checks are added or moved.
                check = check.model_copy(update={"name": f"{check.name}-{check.digest()[:6]}"})
                check.model_fields_set.discard("name")
            if check.name in by_name and _was_named(check):
                raise ValueError(f'two checks are named "{check.name}"')
            by_name[check.name] = check
        self.checks = [check.in_suite(self.tools, examples) for check in by_name.values()]
        self.places: dict[str, tuple[Path, int]] = {}
        """For each check that was read from a file: that file, and the check's index in it."""

    def run(
        self, conversation: Conversation, model: TextModel | None = None, may_go_on: bool = False
    ) -> Report:
        """If it `may_go_on` and shows no end, what the agent has yet to do is skipped."""
        context = Context(conversation, model, declared=self.tools, examples=self.examples)
        report = Report([check.verdict(context, may_go_on) for check in self.checks])
        context.forget()
        return report

    def language_of(self, conversation: Conversation) -> str:
        """An ISO 639-1 code, or empty for a language that is neither built in nor its own."""
        return language_of(conversation, self.examples.reader)

    def with_checks(self, extra: Iterable[Check]) -> "Suite":
        """This suite and more. A check that was given the name of one here takes its place."""
        extra = list(extra)
        replaced = {check.name for check in extra if _was_named(check)}
        kept = [check for check in self.checks if check.name not in replaced]
        return Suite([*kept, *extra], self.files, self.tools, self.examples)

    def with_tools(self, extra: Declarations) -> "Suite":
        """This suite and more declarations. Where both have a name, the suite's own stands."""
        if extra.keys() <= self.tools.keys():
            return self
        return self._with({**extra, **self.tools}, self.examples)

    def with_examples(self, extra: OwnExamples) -> "Suite":
        """This suite and more examples. Where both have a sentence, the suite's own stands."""
        examples = extra | self.examples
        return self if examples == self.examples else self._with(self.tools, examples)

    def _with(self, tools: Declarations, examples: OwnExamples) -> "Suite":
        suite = Suite(self.checks, self.files, tools, examples)
        suite.places = self.places
        return suite


def _was_named(check: Check) -> bool:
    return "name" in check.model_fields_set


class SuiteFile(Options):
    """Checks for the conversations of one agent."""

    include: str | list[str] = Field(default_factory=list)
    """Other suites, and files of example sentences such as `clinic.es.txt`, relative to this one.
    A suite's checks come first; its `let`, `tools` and examples are shared."""
    tools: dict[str, ToolDeclaration] = Field(default_factory=dict)
    """What tools do, by name; `*` stands for any text. Any other tool's effect is guessed."""
    let: dict[str, CelText] = Field(default_factory=dict)
    """Named CEL expressions that every check can use. Each may use those before it."""
    checks: list[Any] | None = None
    """The checks, each with a `type` and that type's options."""


def load_suite(path: str | PathLike[str]) -> Suite:
    """Raises `InputError`, with the file, line and cause."""
    loader = _Loader()
    file = YamlFile.read(Path(path))
    loader.add(file, ())
    if not loader.checks:
        raise file.error(("checks",), "the suite has no checks")
    scripts = {SCRIPTS[type(check)].path for check in loader.checks if type(check) in SCRIPTS}
    files = [*loader.paths, *loader.example_files, *sorted(scripts)]
    suite = Suite(loader.checks, files, loader.tools, OwnExamples.read(loader.example_files))
    for check, (source, index) in zip(suite.checks, loader.places.values(), strict=True):
        suite.places[check.name] = (source.path, index)
    return suite


class _Loader:
    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.paths: list[Path] = []
        self.example_files: list[Path] = []
        self.tools: dict[str, ToolDeclaration] = {}
        self._definitions_of: dict[Path, dict[str, str]] = {}
        self.places: dict[object, tuple[YamlFile, int]] = {}

    def add(self, file: YamlFile, including: tuple[Path, ...]) -> dict[str, str]:
        """Adds a file's checks after those that it includes, and returns its definitions."""
        if file.data is None:
            raise file.error((), 'the file is empty; a suite starts with "checks:"')
        written = file.validate(SuiteFile)
        self.paths.append(file.path)
        definitions = self._include(file, written, (*including, file.path.resolve()))
        self.tools |= written.tools
        for name, source in written.let.items():
            definitions[name] = source
            try:
                validate_definitions(definitions)
            except ValueError as error:
                raise file.error(("let", name), f"let: {error}") from None
        for index in range(len(written.checks or ())):
            self._add_check(file, index, definitions)
        return definitions

    def _include(
        self, file: YamlFile, written: SuiteFile, chain: tuple[Path, ...]
    ) -> dict[str, str]:
        definitions: dict[str, str] = {}
        for index, name in enumerate(listed(written.include)):
            path = file.path.parent / name
            if not path.is_file():
                raise file.error(("include", index), f"include: there is no file {path}")
            if path.suffix.lower() == SUFFIX:
                self.example_files.append(path)
                continue
            if (real := path.resolve()) in chain:
                raise file.error(("include", index), f"include: {name} includes itself")
            if real not in self._definitions_of:
                self._definitions_of[real] = self.add(YamlFile.read(path), chain)
            definitions |= self._definitions_of[real]
        return definitions

    def _add_check(self, file: YamlFile, index: int, definitions: dict[str, str]) -> None:
        at, entry = ("checks", index), file.data["checks"][index]
        if not isinstance(entry, dict):
            raise file.error(at, "a check needs keys and values, such as {type: MaxTurns, max: 20}")
        subject = f'check "{entry["name"]}"' if "name" in entry else f"check {index + 1}"
        if entry.get("type") is None:
            raise file.error(at, f'{subject}: missing key "type"')
        try:
            model = check_type(entry["type"], file.path.parent)
        except ValueError as error:
            raise file.error((*at, "type"), f"{subject}: {error}") from None
        if definitions and isinstance(own := entry.get("let", {}), dict):
            file.data["checks"][index] = entry | {"let": definitions | own}
        check = file.validate(model, at, subject)
        # Each check keeps just the definitions that it uses, and so can stand alone in a case.
        sources = [source for source, _ in check.conditions().values()]
        check = check.model_copy(update={"let": used_definitions(sources, check.let)})
        identity = check.name if _was_named(check) else (check.name, check.digest())
        if identity in self.places:
            other, other_index = self.places[identity]
            place = f"{other.path}:{other.position(('checks', other_index))[0]}"
            raise file.error(at, f"{subject}: there is already one of this name, at {place}")
        self.places[identity] = (file, index)
        self.checks.append(check)
