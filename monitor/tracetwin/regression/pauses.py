"""How long a source's callers go quiet and still come back."""

from datetime import timedelta
from itertools import pairwise

from msgspec import Struct

from tracetwin_evaluators.conversation import Conversation

_REMEMBERED = 50
_UNUSUAL = 2  # The longest few may be a session id that was used again.
_MARGIN = 1.5
_TIMES_IDLE = 15


class Pauses(Struct):
    longer_than_idle: list[int] = []
    """The longest pause, in seconds, of each of the latest conversations that had one."""

    def add(self, conversation: Conversation, idle: timedelta, most: timedelta) -> None:
        times = [step.started_at for step in conversation.steps if step.started_at]
        pauses = (later - earlier for earlier, later in pairwise(times))
        longest = max((pause for pause in pauses if pause <= most), default=idle)
        if longest > idle:
            self.longer_than_idle.append(int(longest.total_seconds()))
            del self.longer_than_idle[:-_REMEMBERED]

    def rest(self, idle: timedelta, most: timedelta) -> timedelta:
        """The silence after which a conversation with no sign of an end is taken to be over."""
        usual = max(sorted(self.longer_than_idle)[:-_UNUSUAL], default=0)
        return min(max(idle * _TIMES_IDLE, timedelta(seconds=usual * _MARGIN)), most)
