"""The case, and its file."""

import hashlib
import re
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

import msgspec
from dateutil.parser import parse as parse_time
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    model_validator,
)

from tracetwin.replay.cases import caller_profile
from tracetwin.replay.cases.caller_profile import CallChannel, CallDirection
from tracetwin.replay.cases.profile import AnyLetterCase, CallerProfile, Turn, recorded_turns
from tracetwin.replay.cases.quick_yaml import read_yaml
from tracetwin.replay.cases.settings import SpokenText
from tracetwin.replay.twin.samples import ToolSample
from tracetwin.replay.twin.settings import EndState, Fault, Mock
from tracetwin.replay.twin.snapshot import as_tables
from tracetwin_evaluators import Suite
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.errors import InputError
from tracetwin_evaluators.failures import error_in
from tracetwin_evaluators.language.clock import time_zone
from tracetwin_evaluators.language.glossary import Glossary, glossary_for
from tracetwin_evaluators.language.own_examples import NO_EXAMPLES, OwnExamples
from tracetwin_evaluators.options import Options, key_error
from tracetwin_evaluators.registry import AnyCheck
from tracetwin_evaluators.tools.effects import ToolDeclaration
from tracetwin_evaluators.tools.endings import ending_by_last_call
from tracetwin_evaluators.tools.handoffs import next_agent
from tracetwin_evaluators.verdict import Report, Verdict
from tracetwin_evaluators.yaml_file import YamlFile
from tracetwin_evaluators.yaml_text import to_yaml

VERSION = 1


def _known_zone(name: str) -> str:
    if not time_zone(name):
        raise ValueError(f'"{name}" is not a time zone such as Europe/Paris')
    return name


def _unambiguous_time(written: object) -> object:
    if isinstance(written, datetime):
        return written
    text = str(written)
    # Two readings differ where day and month could be swapped, or where a part is left out.
    day_first = not re.match(r"\d{4}", text)
    try:
        one = parse_time(text, default=datetime(2000, 1, 1))  # noqa: DTZ001
        other = parse_time(text, default=datetime(2004, 3, 3), dayfirst=day_first)  # noqa: DTZ001
    except (ValueError, OverflowError):
        pass
    else:
        if one == other:
            return one
    raise ValueError(f'"{text}" is not one certain time; write it as 2026-12-30 09:00')


def _valid_tables(state: dict[str, Any]) -> dict[str, Any]:
    try:
        as_tables(state)
    except InputError as error:
        raise ValueError(error.cause) from None
    return state


def _as_conversation(value: object) -> Conversation:
    try:
        if isinstance(value, Conversation):
            return value
        return _with_outcomes_read(msgspec.convert(value, Conversation))
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("`$.", "`")) from None


def _with_outcomes_read(recording: Conversation) -> Conversation:
    """A file may be old or written by hand, so its results are read as a replay's will be."""
    calls = [call for _, call in recording.calls()]
    for call in calls:
        if call.succeeded:
            call.error = error_in(call.result, recording.error_pattern, call)
    if recording.ending == "transferred" and not recording.end_reason and calls:
        last = calls[-1]
        if next_agent(last.tool):  # Such a name may as well move money.
            recording.ending = ending_by_last_call(recording.steps)
    return recording


_Recording = Annotated[
    Conversation,
    PlainValidator(_as_conversation),
    PlainSerializer(lambda conversation: msgspec.to_builtins(conversation)),
    WithJsonSchema({"type": "object"}),
]


def _as_examples(value: object) -> OwnExamples:
    if isinstance(value, OwnExamples):
        return value
    if not (isinstance(value, dict) and all(type(t) is str for t in (*value, *value.values()))):
        raise ValueError("expected a language's code for each key, and the text of its examples")
    try:
        return OwnExamples.parse(value)
    except InputError as error:
        place = f"{error.path}, line {error.line}" if error.line else error.path
        raise ValueError(f"{place}: {error.cause}") from None


_Examples = Annotated[
    OwnExamples,
    PlainValidator(_as_examples),
    PlainSerializer(OwnExamples.as_written),
    WithJsonSchema({"type": "object", "additionalProperties": {"type": "string"}}),
]


class Failure(Options):
    """How the recording failed."""

    check: str
    reason: str = ""
    step: int | None = None
    signature: str = ""


class Case(Options):
    version: int = VERSION
    id: SpokenText = Field(min_length=1)
    """In a file, the file's name unless it is given."""
    description: str = ""
    kind: Annotated[Literal["failing", "guard", "freeform"], AnyLetterCase] = "freeform"
    source: str | None = None
    """The monitored agent that had the conversation."""
    tags: list[SpokenText] = Field(default_factory=list)
    channel: Annotated[CallChannel, AnyLetterCase] = "chat"
    direction: Annotated[CallDirection, AnyLetterCase] = "inbound"
    clock: Annotated[datetime, BeforeValidator(_unambiguous_time)] | None = None
    """The time in every replay. With no offset it is read in `timezone`."""
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    failures: list[Failure] = Field(default_factory=list)
    other_failures: list[Failure] = Field(default_factory=list)
    """Failures that it is not about, as when an incident replays it for one check."""
    dismissed: list[Failure] = Field(default_factory=list)
    """Verdicts on the recording that were marked as wrong. They decide nothing if they recur."""
    trigger: str = ""
    """What the agent is started with when no caller opens the conversation."""
    caller: CallerProfile | None = None
    checks: list[AnyCheck] = Field(default_factory=list)
    """Run besides the suite's."""
    tools: dict[str, ToolDeclaration] = Field(default_factory=dict)
    """What tools do, where the suite doesn't say."""
    examples: _Examples = NO_EXAMPLES
    """Example sentences besides the suite's: by language, the text of a file of them."""
    state: Annotated[dict[str, Any], AfterValidator(_valid_tables)] = Field(default_factory=dict)
    """Records of the backend, by table and key."""
    mocks: list[Mock] = Field(default_factory=list)
    faults: list[Fault] = Field(default_factory=list)
    end_state: EndState | None = None
    conversation: _Recording | None = None
    """The recording, whose tool results the twin serves."""
    samples: list[ToolSample] = Field(default_factory=list)
    """Other conversations' tool calls, which show the twin what the recording doesn't."""

    @property
    def now(self) -> datetime | None:
        if self.clock is None:
            return None
        zone = ZoneInfo(self.timezone)
        return self.clock.astimezone(zone) if self.clock.tzinfo else self.clock.replace(tzinfo=zone)

    @property
    def all_failures(self) -> list[Failure]:
        return [*self.failures, *self.other_failures]

    def about(self, *checks: str) -> "Case":
        """The case, judged by these of the recording's failures alone."""
        if not (failures := [each for each in self.all_failures if each.check in checks]):
            failed = ", ".join(sorted({each.check for each in self.all_failures})) or "none"
            raise InputError(f'case "{self.id}" did not fail "{checks[0]}"; it failed {failed}')
        others = [each for each in self.all_failures if each.check not in checks]
        return self.model_copy(update={"failures": failures, "other_failures": others})

    @property
    def agent_speaks_first(self) -> bool:
        return self.direction == "outbound" or self.caller is None

    @property
    def turns(self) -> list[Turn]:
        """What the caller has to say: their script, the recording, or just their objective."""
        if self.caller is None:
            return []
        recorded = recorded_turns(self.conversation) if self.conversation else []
        return self.caller.turns or recorded or [Turn(say=self.caller.objective)]

    def glossary(self) -> Glossary:
        """By which its caller understands the agent."""
        texts = [text for turn in self.turns for text in (turn.asked, turn.say) if text]
        return glossary_for(texts, self.examples)

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_later_versions(cls, data: Any, validate: Any) -> Any:
        # Before anything else, or a key of the newer format would be reported as a typo.
        if isinstance(data, dict) and str(data.get("version", VERSION)) != str(VERSION):
            cause = f"this release reads cases of version {VERSION}, not {data['version']}"
            raise key_error("version", cause)
        return validate(data)

    @model_validator(mode="after")
    def _have_a_beginning(self) -> Self:
        if self.caller is None and not self.trigger and self.conversation is None:
            raise ValueError("a case needs a caller, or a trigger that starts the agent")
        if self.caller and not self.turns[0].say and self.conversation is None:
            raise key_error("caller", "the caller needs an objective or turns")
        return self


def case_from_conversation(
    conversation: Conversation,
    report: Report | None = None,
    suite: Suite | None = None,
    source: str | None = None,
    now: datetime | None = None,
    wrong: Collection[str] = (),
    about: str | None = None,
) -> Case:
    """With `suite`, the case carries its tools, its examples and the checks that it failed.

    `now` dates an undated call. `wrong` are the checks whose verdicts were marked as wrong, and
    `about` is the one check to judge it by.
    """
    failing = [v for v in report.verdicts if v.outcome == "fail"] if report else []
    standing = [verdict for verdict in failing if verdict.check not in wrong]
    live = [verdict for verdict in standing if not verdict.shadow]
    # A call that fails only in shadow is no guard, or the failure's return would be a pass.
    failures = [verdict for verdict in standing if verdict.check == about] or live or standing
    failed = {verdict.check for verdict in failures}
    clock, zone = caller_profile.clock_of(conversation, now or datetime.now(UTC))
    tools, examples = (suite.tools, suite.examples) if suite else ({}, NO_EXAMPLES)
    return Case(
        id=_case_id(conversation, failures[0].check if failures else "guard"),
        kind="failing" if failures else "guard",
        source=source,
        channel=caller_profile.channel_of(conversation),
        direction=caller_profile.direction_of(conversation, examples),
        clock=clock,
        timezone=zone,
        failures=_as_failures(failures),
        other_failures=_as_failures(verdict for verdict in live if verdict not in failures),
        dismissed=_as_failures(verdict for verdict in failing if verdict.check in wrong),
        caller=caller_profile.derive_profile(conversation, not failures, tools, examples),
        tools=tools,
        examples=examples,
        checks=[check for check in suite.checks if check.name in failed] if suite else [],
        conversation=conversation,
    )


def _as_failures(verdicts: Iterable[Verdict]) -> list[Failure]:
    return [
        Failure(check=v.check, reason=v.reason, step=v.step, signature=v.signature)
        for v in verdicts
    ]


def load_case(path: Path | str) -> Case:
    return read_case(read_yaml(Path(path)))


def read_case(file: YamlFile, suite: Suite | None = None) -> Case:
    if isinstance(file.data, dict):
        filled = {key: value for key, value in file.data.items() if value is not None}
        file.data = {"id": file.path.stem} | filled
    case = file.validate(Case)
    if case.conversation and "caller" not in file.data:
        suite = (suite or Suite([])).with_tools(case.tools).with_examples(case.examples)
        caller = caller_profile.derive_profile(
            case.conversation, case.kind == "guard", suite.tools, suite.examples
        )
        return case.model_copy(update={"caller": caller})
    return case


def case_data(case: Case) -> dict[str, Any]:
    """The plain values of a case's file."""
    return {"version": VERSION} | case.model_dump(mode="json", exclude_defaults=True)


def dump_case(case: Case) -> str:
    return to_yaml(case_data(case))


def _case_id(conversation: Conversation, label: str) -> str:
    # The conversation's own id may be a phone number, which a hash of it alone would give away.
    content = msgspec.json.encode([conversation.id, conversation.steps])
    digest = hashlib.blake2b(content, digest_size=5).hexdigest()
    return f"{re.sub('[^a-z0-9]+', '-', label.lower()).strip('-')[:60] or 'case'}-{digest}"
