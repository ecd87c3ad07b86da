"""The contract of a check: its options are its fields, and `evaluate` is its one method."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property, partial
from hashlib import sha256
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from tracetwin_evaluators import values
from tracetwin_evaluators.context import Context, Names, TextModel, is_named, listed
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.expressions.expression import (
    Expression,
    ExpressionError,
    at_end,
    compile_expression,
    tokens,
    used_definitions,
)
from tracetwin_evaluators.expressions.functions import UnknownError
from tracetwin_evaluators.finding import Finding, broke, found_by, skipped
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, OwnExamples
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.options import Duration, Options, key_error
from tracetwin_evaluators.patterns import Pattern
from tracetwin_evaluators.tools.effects import Declarations, versioned
from tracetwin_evaluators.user_code import SCRIPTS, fingerprint
from tracetwin_evaluators.verdict import RESTING, Severity, Verdict
from tracetwin_evaluators.watchdog import HungError, run_within

MAX_NAME_LENGTH = 100
_NO_BEARING_ON_OUTCOMES = {
    *("name", "description", "policy", "instead", "severity", "shadow", "timeout", "type"),
}


def _sorted_names(names: Names) -> Names:
    unique = sorted({name.strip() for name in listed(names)})
    if not unique or not unique[0]:
        raise ValueError("needs at least one name, and none may be empty")
    return unique[0] if len(unique) == 1 else unique


def _as_text(value: Any) -> Any:
    # YAML reads `when: true` as a boolean and `limit: 500` as a number; both are valid CEL.
    if isinstance(value, bool):
        return values.key(value)
    return str(value) if values.is_number(value) else value


NAMES_TOOLS = "names tools"
"""Marks a field whose tools are looked for in traffic, so that a misspelt one is reported."""
NameList = Annotated[Names, AfterValidator(_sorted_names)]
ToolNames = Annotated[NameList, NAMES_TOOLS]
CelText = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | bool | float)]
"""The text of a CEL expression."""


class Instead(Options):
    """What an agent that rightly declines does. With both keys, it must do both."""

    tool: NameList = ""
    """It calls one of these tools, with success."""
    says: Pattern = ""
    """It says something that matches this regular expression, ignoring case."""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.tool or self.says):
            raise ValueError('needs "tool" or "says"')
        return self


class Check(Options):
    """The options that every check has."""

    revision: ClassVar[int] = 1
    """Raised when a change to a built-in check's code could change its outcomes."""
    deterministic: ClassVar[bool] = True
    """False for a check that asks `context.model`."""
    passes_by_absence: ClassVar[bool] = False
    """True for a check that passes because nothing is there, which only a whole trace shows."""
    forbids_calls: ClassVar[bool] = False
    """It objects to a call being made at all, so the gate takes leaving it out for a fix."""
    requires_calls: ClassVar[bool] = False
    """It can demand a transfer, which the gate then takes in place of the writes that followed."""
    requires_consent: ClassVar[bool] = False
    """It objects to a call that the caller refused, so the gate takes leaving it out for a fix."""
    forbids_claims: ClassVar[bool] = False
    """It objects to a claim, so the gate takes its skip for a fix where the agent owns up."""
    judges_arguments: ClassVar[bool] = False
    """A fix may change the arguments that it names, which the gate otherwise holds."""
    limits_length: ClassVar[bool] = False
    """Its `max` is meant for one job, so a scenario of several jobs multiplies it."""
    prompt_words: ClassVar[str] = ""
    """The words in which prompts put its rule, by which a diagnosis finds the passage."""
    reads_acts: ClassVar[Act] = Act(0)
    """What it asks `context.reader` about. A review tries these, to find the example to add."""

    type: str = ""
    """The kind of check: a built-in one, or `module:Class` for your own."""
    name: str = Field("", max_length=MAX_NAME_LENGTH)
    """What alerts, metrics and pages call it. Left out, it is made from the type and the tool."""
    description: str = ""
    """What it is for."""
    policy: str = ""
    """The passage of your policy that it enforces."""
    instead: Instead | None = None
    """What a fixed agent does where it must decline, for the gate."""
    severity: Severity = "warning"
    """How much a failure matters: `info`, `warning` or `critical`."""
    shadow: bool = False
    """Record its verdicts, but never page or fail a run for them."""
    when: CelText = ""
    """A CEL condition on the whole conversation. Where it is false, the check is skipped."""
    let: dict[str, CelText] = Field(default_factory=dict)
    """Named CEL expressions for its conditions. Each may use those before it."""
    release: NameList = ""
    """Apply only to these releases."""
    agent: NameList = ""
    """Look only at the steps of these sub-agents."""
    timeout: Duration = Field(timedelta(seconds=10), gt=timedelta(0))
    """How long your own code, or a model, may take on one conversation."""

    _declared: Declarations = PrivateAttr(default_factory=dict)
    _examples: OwnExamples = PrivateAttr(NO_EXAMPLES)

    @abstractmethod
    def evaluate(self, context: Context) -> Finding: ...

    def run(
        self, conversation: Conversation, model: TextModel | None = None, may_go_on: bool = False
    ) -> Verdict:
        context = Context(conversation, model, declared=self._declared, examples=self._examples)
        return self.verdict(context, may_go_on)

    @property
    def declared(self) -> Declarations:
        """What its suite says of the tools."""
        return self._declared

    @property
    def own_examples(self) -> OwnExamples:
        """The example sentences that its suite adds."""
        return self._examples

    def in_suite(self, declared: Declarations, examples: OwnExamples = NO_EXAMPLES) -> Self:
        """This check, going by a suite's declarations of its tools and its example sentences."""
        if (declared, examples) == (self._declared, self._examples):
            return self
        check = self.model_copy()
        check._declared, check._examples = declared, examples
        check.__dict__.pop("version", None)
        return check

    def reads_tools(self) -> bool:
        """Whether `evaluate` asks what tools do, or how the conversation ended."""
        return False

    def rules_out(self, context: Context, step: int) -> bool:
        """Of a call that it failed: whether no agent could rightly have made it."""
        return self.forbids_calls

    def data_version(self) -> str:
        """The version of any other data by which it reads, such as the words for numbers."""
        return ""

    def _uses_variable(self, name: str) -> bool:
        sources = [*(source for source, _ in self.conditions().values()), *self.let.values()]
        # After a dot it is a field, as in `metadata.language`.
        pairs = (pair for source in sources for pair in pairwise(["", *tokens(source)]))
        return any(token == name and before not in (".", ".?") for before, token in pairs)

    def _depends_on_declarations(self) -> bool:
        reads_ending = self._uses_variable("ending")
        is_excused_by_ending = bool(getattr(self, "excused_by", ()))
        return self.reads_tools() or reads_ending or is_excused_by_ending or not self.built_in

    def verdict(self, context: Context, may_go_on: bool = False) -> Verdict:
        """Never raises: a check that breaks or hangs gives an `error`."""
        found = found_by(self._find, context)
        if found.outcome == "pass" and context.gaps:
            found = context.unbroken(self.passes_by_absence)
        elif found.is_so_far and may_go_on and not context.is_visibly_over:
            reason = f"{found.reason}, but the conversation may not be over"
            found = Finding("skip", reason, signature=RESTING)
        reason, step, signature = found.reason, found.step, found.signature
        if found.outcome == "fail":
            last = len(context.steps) - 1
            if step is None or not 0 <= step <= last:
                step = last if last >= 0 else None
            reason, signature = reason or f"{self.name} failed", signature or self.name
        return Verdict(
            self.name,
            self.type,
            self.version,
            found.outcome,
            reason,
            step,
            found.evidence,
            signature,
            self.shadow,
        )

    @cached_property
    def version(self) -> str:
        """Changes only with the options, code, declarations and examples that decide outcomes."""
        data: dict[str, object] = {"data": self.data_version()}
        if data["data"]:
            data["values"] = self._examples.values
        if self._declared and self._depends_on_declarations():
            data["tools"] = versioned(self._declared, self.built_in and not self.reads_tools())
        if self.reads_acts or self._uses_variable("language"):
            data["reader"] = self._examples.reader.version
        elif self._examples and not self.built_in:
            data["reader"] = self._examples.version
        return self.digest({name: each for name, each in data.items() if each})

    def digest(self, data: dict[str, object] | None = None) -> str:
        """Of its options and code, and of `data`."""
        options = self.model_dump(mode="json", exclude_defaults=True)
        for name in _NO_BEARING_ON_OUTCOMES:
            options.pop(name, None)
        sources = {name: source for name, (source, _) in self.conditions().items() if source}
        definitions = used_definitions(list(sources.values()), self.let)
        options |= {name: tokens(source) for name, source in sources.items()}
        options["let"] = {name: tokens(source) for name, source in definitions.items()}
        options |= data or {}
        code = self.revision if self.built_in else fingerprint(self.__class__)
        return sha256(values.key([self.type, code, options]).encode()).hexdigest()[:12]

    @cached_property
    def built_in(self) -> bool:
        return self.__class__.__module__.startswith(("tracetwin_evaluators.", "tracetwin."))

    @property
    def tools(self) -> list[str]:
        """The tools that it names, in its options and its expressions."""
        return sorted(set(self._tools()))

    def to_dict(self) -> dict[str, Any]:
        """The check as it is written in YAML; `parse_check` reads it back."""
        options = self.model_dump(mode="json", exclude_defaults=True, by_alias=True)
        if not self.built_in:
            options["type"] = f"{self.__class__.__module__}:{self.type}"
        return {"name": self.name} | options

    def conditions(self) -> dict[str, tuple[str, bool]]:
        """Each field that holds CEL: its text, and whether it is evaluated at a call."""
        return {"when": (self.when, False)}

    def expression(self, source: str, at_call: bool) -> Expression:
        return compile_expression(source, tuple(self.let.items()), at_call)

    def _find(self, context: Context) -> Finding:
        if self.release and not is_named(context.conversation.release, self.release):
            return skipped("the check is for another release")
        if context.handoff_tools:
            context = context.with_handoffs_as_calls(self.tools)
        try:
            if self.when and not self.expression(self.when, False).holds(at_end(context)):
                return skipped(f"does not apply: {' '.join(self.when.split())} is false")
            if self.agent:
                context = context.scoped(self.agent)
                if not context.calls() and not context.messages():
                    return skipped("the agent that the check is for took no part")
            # Built-in checks take linear time and wait for nothing, so they need no watching.
            if self.built_in and self.deterministic:
                return self.evaluate(context)
            return self._evaluate_watched(context)
        except UnknownError as unknown:
            return skipped(unknown.args[0])
        except ExpressionError as error:
            return broke(str(error), "expression failed")
        except HungError as error:
            return broke(str(error), "hung")

    def _evaluate_watched(self, context: Context) -> Finding:
        seconds = self.timeout.total_seconds()
        # Another process could not reach the model, nor a class that lives only in this one.
        if self.deterministic and (script := SCRIPTS.get(self.__class__)):
            from tracetwin_evaluators.worker import evaluate_apart

            options = self.model_dump(exclude_defaults=True, by_alias=True)
            return evaluate_apart(script, self.type, options, context, seconds)
        return run_within(seconds, partial(self.evaluate, context), f"{self.name} {self.version}")

    def _tools(self) -> Iterator[str]:
        for name, field in self.__class__.model_fields.items():
            if NAMES_TOOLS in field.metadata and (tools := getattr(self, name)):
                yield from listed(tools)
        for source, at_call in self.conditions().values():
            if source:
                yield from self.expression(source, at_call).tools

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.__dict__["type"] = self.__class__.__name__
        if not self.name:
            tools = listed(getattr(self, "tool_name", ""))[:1]
            name = "-".join([*name_words(self.type), *filter(None, tools)])
            self.__dict__["name"] = re.sub(r"[^\w.-]", "", name)[:80].rstrip("-_")
        if re.search(r"[/\x00-\x1f\x7f-\x9f]", self.name):
            raise key_error("name", "name: goes into links, so it can't hold a slash or line break")
        try:
            validate_definitions(self.let)
        except ValueError as error:
            raise key_error("let", f"let: {error}") from None
        for name, (source, at_call) in self.conditions().items():
            try:
                if source and not self.expression(source, at_call).is_condition:
                    raise ValueError("must be true or false")
            except ValueError as error:
                raise key_error(name, f"{name}: {error}") from None
        return self


def validate_definitions(definitions: dict[str, str]) -> None:
    earlier: dict[str, str] = {}
    for name, source in definitions.items():
        if not (name.isidentifier() and name.isascii()):
            raise ValueError(f'"{name}" is not a name: use letters, digits and underscores')
        try:
            compile_expression(source, tuple(used_definitions([source], earlier).items()), True)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        earlier[name] = source
