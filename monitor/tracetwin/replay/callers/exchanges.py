"""The real caller's turns, each read together with what it answered."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from tracetwin.replay.callers.options import Option, named_in, placed_in, read_options
from tracetwin.replay.callers.requests import Request, read_request
from tracetwin.replay.cases.profile import Turn
from tracetwin_evaluators.language.acts import Act, Reading
from tracetwin_evaluators.language.glossary import Glossary
from tracetwin_evaluators.language.lexicon import has_a_word_of
from tracetwin_evaluators.language.mention import Mention
from tracetwin_evaluators.language.mentions import read_values
from tracetwin_evaluators.language.sentences import plain

_SECOND_THOUGHTS = ("corrections", "negations", "others")


@dataclass
class Exchange:
    """Nothing is read until it is needed, and an agent that repeats the recording needs nothing."""

    turn: Turn
    glossary: Glossary
    today: date | None

    @cached_property
    def request(self) -> Request:
        return read_request(self.turn.asked, self.glossary)

    @cached_property
    def reply(self) -> Reading:
        return self.glossary.read(self.turn.say, "user")

    @cached_property
    def options(self) -> list[Option]:
        return read_options(self.request, self.glossary, self.today)

    @cached_property
    def picked(self) -> Option | None:
        if not self.options or self.says_yes is False:
            return None
        named = named_in(self.turn.say, self.options, self.glossary, self.today)
        return named or placed_in(self.turn.say, self.options, self.glossary)

    @property
    def is_by_place(self) -> bool:
        """Whether they picked as with "the second", which means nothing before another list."""
        return bool(self.picked) and not named_in(
            self.turn.say, self.options, self.glossary, self.today
        )

    @cached_property
    def says_yes(self) -> bool | None:
        """None for neither. "No insurance. Go ahead." is a yes, and "Yes… no, leave it" is not."""
        answer = None
        for sentence in self.reply.sentences:
            if sentence.does(Act.WITHDRAWS) or (answer is None and sentence.does(Act.REFUSES)):
                answer = False
            elif sentence.does(Act.AGREES) and (answer is None or sentence.does(Act.INSTRUCTS)):
                answer = True
        return answer

    @cached_property
    def amends(self) -> bool:
        """A bare "Thursday, for three" amends a read-back, but only answers "Which day?"."""
        if not self.reply.does(Act.AMENDS):
            return False
        request = self.request
        is_open = request.seeks_a_fact and not (request.takes_yes_or_no or request.reads_back)
        return not is_open or any(has_a_word_of(self.turn.say, each) for each in _SECOND_THOUGHTS)

    @cached_property
    def taken(self) -> str:
        """The agent's words that the caller made their own."""
        if self.picked:
            return self.picked.text
        is_taken = self.says_yes and not self.amends and not self.options
        return plain(self.turn.asked) if is_taken else ""

    def values(self, text: str) -> list[Mention]:
        found = read_values(text, self.today, self.glossary.language)
        return [mention for mention in found if mention.sure]
