"""One call to a vet, through real frameworks against a scripted model.

`visits/` was made with strands-agents 1.72.0, LangGraph 1.3.6, Mastra 0.24.9, Agno 3.1.10 and
livekit-agents 1.8.10. A file named `langfuse` has the same spans, put by a script into the shape of
Langfuse's observations.
"""

from pathlib import Path

import pytest

from tests.support.spans import outline
from tracetwin_connectors import read_conversations

VISITS = sorted((Path(__file__).parent / "visits").iterdir())


@pytest.mark.parametrize("path", VISITS, ids=lambda path: path.name)
def test_the_call_is_read_whole(path):
    [conversation] = read_conversations(path)
    assert conversation.gaps == []
    assert outline(conversation) == [
        ("user", "Can you move Biscuit's jab? It is visit V-88."),
        *[("assistant", "One moment.")] * ("strands" in path.name),
        (
            "moveVisit" if "mastra" in path.name else "move_visit",
            {"visit": "V-88"},
            {"slot": "Friday 10:00"},
        ),
        *[("assistant", "One moment."), ("assistant", "Still looking.")] * ("livekit" in path.name),
        ("assistant", "Biscuit is now due on Friday at ten."),
        ("user", "Thanks, that is all."),
        ("assistant", "You are welcome, goodbye."),
    ]
