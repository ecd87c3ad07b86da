"""How well the example suites, and learned ones, find the conversations labelled as failed."""

from benchmarks.labelled import EXAMPLES, labelled
from tracetwin_evaluators import load_suite
from tracetwin_evaluators.learn import propose_suite


def halves(pairs):
    """Every other customer, so that no customer's tasks are on both sides."""
    first = set(sorted({label["customer"] for _, label in pairs})[::2])
    return [
        [pair for pair in pairs if (pair[1]["customer"] in first) == side] for side in (True, False)
    ]


def flags(suite, pairs):
    return [(not suite.run(c).passed, not label["passed"]) for c, label in pairs]


def print_row(domain, suite, customers, judged):
    flagged, failed = (sum(column) for column in zip(*judged, strict=True))
    found = sum(is_flagged and has_failed for is_flagged, has_failed in judged)
    figures = f"{len(judged)} | {failed} | {flagged} | {found / flagged:.2f} | {found / failed:.2f}"
    print(f"| {domain} | {suite} | {customers} | {figures} |")


def main():
    print("| Domain | Suite | Customers | Conversations | Failed | Flagged | Precision | Recall |")
    print("|---|---|---|---|---|---|---|---|")
    for domain in ("airline", "retail"):
        first, second = halves(labelled(domain))
        written = load_suite(EXAMPLES / domain / "suite.yaml")
        print_row(domain, "written", "first half", flags(written, first))
        print_row(domain, "written", "second half", flags(written, second))
        print_row(domain, "written", "all", flags(written, first + second))
        judged = []
        for seen, unseen in ((first, second), (second, first)):
            learned = propose_suite((conversation for conversation, _ in seen), shadow=False)
            judged += flags(learned.suite, unseen)
        print_row(domain, "learned", "each half, from the other", judged)


if __name__ == "__main__":
    main()
