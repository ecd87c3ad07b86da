"""CPU time to redact, pseudonymise, write and load real conversations as cases."""

import tempfile
import time
from pathlib import Path

from benchmarks.caller import DATA, SETS
from tracetwin.privacy.pseudonyms import Pseudonymiser
from tracetwin.privacy.redaction import Redactor
from tracetwin.privacy.settings import PrivacySettings
from tracetwin.replay.cases.dataset import load_dataset
from tracetwin.services.cases.build import make_dataset
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import load_suite

EXAMPLES = Path(__file__).parents[1] / "examples"


def milliseconds(work):
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def measure(name, folder):
    conversations = read_conversations(DATA / f"{name}.jsonl")
    suite = load_suite(EXAMPLES / name.partition("-")[0] / "suite.yaml")
    values = [message.content for c in conversations for _, message in c.messages()]
    values += [v for c in conversations for _, call in c.calls() for v in (call.args, call.result)]
    scrub = Redactor(PrivacySettings(), b"key").scrub
    jobs = (
        lambda: [scrub(value) for value in values],
        lambda: [Pseudonymiser(b"key").conversation(c) for c in conversations],
        lambda: make_dataset(folder, conversations, suite, limits=None),
        lambda: load_dataset(folder),
    )
    return [milliseconds(job) / len(conversations) for job in jobs]


def main():
    print("| Set | Redact | Pseudonymise | Make a case file | Load it |")
    print("|---|---|---|---|---|")
    for name in SETS:
        with tempfile.TemporaryDirectory() as folder:
            cells = [f"{spent:.2f} ms" for spent in measure(name, Path(folder))]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
