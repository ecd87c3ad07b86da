"""Finds the flows in traffic, with no model and no knowledge of the domain."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import msgspec

from tracetwin.diagnosis import vocabulary
from tracetwin.diagnosis.locator import Locator
from tracetwin.diagnosis.passages import passages
from tracetwin.flows.graph import MAX_FLOWS, Edge, Flow, FlowMap
from tracetwin.flows.records import Conditions, Records, scalars
from tracetwin.flows.survey import Survey
from tracetwin.flows.triggers import find_trigger
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.regression.rates import Rate
from tracetwin.replay.twin.names import is_status
from tracetwin_evaluators.check import Check
from tracetwin_evaluators.context import is_named
from tracetwin_evaluators.conversation import Conversation, Setup, ToolCall, ToolSchema
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.tools.effects import ToolEffects
from tracetwin_evaluators.values import leaves

_STUDIED_PER_TOOL = 30
_NEARLY_ALWAYS, _OFTEN = 0.8, 0.35
_MOST_PASSAGES = 3
_OWN_WORD = 6.0  # The weight, in a search of the prompt, of a word that one flow's name alone has.
_COSTLY = {"amount", "cancel", "charge", "claim", "delete", "pay", "payment", "price", "refund"}


class Discovery:
    """`given` holds prompts and tool definitions besides those that the traffic shows."""

    def __init__(
        self,
        survey: Survey,
        checks: Sequence[Check] = (),
        given: Setup | None = None,
        privacy: PrivacySettings | None = None,
    ) -> None:
        self.survey, self._checks = survey, checks
        # It only tells what it would replace, so its key is of no account.
        self._pseudonymiser = Pseudonymiser(b"", privacy)
        self._learned: set[int] = set()
        self._sample = [example.conversation for example in survey.examples(_STUDIED_PER_TOOL)]
        setups = [conversation.setup for conversation in self._sample] + [given or Setup()]
        self.tools = {name: ToolSchema(name) for name in sorted(survey.working)}
        self.tools |= {schema.name: schema for setup in setups for schema in setup.tools}
        calls = [[call for _, call in conversation.calls()] for conversation in self._sample]
        self.effects = ToolEffects(survey.declared, self.tools.values(), calls)
        self.records = Records(self._sample, self.effects)
        texts = Counter(prompt.text for setup in setups[:-1] for prompt in setup.prompts)
        prompts = [(" ".join(text.split()), count) for text, count in texts.items()]
        own = [prompt.text for prompt in setups[-1].prompts]
        self.prompt = "\n\n".join(own or [text for text, _ in texts.most_common(1)])
        prompted = (c for c in self._sample if self.prompt in (p.text for p in c.setup.prompts))
        self._prompted = None if own else next(prompted, None)
        # What few calls' prompts hold was filled into a template, and is no rule.
        enough = 0 if own else max(texts.total() / 5, 2)
        self._locator = Locator(
            [
                passage
                for passage in passages(self.prompt)
                if _holders(passage.text, prompts) >= enough
            ]
        )
        self._routes: Counter[tuple[str, ...]] = Counter()
        for outline, count in survey.outlines.items():
            self._routes[outline.tools] += count

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.records, self.survey)

    def job_tools(self) -> list[str]:
        """Each tool that acts, and each lookup that is all that most of its callers came for."""
        used: Counter[str] = Counter()
        last: Counter[str] = Counter()
        for outline, count in self.survey.outlines.items():
            used.update(dict.fromkeys(outline.tools, count))
            last[outline.last] += 0 if any(map(self.effects.acts, outline.tools)) else count
        jobs = []
        for tool in sorted(self.tools, key=lambda t: (-used[t], t)):
            alone = Rate(last[tool], used[tool])
            stands_alone = alone.value >= 0.5 and alone.interval()[0] > _OFTEN
            is_helper = self.effects.effect(tool) in ("none", "hang_up")
            if self.effects.acts(tool) or (stands_alone and not is_helper):
                jobs.append(tool)
        return jobs[:MAX_FLOWS]

    def measure(
        self, groups: dict[str, list[str]], drawn: Mapping[str, Mapping[str, Any]]
    ) -> FlowMap:
        """The map of these flows, each a name with its tools. `drawn` adds a model's reading."""
        jobs = {tool for tools in groups.values() for tool in tools}
        flows = [self._flow(name, tools, jobs) for name, tools in groups.items()]
        flows = [_completed(flow, drawn.get(flow.tools[0], {})) for flow in flows]
        together: Counter[frozenset[str]] = Counter()
        for route, count in self._routes.items():
            met = [name for name, tools in groups.items() if not set(tools).isdisjoint(route)]
            together.update(dict.fromkeys(map(frozenset, combinations(met, 2)), count))
        edges = [
            Edge(between=(a.name, b.name), conversations=count, shares=shares)
            for a, b in combinations(flows, 2)
            for count, shares in [(together[frozenset((a.name, b.name))], _shared(a, b))]
            if count or shares
        ]
        return FlowMap(flows=flows, edges=sorted(edges, key=lambda edge: -edge.conversations))

    def _flow(self, name: str, tools: list[str], jobs: set[str]) -> Flow:
        total, before = 0, Counter[str]()
        for route, count in self._routes.items():
            if (at := next((i for i, tool in enumerate(route) if tool in tools), None)) is not None:
                total += count
                before.update(dict.fromkeys(route[:at], count))
        helping = [t for t, n in before.most_common() if n >= _OFTEN * total and t not in jobs]
        needed = [tool for tool in helping if before[tool] >= _NEARLY_ALWAYS * total]
        access = self.records.access
        own = [e.conversation for e in self.survey.examples(_STUDIED_PER_TOOL, tools)]
        calls = [
            call for c in own for _, call in c.calls() if call.tool in tools and call.succeeded
        ]
        checks = [c for c in self._checks if any(is_named(tool, c.tools) for tool in tools)]
        changes = sorted({table for t in tools if t in access for table in access[t].writes})
        reads = {table for t in [*tools, *helping] if t in access for table in access[t].reads}
        described = (self.tools[tool].description for tool in tools if tool in self.tools)
        return Flow(
            name=name,
            tools=tools,
            description=" ".join(next(described, "").partition(". ")[0].split()),
            trigger=find_trigger(tools, own, self._sample, self._is_personal),
            conversations=total,
            impact=self._impact(tools, calls, checks),
            preconditions=needed,
            parts=[tool for tool in helping if tool not in needed],
            knowledge=sorted(reads),
            changes=changes,
            end_state=_end_state(tools, calls),
            checks=[check.name for check in checks],
            policy=self._policy(tools, checks, jobs),
            refused_when={
                field: values
                for field, values in self.conditions.refusals(tools).items()
                if not self._is_personal({field: values})
            },
        )

    def _is_personal(self, quoted: Any, source: Conversation | None = None) -> bool:
        """The map is committed, so it quotes nothing that an export would replace."""
        if source and id(source) not in self._learned:
            self._learned.add(id(source))
            self._pseudonymiser.learn(msgspec.to_builtins(source))
        return bool(self._pseudonymiser.replace(quoted, learn=source is None) != quoted)

    def _impact(self, tools: list[str], calls: list[ToolCall], checks: list[Check]) -> int:
        """1 to answer or pass on, 2 to write, 3 for money or no way back; 1 more if critical."""
        names = {*tools, *(argument for call in calls for argument, _ in leaves(call.args))}
        costly = any(_COSTLY.intersection(name_words(name)) for name in names)
        critical = any(check.severity == "critical" for check in checks)
        return (2 + costly if any(map(self.effects.writes, tools)) else 1) + critical

    def _policy(self, tools: list[str], checks: list[Check], jobs: set[str]) -> list[str]:
        """The prompt's passages on the words that set this flow's name apart from the others'."""
        spread = Counter(term for job in jobs for term in set(vocabulary.terms(job)))
        query = {term: _OWN_WORD / spread[term] for t in tools for term in vocabulary.terms(t)}
        texts: list[str] = []
        for _, passage in self._locator.ranked(query, tools[0]):
            text = " ".join(passage.text.split()).removeprefix("- ")
            is_new = len(texts) < _MOST_PASSAGES and not any(
                text in had or had in text for had in texts
            )
            if is_new and not (self._prompted and self._is_personal(text, self._prompted)):
                texts.append(text)
        return list(dict.fromkeys([*texts, *(check.policy for check in checks if check.policy)]))


def _holders(passage: str, prompts: Iterable[tuple[str, int]]) -> int:
    line = " ".join(passage.split())
    return sum(count for prompt, count in prompts if line in prompt)


def _completed(flow: Flow, drawn: Mapping[str, Any]) -> Flow:
    """A model adds rules and documents, and fills in what no traffic has shown."""
    changes = {}
    for name, value in drawn.items():
        measured = getattr(flow, name)
        if name in ("policy", "knowledge"):
            changes[name] = list(dict.fromkeys(measured + value))
        elif value and not (flow.conversations and measured):
            changes[name] = value
    return flow.model_copy(update=changes)


def _end_state(tools: list[str], calls: Iterable[ToolCall]) -> str:
    shown = [scalars(call.result).items() for call in calls]
    always = set.intersection(*map(set, shown)) if len(shown) > 1 else set()
    statuses = [f", with {field} {value}" for field, value in sorted(always) if is_status(field)]
    return f"{' or '.join(tools)} has succeeded{''.join(statuses)}"


def _shared(one: Flow, other: Flow) -> list[str]:
    def common(a: Iterable[str], b: Iterable[str]) -> set[str]:
        return set(a) & set(b)

    preconditions = common(one.preconditions, other.preconditions)
    outputs = common(one.changes, other.knowledge) | common(other.changes, one.knowledge)
    helpers = common(one.preconditions + one.parts, other.preconditions + other.parts)
    kinds = {
        "precondition": preconditions,
        "output": outputs,
        "tool": helpers - preconditions,
        "record": common(one.knowledge, other.knowledge) - outputs,
    }
    return [f"{kind} {name}" for kind, names in kinds.items() for name in sorted(names)]
