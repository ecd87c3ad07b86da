"""Each page's time with 1,000 stored conversations and with 100,000.

The large store covers four weeks. A small store can cover the same four weeks thinly, or its last
few hours at the same rate; each page is held against whichever of the two is quicker.
With `--postgres`, the stores are on a PostgreSQL server that this starts.
"""

import itertools
import random
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

from tests.support.databases import postgres_server
from tests.support.replaying import CHECK
from tests.support.site import LOOKUP, call, open_site
from tracetwin_evaluators.conversation import Message, ToolCall

SMALL, LARGE = 1_000, 100_000
FOUR_WEEKS = timedelta(weeks=4)
TOOLS = {"send_tow": 0.3, "get_claim": 0.3, "refund": 0.01}
CHECKS = [
    CHECK,
    {"name": "short-call", "type": "MaxTurns", "max": 5},
    {"name": "no-refund", "type": "ForbiddenCall", "tool_name": "refund"},
    *(
        {"name": f"one-{tool}", "type": "ToolCallCount", "tool_name": tool, "max": 1}
        for tool in [*TOOLS, *CHECK["expected_order"]]
    ),
]


def traffic(count, period):
    """The last fifth is a bad release, on half of the calls that need no tow."""
    chance = random.Random(0)
    for number in range(count):
        late = number >= count * 0.8
        tools = [tool for tool, share in TOOLS.items() if chance.random() < share]
        bad = late and "send_tow" not in tools and chance.random() < 0.5
        conversation = call(number, "v2" if bad else "v1", period * (1 - number / count))
        conversation.release = "v2" if late else f"v1.{number * 5 // count}"
        conversation.steps += [ToolCall(tool=tool, args={}, result="done") for tool in tools]
        conversation.steps += [Message(role="user", content="Hello?")] * (chance.randrange(5))
        yield conversation


def fill(site, count, period):
    conversations = traffic(count, period)
    while batch := list(itertools.islice(conversations, 1000)):
        site.settle(batch)
    with site.runtime.database.engine.begin() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")  # As autovacuum soon would.


def addresses(site, count, period):
    """By page, the addresses to try. The slowest counts."""
    incident = site.api("incidents", check=LOOKUP)["items"][0]["id"]
    view = site.api(f"incidents/{incident}")
    case = view["cases"][0]
    replay = site.replay(case["conversation_id"], agent="candidate")
    site.runtime.replays.stop()
    now = datetime.now(UTC)
    filters = itertools.product(
        [
            *({"outcome": outcome} for outcome in ("", "pass", "fail", "skip", "error")),
            *({"check": check} for check in (LOOKUP, "short-call", "no-refund")),
            {"check": LOOKUP, "outcome": "pass"},
            {"check": "short-call", "outcome": "skip"},
            {"check": LOOKUP, "signature": view["groups"][0]["signature"]},
        ],
        [{}, {"release": "v1.1"}, {"release": "v2"}],
        [{}, {"tool": "send_tow"}, {"tool": "refund"}],
        [{}, {"since": now - period * 0.9, "until": now - period * 0.1}],
    )
    mixes = [urlencode({k: v for part in mix for k, v in part.items()}) for mix in filters]
    periods = ("24h", "7d", "30d")
    return {
        "Overview, each period": [f"/?period={each}" for each in periods],
        "Check, each period": [f"/sources/claims/checks/{LOOKUP}?period={p}" for p in periods],
        "Incidents": ["/incidents"],
        "Incident": [f"/incidents/{incident}"],
        "Replay link": [f"/incidents/{incident}/replay"],
        "Conversations": ["/conversations"],
        f"Conversations, {len(mixes)} mixes of filters": [f"/conversations?{m}" for m in mixes],
        "Conversations, by id": ["/conversations?name=call-7"],
        "Conversation": [f"/conversations/{count // 2}"],
        "Cases": ["/cases"],
        "Case": [f"/cases/{case['id']}"],
        "Replays": ["/replays"],
        "Replay": [f"/replays/{replay}"],
        "Audit log": ["/audit"],
    }


def milliseconds(sites, paths, clock):
    """For each site, the best of a few requests, taken in turns so that noise falls on all."""
    best = [float("inf")] * len(sites)
    for _ in range(5):
        for index, (site, path) in enumerate(zip(sites, paths, strict=True)):
            started = clock()
            site.get(path).raise_for_status()
            best[index] = min(best[index], (clock() - started) * 1000)
    return best


def main(postgres=False):
    stores = [(SMALL, FOUR_WEEKS), (SMALL, FOUR_WEEKS * SMALL / LARGE), (LARGE, FOUR_WEEKS)]
    with ExitStack() as stack:
        server = stack.enter_context(postgres_server()) if postgres else None
        sites, pages = [], []
        for count, period in stores:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = server and server.new_database()
            site = stack.enter_context(open_site(folder, url, checks=CHECKS))
            stack.enter_context(site.client)  # One event loop for all requests, as in a server.
            fill(site, count, period)
            sites.append(site)
            pages.append(addresses(site, count, period))
        # CPU time is steadier, but leaves out a database in another process.
        clock = time.perf_counter if postgres else time.process_time
        print(f"| Page | {SMALL:,} (ms) | {LARGE:,} (ms) | Ratio |\n|---|--:|--:|--:|")
        for name in pages[0]:
            variants = zip(*(each[name] for each in pages), strict=True)
            timed = [milliseconds(sites, paths, clock) for paths in variants]
            pairs = [(min(thin, recent), large) for thin, recent, large in timed]
            small, large = max(pairs, key=lambda pair: pair[1] / pair[0])
            print(f"| {name} | {small:.1f} | {large:.1f} | {large / small:.1f} |")


if __name__ == "__main__":
    main("--postgres" in sys.argv)
