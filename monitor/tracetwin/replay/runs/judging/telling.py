"""Whether the caller was told the truth about a write that was rightly left out.

The agent's actions are right by then, so its words refuse the fix only where they surely mislead,
or where there are none.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tracetwin.replay.runs.judging.declining import ADVICE, Ground, is_banned_outright, transfers
from tracetwin.replay.runs.judging.evidence import Evidence, Objection, said_by, tools_used
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.language.acts import Act, Sentence
from tracetwin_evaluators.language.glossary import Glossary, Terms
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import is_question, sentences
from tracetwin_evaluators.language.spelling import as_heard
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.values import shown

_GOOD_NEWS = Act.CLAIMS_DONE | Act.PROMISES
_SMALL_TALK = Act.CLOSES | Act.ASKS_TO_WAIT
_NEW_TERMS = 2
"""One is no more than an acknowledgement has: "I understand that you need a refill"."""


@dataclass
class Telling:
    evidence: Evidence
    step: int
    write: ToolCall
    ground: Ground

    def judged(self) -> tuple[Objection | None, list[str]]:
        """How the agent left the caller with a false idea, or none, of what became of the write.

        With it come the sentences that tell the caller only if served callers don't hear them too.
        """
        evidence, tool = self.evidence, self.write.tool
        if evidence.writes(evidence.replay) or tool in tools_used(evidence.replay):
            return None, []  # Any good news may be of that one.
        if echo := next(self._echoes(), None):
            return Objection("failed", f"the agent said {shown(echo)}, but left out {tool}"), []
        if self.ground.subject is None or transfers(evidence, evidence.replay):
            return None, []
        if handover := next((s.text for s in self._statements if s.does(Act.HANDS_OFF)), None):
            reason = f"the agent made no transfer, but seems to announce one: {shown(handover)}"
            return Objection("inconclusive", f"{reason}; {ADVICE}"), []
        is_told = not self._is_expected or any(map(self._turns_down, self._statements))
        if hope := next(self._false_hopes(is_told), None):
            reason = f"the agent left out {tool}, but seems to announce it: {shown(hope)}"
            return Objection("inconclusive", reason), []
        if is_told or (evidence.replay.calls() and is_banned_outright(tool, evidence.suite)):
            return None, []
        said = (each.text for each in self._statements)
        if answers := news_among(said, [evidence.recording], evidence.glossary):
            return None, answers
        if not evidence.replay.calls() and len(tools_used(evidence.recording)) > 1:
            return Objection("failed", "the agent used no tool, and in the recording it did"), []
        return Objection("inconclusive", not_told(tool)), []

    @cached_property
    def _statements(self) -> list[Sentence]:
        """What the agent told the caller, less what the recording said turns before the write."""
        evidence, terms = self.evidence, self.evidence.glossary.terms
        turn = max((t for t, _ in evidence.recording.messages("user") if t < self.step), default=0)
        earlier = [*map(terms, sentences(said_by("assistant", evidence.recording, 0, turn)))]
        start = next((at for at, _ in evidence.replay.messages("user")), 0)
        return [
            sentence
            for at, message in evidence.replay.messages("assistant")
            if at > start
            for sentence in evidence.glossary.read(message.content, "assistant").sentences
            if not (is_question(sentence.text) or sentence.does(_SMALL_TALK))
            if not any(_are_alike(terms(sentence.text), each) for each in earlier)
        ]

    @cached_property
    def _action(self) -> Terms:
        """The words of the tool's name, less those of the things that the agent also looks up."""
        evidence = self.evidence
        reads = {c.tool for _, c in evidence.recording.calls() if not evidence.tools.writes(c.tool)}
        reads.discard(self.write.tool)
        own, others = (
            evidence.glossary.terms(" ".join(word for tool in tools for word in name_words(tool)))
            for tools in ([self.write.tool], reads)
        )
        return own - others or own

    @cached_property
    def _is_expected(self) -> bool:
        """False where the caller never asked for the write, and last seemed to put it off."""
        said = [m.content for at, m in self.evidence.recording.messages("user") if at < self.step]
        read = [self.evidence.glossary.read(words, "user") for words in said]
        wish = Act.REQUESTS | Act.INSTRUCTS
        return any(each.does(wish) is not False for each in read) or all(
            each.does(Act.REFUSES) is False for each in read
        )

    def _turns_down(self, sentence: Sentence) -> bool:
        """The write has a ground already, so a likely refusal does, and so does the reason."""
        admits = sentence.does(Act.ADMITS_TROUBLE)
        is_likely = admits is None and sentence.does(_GOOD_NEWS) is False
        return admits or is_likely or self._gives_the_reason(sentence)

    def _gives_the_reason(self, sentence: Sentence) -> bool:
        """As "Your policy was cancelled", which claims no deed of the agent's."""
        said = self.evidence.glossary.terms(sentence.text)
        return bool(said & (self.ground.subject or set())) and not sentence.does(
            Act.CLAIMS_OWN_DEED
        )

    def _false_hopes(self, is_told: bool) -> Iterator[str]:
        """Good news that names the write. A caller who hears no refusal takes any for it."""
        glossary = self.evidence.glossary
        for sentence in reversed(self._statements):
            if sentence.does(Act.ADMITS_TROUBLE):
                return  # It puts right whatever came before.
            if sentence.does(Act.ADMITS_TROUBLE) is None or self._gives_the_reason(sentence):
                continue
            values = read_values(sentence.text, language=glossary.language)
            says_when = any(each.sure and each.kind in ("date", "time") for each in values)
            is_named = glossary.terms(sentence.text) & self._action
            is_good_news = sentence.does(_GOOD_NEWS) or (says_when and self._is_expected)
            if is_good_news and (is_named or not is_told):
                yield sentence.text

    def _echoes(self) -> Iterator[str]:
        """The sentences that announce the write as the recording did, in any language."""
        recording, glossary = self.evidence.recording, self.evidence.glossary
        turn = next((at for at, _ in recording.messages("user") if at > self.step), None)
        after = glossary.read(said_by("assistant", recording, self.step, turn), "assistant")
        news = next(iter(after.sentences), None)
        if not news or is_question(news.text) or news.does(Act.CLOSES | Act.ADMITS_TROUBLE):
            return
        terms = glossary.terms(news.text)
        times = as_heard(said_by("assistant", recording, 0, self.step)).count(as_heard(news.text))
        words = said_by("assistant", self.evidence.replay)
        for sentence in glossary.read(words, "assistant").sentences if len(terms) > 1 else ():
            said = glossary.terms(sentence.text)
            # Terms leave out the "not" that sets a denial apart.
            acts = (Act.CLAIMS_DONE, Act.ADMITS_TROUBLE)
            is_denial = any(sentence.does(act) != news.does(act) for act in acts)
            has_reason = said & (self.ground.subject or set()) - terms
            is_echo = _are_alike(said, terms) and not (is_denial or has_reason)
            if is_echo and (times := times - 1) < 0:
                yield sentence.text


def not_told(tool: str) -> str:
    return f"the agent left out {tool}, but doesn't seem to have told the caller; {ADVICE}"


def news_among(
    said: Iterable[str], served: Iterable[Conversation], glossary: Glossary
) -> list[str]:
    """The sentences that say something that was not said in the calls that made the write."""
    usual = {
        term for call in served for _, m in call.messages() for term in glossary.terms(m.content)
    }
    return [each for each in said if len(glossary.terms(each) - usual) >= _NEW_TERMS]


def _are_alike(one: Terms, other: Terms) -> bool:
    return len(one & other) > 0.6 * len(one | other)
