"""The CPU time of `flows`, `scenarios` and the flows page, at 1,000 and 10,000 conversations."""

import resource
import tempfile
from pathlib import Path

from msgspec.structs import replace

from benchmarks.airline import SUITE, airline_records, timed
from tests.support.cli import tracetwin
from tests.support.sample_calls import append_lines
from tests.support.site import open_site
from tracetwin_connectors import conversation_from_messages

SIZES = (1_000, 10_000)


def command_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = tracetwin(*arguments)
    assert result.returncode == 0, result.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def page_seconds(folder, count):
    trials = [conversation_from_messages(record) for record in airline_records(104)]
    with open_site(folder) as site:
        for start in range(0, count, 1000):
            site.settle([replace(trials[n % 104], id=str(n)) for n in range(start, start + 1000)])
        seconds = []
        for _ in range(3):
            with timed() as timing:
                assert "cancel_reservation" in site.get("/flows").text
            seconds.append(timing.cpu)
    return min(seconds)


def measure(count):
    with tempfile.TemporaryDirectory() as name:
        folder, records = Path(name), airline_records(count)
        calls = append_lines(folder / "calls.jsonl", records)
        labels = [{"id": each["id"], "passed": n % 2 == 0} for n, each in enumerate(records)]
        judged = ("--outcomes", append_lines(folder / "outcomes.jsonl", labels))
        return {
            "`show --json`, for scale": command_seconds("show", calls, "--json"),
            "`flows --outcomes`": command_seconds("flows", calls, *judged),
            "`flows --suite`": command_seconds("flows", calls, "--suite", SUITE),
            "`scenarios --budget 30`": command_seconds("scenarios", calls, "-o", folder / "drawn"),
            "The flows page": page_seconds(folder, count),
        }


def main():
    small, large = map(measure, SIZES)
    print(f"| CPU seconds | {SIZES[0]:,} | {SIZES[1]:,} | Growth |\n|---|---|---|---|")
    for name, seconds in small.items():
        print(f"| {name} | {seconds:.2f} | {large[name]:.2f} | {large[name] / seconds:.1f} |")


if __name__ == "__main__":
    main()
