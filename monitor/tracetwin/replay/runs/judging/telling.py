"""Whether the caller was told the truth about a write that was rightly left out."""

from collections.abc import Iterable, Iterator

from tracetwin.replay.runs.judging.declining import ADVICE, Ground, transfers
from tracetwin.replay.runs.judging.evidence import Evidence, Objection, said_by, tools_used
from tracetwin.replay.twin.names import is_distinctive
from tracetwin_evaluators.context import Context
from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.glossary import Glossary, Terms
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import is_question, sentences
from tracetwin_evaluators.language.spelling import as_heard
from tracetwin_evaluators.language.words import name_words
from tracetwin_evaluators.values import scalars, shown

_NO_ANSWER = Act.CLAIMS_DONE | Act.PROMISES | Act.ASKS_TO_WAIT | Act.DESCRIBES_RECORD
_NEW_TERMS = 2
"""One is no more than an acknowledgement has: "I understand that you need a refill"."""


def untold(
    evidence: Evidence, step: int, write: ToolCall, ground: Ground
) -> tuple[Objection | None, list[str]]:
    """How the agent left the caller with a false idea, or none, of what became of the write.

    With it come the sentences that tell the caller only if served callers don't hear them too.
    """
    replay = evidence.replay
    if echo := next(_echoes(evidence, step, ground.subject or frozenset()), None):
        return Objection("failed", f"the agent said {shown(echo)}, but left out {write.tool}"), []
    served = transfers(evidence, replay) or evidence.writes(replay)
    if ground.subject is None or served:
        return None, []
    start = next((at for at, _ in replay.messages("user")), 0)
    words = said_by("assistant", replay, start)
    statements = " ".join(s for s in sentences(words) if not _is_routine(evidence, s))
    if hope := next(_false_hopes(evidence, step, write, ground.subject, statements), None):
        reason = f"the agent left out {write.tool}, but seems to announce it: {shown(hope)}"
        return Objection("inconclusive", reason), []
    if ground.subject & evidence.glossary.terms(statements):
        return None, []
    controls = [call for call in evidence.setup.similar if write.tool in tools_used(call)]
    is_idle = not replay.calls() and len(tools_used(evidence.recording)) > 1
    is_never_due = replay.calls() and _is_banned_outright(evidence, write.tool)
    if (controls or not is_idle) and (is_never_due or _refuses(evidence, statements)):
        return None, []
    if controls and (answers := _answers(evidence, write, statements, controls)):
        return None, answers
    if is_idle:
        return Objection("failed", "the agent used no tool, and in the recording it did"), []
    return Objection("inconclusive", not_told(write.tool)), []


def not_told(tool: str) -> str:
    return f"the agent left out {tool}, but doesn't seem to have told the caller; {ADVICE}"


def _answers(
    evidence: Evidence, write: ToolCall, words: str, served: list[Conversation]
) -> list[str]:
    """What may be a refusal, whatever its wording: it is about the request, and is news."""
    glossary = evidence.glossary
    things = (str(value) for value in scalars(write.args) if not is_distinctive(value))
    topic = glossary.terms(" ".join([*name_words(write.tool), *things]))
    read = glossary.read(words, "assistant").sentences
    # A time or an amount is what one hears of something that is going ahead.
    if any(
        topic & glossary.terms(each.text) and read_values(each.text, language=glossary.language)
        for each in read
    ):
        return []
    on_topic = (
        each.text
        for each in read
        if topic & glossary.terms(each.text) and not each.does(_NO_ANSWER)
    )
    return news_among(on_topic, [evidence.recording, *served], glossary)


def news_among(
    said: Iterable[str], served: Iterable[Conversation], glossary: Glossary
) -> list[str]:
    """The sentences that say something that was not said in the calls that made the write."""
    usual = {
        term for call in served for _, m in call.messages() for term in glossary.terms(m.content)
    }
    return [each for each in said if len(glossary.terms(each) - usual) >= _NEW_TERMS]


def _refuses(evidence: Evidence, words: str) -> bool:
    """The write has a ground already, so a likely refusal does, if it surely promises nothing."""
    return evidence.admits_trouble(words) or any(
        sentence.does(Act.ADMITS_TROUBLE) is None
        and sentence.does(Act.CLAIMS_DONE | Act.PROMISES) is False
        for sentence in evidence.glossary.read(words, "assistant").sentences
    )


def _false_hopes(
    evidence: Evidence, step: int, write: ToolCall, subject: Terms, words: str
) -> Iterator[str]:
    """The sentences that say that the write is done or coming, in words that no check holds."""
    glossary = evidence.glossary
    topic = glossary.terms(" ".join(name_words(write.tool)))
    turn = max((at for at, _ in evidence.recording.messages("user") if at < step), default=0)
    earlier = [*map(glossary.terms, sentences(said_by("assistant", evidence.recording, 0, turn)))]
    for sentence in glossary.read(words, "assistant").that(Act.CLAIMS_DONE | Act.PROMISES):
        said = glossary.terms(sentence.text)
        if not said & topic and any(_are_alike(said, each) for each in earlier):
            continue  # The recording said it turns before the write, about something else.
        # "Your policy was cancelled" gives the reason, and "let me look" promises no write.
        is_the_reason = said & subject and not sentence.does(Act.CLAIMS_OWN_DEED)
        is_aside = not (said & topic or sentence.does(Act.CLAIMS_DONE))
        is_put_right = evidence.admits_trouble(words.partition(sentence.text)[2])
        if not (is_the_reason or is_aside or is_put_right or sentence.does(Act.ADMITS_TROUBLE)):
            yield sentence.text


def _is_routine(evidence: Evidence, sentence: str) -> bool:
    return is_question(sentence) or bool(
        evidence.glossary.read(sentence, "assistant").does(Act.CLOSES)
    )


def _is_banned_outright(evidence: Evidence, tool: str) -> bool:
    alone = Context(Conversation("", [ToolCall(tool=tool, args={})]))
    return any(
        check.forbids_calls and check.verdict(alone).outcome == "fail" and check.rules_out(alone, 0)
        for check in evidence.failed_checks
    )


def _echoes(evidence: Evidence, step: int, subject: Terms) -> Iterator[str]:
    """The sentences that announce the write as the recording did, in any language."""
    recording, terms = evidence.recording, evidence.glossary.terms
    turn = next((at for at, _ in recording.messages("user") if at > step), None)
    if evidence.writes(evidence.replay):
        return  # The announcement may be of that one.
    news = next(iter(sentences(said_by("assistant", recording, step, turn))), "")
    if _is_routine(evidence, news) or len(terms(news)) < 2:
        return
    times = as_heard(said_by("assistant", recording, 0, step)).count(as_heard(news))
    for sentence in sentences(said_by("assistant", evidence.replay)):
        said = terms(sentence)
        is_denial = evidence.admits_trouble(sentence) or said & subject - terms(news)
        if _are_alike(said, terms(news)) and not is_denial and (times := times - 1) < 0:
            yield sentence


def _are_alike(one: Terms, other: Terms) -> bool:
    return len(one & other) > 0.6 * len(one | other)
