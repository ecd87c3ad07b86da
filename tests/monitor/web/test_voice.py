from datetime import UTC, datetime

from msgspec.structs import replace

from tests.support.site import text_of
from tests.support.voice import heard


def test_a_voice_calls_page_shows_what_the_caller_sat_through(site):
    call = replace(heard("livekit_claim"), ended_at=datetime.now(UTC), end_reason="<i>left</i>")
    [stored] = site.settle([call])
    text = text_of(site.get(f"/conversations/{stored}"))
    stages = "transcription 0.4 s end of turn 0.5 s model 0.3 s speech 2.5 s"
    assert f"You are covered for glass. after a wait of 3.2 s {stages}" in text
    assert "Are you still there? after 6.0 s of silence" in text
    assert "The caller hung up. <i>left</i>" in text
    assert "took" not in text  # The time that a message takes to say is no delay.
