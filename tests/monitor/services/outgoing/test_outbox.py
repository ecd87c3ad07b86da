from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Event

import pytest

from tests.support.slack_server import TOKEN, text_of
from tests.support.streams import MONDAY
from tracetwin.services.outgoing.outbox import deliver
from tracetwin.store.outbox import backlog, enqueue

SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)


class Collector:
    def __init__(self, before_sending=lambda: None):
        self.sent, self.before_sending = [], before_sending

    def send(self, payload):
        self.before_sending()
        self.sent.append(payload["n"])


def queue(database, channel, count):
    with database.write() as session:
        for n in range(count):
            enqueue(session, channel, {"n": n}, MONDAY)


@pytest.fixture(params=["bot", "webhook"])
def broken(request, claims, slack):
    """A source with one alert waiting."""
    if request.param == "webhook":
        claims.configure(slack={"webhook_url": slack.webhook_url})
    return claims.calls(30, refund=1, lookup=1)


def test_an_outage_delays_messages_and_keeps_their_order(broken, slack, caplog):
    slack.down = True
    broken.calls(200, lookup=1)
    assert [broken.deliver(MINUTE) for _ in range(5)] == [0] * 5
    assert (slack.requests, len(caplog.records)) == (5, 1)
    slack.down = False
    broken.deliver(MINUTE)
    assert ["has recovered" in text_of(message) for message in slack.messages] == [False, True]


def test_a_rate_limit_is_waited_out(broken, slack):
    slack.refusals.append((429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 120}))
    assert [broken.deliver(wait) for wait in (SECOND, 119 * SECOND, SECOND)] == [0, 0, 1]
    assert slack.requests == 2


@pytest.mark.parametrize("wrong", ["token", "webhook_url", "port"])
def test_a_wrong_address_keeps_the_message_for_when_it_is_put_right(claims, slack, caplog, wrong):
    caplog.set_level("DEBUG")
    settings = {
        "token": slack.bot | {"token": f"{TOKEN}-old"},
        "webhook_url": {"webhook_url": f"{slack.url}/gone/hook-secret"},
        "port": {"webhook_url": "http://127.0.0.1:1/services/hook-secret"},
    }
    claims.configure(slack=settings[wrong])
    assert claims.calls(30, refund=1, lookup=1).deliver() == 0
    assert "Slack" in caplog.records[-1].cause
    assert "secret" not in str([vars(record) for record in caplog.records])
    claims.configure(slack=slack.bot)
    assert claims.deliver(15 * MINUTE) == len(slack.messages) == 1


def test_a_web_page_is_not_taken_for_a_delivery(claims, slack):
    claims.configure(slack={"webhook_url": slack.webhook_url})
    slack.refusals.append((200, "<!DOCTYPE html>", {}))
    assert claims.calls(30, refund=1, lookup=1).deliver() == 0
    assert claims.deliver(15 * MINUTE) == len(slack.messages) == 1


def test_a_message_that_can_never_be_sent_does_not_hold_up_the_next(claims, slack):
    slack.refusals.append((200, {"ok": False, "error": "invalid_blocks"}, {}))
    claims.calls(30, refund=1, lookup=1).calls(200, lookup=1).deliver()
    assert ["has recovered" in text_of(message) for message in slack.messages] == [True]


def test_a_hanging_or_broken_channel_does_not_block_another(database):
    arrived = Event()
    channels = {
        "a": Collector(lambda: arrived.wait(20) or 1 / 0),
        "b": Collector(lambda: 1 / 0),
        "c": Collector(arrived.set),
    }
    for name in channels:
        queue(database, name, 2)
    deliver(database, channels, MONDAY)
    assert [channel.sent for channel in channels.values()] == [[0, 1], [], [0, 1]]
    with database.read() as session:
        assert backlog(session) == {"b": (2, MONDAY)}


def test_senders_side_by_side_send_each_message_once_and_in_order(database):
    channel = Collector()
    queue(database, "a", 40)

    def drain(_):
        while deliver(database, {"a": channel}, MONDAY):
            pass

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(drain, range(4)))
    assert channel.sent == list(range(40))


@pytest.mark.parametrize("later", [3 * MINUTE, -timedelta(days=1)])
def test_the_claim_of_a_sender_that_died_lapses_even_if_the_clock_went_back(database, later):
    def die():
        raise SystemExit

    queue(database, "a", 1)
    with pytest.raises(SystemExit):
        deliver(database, {"a": Collector(die)}, MONDAY)
    assert deliver(database, {"a": Collector()}, MONDAY + MINUTE) == 0
    assert deliver(database, {"a": Collector()}, MONDAY + later) == 1
