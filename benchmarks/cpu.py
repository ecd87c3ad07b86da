"""Our whole CPU cost on Langfuse's and LangSmith's pages, against only parsing their JSON."""

import json
import multiprocessing
from contextlib import contextmanager, suppress

from benchmarks.airline import airline_records, configured, pull, stored, timed
from tests.support.reading import SERVERS, Reading

CONVERSATIONS = 1000


def serve(kind, pipe):
    with SERVERS[kind]() as server:
        server.add(airline_records(CONVERSATIONS))
        pipe.send(server.source() | {"requests_per_minute": 60_000})
        pipe.recv()


@contextmanager
def served_apart(kind):
    """By another process, whose CPU is not counted."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(kind, theirs), daemon=True)
    process.start()
    yield ours.recv()
    ours.send("done")
    process.join()


def pages_of(source):
    reading, pages = Reading(source), []
    send = reading.reader.api.send
    reading.reader.api.send = lambda *a, **k: pages.append(send(*a, **k)) or pages[-1]
    for _ in reading.reader.read(None, reading.clock()):
        pass
    return pages


def parsing_cost(pages):
    """The pages, then each input and output that is JSON in a string."""
    with timed() as timing:
        for page in map(json.loads, pages):
            for row in page.get("data", ()) if isinstance(page, dict) else ():
                for text in (row["input"], row["output"]):
                    if text and text[0] in "{[":
                        with suppress(ValueError):
                            json.loads(text)
    return timing.cpu


def main():
    print("| Pages | MB | `json.loads`, CPU seconds | tracetwin | Ratio |\n|---|---|---|---|---|")
    for kind in ("langfuse", "langsmith"):
        with served_apart(kind) as source:
            pages = pages_of(source)
            size, floor = sum(map(len, pages)), min(parsing_cost(pages) for _ in range(3))
            del pages
            with configured(source) as config:
                ours = pull(config).cpu
                assert len(stored(config)) == CONVERSATIONS
        print(f"| {kind} | {size / 1e6:.0f} | {floor:.2f} | {ours:.2f} | {ours / floor:.1f} |")


if __name__ == "__main__":
    main()
