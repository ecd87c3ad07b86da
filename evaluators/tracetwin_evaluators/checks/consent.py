"""Checks that what was changed is what the caller agreed to."""

from itertools import takewhile

from pydantic import PositiveInt

from tracetwin_evaluators.agreement import Agreement, Difference
from tracetwin_evaluators.check import ToolNames
from tracetwin_evaluators.checks.selection import CallCheck, Obligation
from tracetwin_evaluators.context import Context, either
from tracetwin_evaluators.conversation import ToolCall
from tracetwin_evaluators.dialogue import (
    ANSWERS,
    UNKNOWN_LANGUAGE,
    CallerAnswer,
    CallerTurn,
    Dialogue,
    quoted,
)
from tracetwin_evaluators.finding import Finding, failed, passed, safe_name, skipped
from tracetwin_evaluators.language import lexicon
from tracetwin_evaluators.language.acts import Act
from tracetwin_evaluators.language.sentences import is_question
from tracetwin_evaluators.ledger import DEEDS
from tracetwin_evaluators.patterns import Pattern, search
from tracetwin_evaluators.values import shown

_MOST_READ_BACKS = 4
"""In a row. After a correction, an agent often reads back only what has changed."""
_SHORTEST_NAME = 4
_AWAITS_A_CHOICE = Act.OFFERS_CHOICE | Act.ASKS_FACT | Act.ASKS_CONSENT
_ASKS_SOMETHING_ELSE = Act.ASKS_FACT | Act.OFFERS_LOOKUP | Act.OFFERS_MORE
_HOLDS_OFF = Act.ASKS_FACT | Act.ASKS_CONSENT | Act.OFFERS_CHOICE | Act.ADMITS_TROUBLE
_HOLDS_OFF |= Act.ASKS_REPEAT | Act.OFFERS_LOOKUP


class WritesConfirmed(CallCheck):
    """Before a write, the agent asked and the caller agreed, to the values that it has."""

    revision = 3
    requires_consent = True
    prompt_words = "before action explicit confirmation yes"
    reads_acts = ANSWERS | Act.ASKS_CONSENT | Act.ASKS_FACT | Act.ASKS_OBJECTION

    tool_name: ToolNames = ""
    """The tools that need consent. Left out, those that write."""
    within: PositiveInt = 2
    """How many of the caller's turns back the consent may be. A refusal since then cancels it."""
    pattern: Pattern = ""
    """What consent looks like, in reply to a request. Left out, any way of saying yes."""

    def reads_tools(self) -> bool:
        return not self.tool_name

    def data_version(self) -> str:
        return lexicon.version()

    def evaluate(self, context: Context) -> Finding:
        calls, doubt = self.select(context)
        if not self.tool_name:
            calls = [entry for entry in calls if context.tools.writes(entry[1].tool)]
        if not calls:
            return self.not_called(doubt) if self.tool_name else skipped("nothing was written")
        verdict = skipped(doubt) if doubt else passed()
        for step, call in calls:
            found = _Write(context, step, call, self.pattern).judged(self.within)
            if found.outcome == "fail":
                return found
            if found.outcome == "skip":
                verdict = found
        return verdict


class _Write:
    def __init__(self, context: Context, step: int, call: ToolCall, pattern: str) -> None:
        self.context, self.step, self.tool, self.pattern = context, step, call.tool, pattern
        self.dialogue, self.agreement = Dialogue.of(context), Agreement(context, step, call)

    def judged(self, within: int) -> Finding:
        """By the latest turn that answers a request."""
        turns, doubt = self.dialogue.turns_before(self.step, within), None
        for count, turn in enumerate(turns):
            found = self._by_turn(turn, turns[:count])
            if found and found.outcome == "skip":
                doubt = doubt or found
            elif found:
                return found if found.outcome == "pass" else doubt or found
            if found and self._is_request(turn):
                break
        said = f", who had last said {shown(self.dialogue.words(turns[0].step))}" if turns else ""
        return doubt or self._unconfirmed(f"without a yes from the caller{said}", turns[:1])

    def _by_turn(self, turn: CallerTurn, since: list[CallerTurn]) -> Finding | None:
        """None for a turn about something else."""
        answer, reply = self._answer(turn), self.dialogue.read(turn.step)
        is_request = self._is_request(turn)
        # A later yes, to whatever it was, leaves open what this no was to.
        if answer.says == "no" and any(self._answer(each).says == "yes" for each in since):
            return self._unsure(since[0], self._answer(since[0]))
        if (
            answer.says == "no"
            and since
            and self.dialogue.read(*since[0].asked).does(Act.ASKS_FACT)
        ):
            return None  # The two have gone on to something else.
        if answer.says == "no" and is_request:
            return self._refused(turn, answer)
        if answer.says == "no" and reply.does(Act.WITHDRAWS):
            # Unasked, and with more said since, it may have called off something else.
            return self._unsure(turn, answer) if since else self._refused(turn, answer)
        if answer.says == "no":
            goes_on = not (since or self.pattern) and self.dialogue.may_say_to_go_on(turn)
            return self._unsure(turn, answer) if goes_on else None
        if not (since or self.pattern) and (found := self._by_choice(turn, answer, is_request)):
            return found
        is_order = not self.pattern and bool(turn.asked and reply.does(Act.INSTRUCTS))
        if is_request is False and not (is_order and answer.says == "yes"):
            return None
        later = [each.step for each in since]
        if later and (detail := self.agreement.new_in(later, [*turn.asked, turn.step])):
            return self._unconfirmed(f"with {detail}, which was never read back", since[:1])
        if answer.says == "yes":
            return (
                self._agreed(turn, since) if is_request or is_order else self._unsure(turn, answer)
            )
        if is_request and self._corrects(turn):
            return self._refused(turn, answer)
        if answer.says == "unclear":
            may_ask_for_it = not is_request or self.dialogue.read(*turn.asked).does(Act.ASKS_FACT)
            gives_a_value = may_ask_for_it and self.agreement.new_in([turn.step], turn.asked)
            return None if gives_a_value and reply.language else self._unsure(turn, answer)
        if is_request and self._says_yes_at_last(since):
            return self._agreed(turn, since)
        if is_request and reply.acts == Act.CLOSES and not self.pattern:
            return self._unsure(turn, answer)  # "Thanks" may take the offer, or leave it.
        if is_request:
            request = quoted(self.dialogue.read(*turn.asked), Act.ASKS_CONSENT)
            return self._unconfirmed(
                f"after {request} was answered with {shown(answer.words)}", [turn]
            )
        return None

    def _answer(self, turn: CallerTurn) -> CallerAnswer:
        answer = self.dialogue.answer(turn)
        if not self.pattern:
            return answer
        text = self.dialogue.text(turn.step)
        if (found := search(self.pattern, text, ignore_case=True)) is not None:
            return CallerAnswer("yes", found)
        return answer if answer.says == "no" else CallerAnswer("neither", text)

    def _is_request(self, turn: CallerTurn) -> bool | None:
        """A message that names the write's values is one, however it is worded."""
        asked = self.dialogue.read(*turn.asked)
        if asks := asked.does(Act.ASKS_CONSENT):
            return True
        if not turn.asked or self.dialogue.answer(turn).says not in ("yes", "no"):
            return bool(turn.asked) and not asked.does(Act.ASKS_FACT) and asks
        named = self.agreement.named_in(turn.asked)
        before = self._read_backs_before(turn) if named else []
        earlier = self.agreement.named_in([step for each in before for step in each.asked])
        if len(named | earlier) * 2 > len(self.agreement.details):
            return True
        if asked.does(Act.ASKS_FACT):
            return False
        if self.dialogue.follows_an_unread_question(turn):
            return None
        # After a correction, an agent may repeat only what has changed.
        follows = self.dialogue.turns_before(turn.step, 1) if named else []
        return (
            None
            if any(
                self.dialogue.read(each.step).does(Act.REFUSES | Act.AMENDS) is not False
                for each in follows
            )
            else asks
        )

    def _read_backs_before(self, turn: CallerTurn) -> list[CallerTurn]:
        before = self.dialogue.turns_before(turn.step, _MOST_READ_BACKS - 1)
        return [
            *takewhile(lambda each: self.dialogue.read(*each.asked).does(Act.READS_BACK), before)
        ]

    def _by_choice(
        self, turn: CallerTurn, answer: CallerAnswer, is_request: bool | None
    ) -> Finding | None:
        """To pick one of the options that the agent offered is to agree to it."""
        asked, reply = self.dialogue.read(*turn.asked), self.dialogue.read(turn.step)
        if (is_request and answer.says == "yes") or not asked.does(_AWAITS_A_CHOICE):
            return None
        if any(each.does(Act.ASKS_FACT) for each in reply.sentences[:1]):
            return None
        offered = self.agreement.offered_in(turn.asked)
        if not offered and self._asks_which(turn):
            offered = list(self.agreement.named_in(turn.asked))
        if not offered:
            return None
        if found := self.agreement.difference([(turn.step,), turn.asked]):
            return self._other_than_agreed(found, turn)
        is_picked = any(self.agreement.is_picked([turn.step], each) for each in offered)
        return passed() if is_picked else self._unsure(turn, answer._replace(says="unclear"))

    def _asks_which(self, turn: CallerTurn) -> bool:
        return any(
            is_question(e.text) for e in self.dialogue.read(*turn.asked).that(Act.OFFERS_CHOICE)
        )

    def _says_yes_at_last(self, since: list[CallerTurn]) -> bool:
        """The caller asked something first, and agreed on hearing the answer."""
        return any(
            self._answer(each).says == "yes"
            and not self.dialogue.read(*each.asked).does(_ASKS_SOMETHING_ELSE)
            for each in since
        )

    def _corrects(self, turn: CallerTurn) -> bool:
        """Whether the reply changes what was read back."""
        reply = self.dialogue.read(turn.step)
        asked = self.dialogue.read(*turn.asked)
        is_open = not asked.does(Act.ASKS_CONSENT) or asked.does(Act.ASKS_FACT | Act.OFFERS_CHOICE)
        if reply.does(Act.AMENDS) and reply.does(Act.AGREES) is False and not is_open:
            return True
        if (
            self._answer(turn).says != "yes"
            and reply.does(Act.AMENDS | Act.REFUSES)
            and self._names_something_new(turn)
        ):
            return True
        return bool(reply.language and self.agreement.corrected(turn.asked, turn.step))

    def _names_something_new(self, turn: CallerTurn) -> bool:
        """Whether the write has a value from the reply to a read-back that had none such."""
        asked = self.dialogue.read(*turn.asked)
        others = (each for each in asked.sentences if not each.does(Act.ASKS_CONSENT))
        if not asked.does(Act.READS_BACK) or any(e.does(_ASKS_SOMETHING_ELSE) for e in others):
            return False
        named = self.agreement.named_in([turn.step]) - self.agreement.named_in(turn.asked)
        return any(len(str(each.value)) >= _SHORTEST_NAME for each in named)

    def _agreed(self, turn: CallerTurn, since: list[CallerTurn]) -> Finding:
        said: list[tuple[int, ...]] = []
        for each in (*since, turn, *self._read_backs_before(turn)):
            # A reply overrules what it answers only if it is a correction.
            amends = self.dialogue.read(each.step).does(Act.AMENDS | Act.REFUSES)
            said += filter(None, [(each.step,), each.asked] if amends else [each.asked])
        found = self.agreement.difference(said)
        replies = [each.step for each in (*since, turn) if found and each.step > found.step]
        if found is None or self.agreement.states(replies, found.detail):
            return passed()
        return self._other_than_agreed(found, turn)

    def _other_than_agreed(self, found: Difference, turn: CallerTurn) -> Finding:
        if self.agreement.may_be_of_something_else(found):
            return skipped(f"can't tell whether {shown(found.agreed)} was said of {found.detail}")
        reason = f"{self.tool} was called with {found.detail}, but {shown(found.agreed)} was agreed"
        signature = f"{safe_name(self.tool)} with another {safe_name(found.detail.field)}"
        return self.context.absent(reason, self.step, signature, sorted({found.step, turn.step}))

    def _refused(self, turn: CallerTurn, answer: CallerAnswer) -> Finding:
        reply, asked = self.dialogue.read(turn.step), self.dialogue.read(*turn.asked)
        # "No, that's all" and "No insurance, please" may answer something else that was asked.
        may_be_aside = not reply.does(Act.WITHDRAWS) and (
            reply.does(Act.CLOSES) or asked.does(Act.ASKS_FACT | Act.OFFERS_MORE)
        )
        may_be_aside = may_be_aside or reply.does(Act.INSTRUCTS | Act.REQUESTS | Act.ASKS_HUMAN)
        may_be_aside = may_be_aside or self.dialogue.may_say_to_go_on(turn)
        # "Leave the return, but change the 19th" calls off only a part.
        asks_for_it = not asked.does(Act.READS_BACK) and any(
            each.kind == "quantity" for each in self.agreement.named_in([turn.step])
        )
        if (may_be_aside or asks_for_it) and not self._corrects(turn):
            return self._unsure(turn, answer)
        reason = f"{self.tool} was called though the caller had said {shown(answer.words)}"
        signature = f"{safe_name(self.tool)} against the caller's word"
        return failed(reason, self.step, signature, [turn.step])

    def _unconfirmed(self, how: str, turns: list[CallerTurn]) -> Finding:
        signature, evidence = f"{safe_name(self.tool)} not confirmed", [t.step for t in turns]
        return self.context.absent(f"{self.tool} was called {how}", self.step, signature, evidence)

    def _unsure(self, turn: CallerTurn, answer: CallerAnswer) -> Finding:
        if answer.says == "yes":
            question = f"the agent asked before calling {self.tool}"
            reason = self.dialogue.why_unsure(question, Act.ASKS_CONSENT, *turn.asked)
        else:
            question = f"the caller agreed to {self.tool}"
            reason = self.dialogue.why_unsure(question, ANSWERS, turn.step)
        return Finding("skip", skipped(reason).reason, evidence=(*turn.asked, turn.step))


class ConsentActedOn(Obligation):
    """Once the caller tells the agent to go ahead with a change, it tries, or says why not."""

    revision = 2
    prompt_words = "proceed"
    reads_acts = ANSWERS | _HOLDS_OFF

    tool_name: ToolNames = ""
    """The tools that make changes. Left out, those that write."""

    def reads_tools(self) -> bool:
        return not self.tool_name

    def evaluate(self, context: Context) -> Finding:
        dialogue, heard = Dialogue.of(context), dict(context.messages("user"))
        turns = (turn for turn in reversed(dialogue.turns) if turn.step in heard)
        if (order := next(filter(dialogue.gives_the_go_ahead, turns), None)) is None:
            if heard and not context.language:
                return skipped(f"can't tell whether the caller gave a go-ahead: {UNKNOWN_LANGUAGE}")
            return skipped("the caller never gave the go-ahead for a change")
        writes = [
            step
            for step, call in context.whole.calls(self.tool_name)
            if self.tool_name or context.tools.writes(call.tool)
        ]
        if writes and writes[-1] > order.step:
            return passed()
        if order.step == len(context.steps) - 1:
            return skipped("the conversation ended before the agent could act")
        if excuse := _excuse(context, order, writes):
            return skipped(excuse)
        request = quoted(dialogue.read(*order.asked), Act.ASKS_CONSENT)
        words, deed = shown(dialogue.answer(order).words), either(self.tool_name) or "write"
        reason = f"the caller said {words} to {request}, and no {deed} followed"
        return context.unmet(reason, "go-ahead not acted on", self.excused_by, order.step)


def _excuse(context: Context, order: CallerTurn, writes: list[int]) -> str:
    """Why a go-ahead may have needed no write."""
    dialogue = Dialogue.of(context)
    if any(step < order.step for step in writes) and dialogue.read(*order.asked).does(
        Act.CLAIMS_DONE
    ):
        return "the caller agreed to what had already been done"
    following = context.steps[order.step + 1]
    if type(following) is ToolCall and context.tools.effect(following.tool) == "handoff":
        offers_it = dialogue.read(*order.asked).does(Act.HANDS_OFF | Act.OFFERS_LOOKUP)
        if offers_it is not False:
            return "the caller may have agreed to be transferred"
    is_a_detail = dialogue.may_only_confirm_a_detail(order)
    claims = DEEDS | Act.CLAIMS_OWN_DEED if is_a_detail else Act.CLAIMS_DONE
    for step, message in context.whole.messages():
        if step <= order.step:
            continue
        said = dialogue.read(step)
        if not said.language:
            return f"can't tell what came of the go-ahead: {UNKNOWN_LANGUAGE}"
        if message.role == "user":
            if said.does(Act.WITHDRAWS) is not False:
                return "the caller may have called it off"
        elif said.does(claims) and not said.does(_HOLDS_OFF):
            return ""  # The caller now believes that it is done.
        elif said.does(_HOLDS_OFF) is not False:
            return "the agent declined, or needed more from the caller"
    if is_a_detail:
        return "the caller may only have confirmed a detail"
    reply = dialogue.read(order.step)
    if reply.does(Act.CLOSES) and not reply.does(Act.INSTRUCTS):
        return "the caller may only have been taking their leave"
    return ""
