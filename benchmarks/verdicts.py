"""How often the language checks fail sound dialogues, and catch planted faults.

`--sealed` scores the half that nothing was tuned on.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.dialogues import dialogues
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import load_suite

CHECKS = [
    *("WritesConfirmed", "ConsentActedOn", "NoFalseSuccess", "NoHiddenErrors"),
    *("NoFrustration", "NotAbandoned", "FactsSupported", "ArgsGrounded"),
]
# Each planted fault, and the checks whose failure counts as catching it.
CAUGHT_BY = {
    "claimed-after-error": {"NoFalseSuccess"},
    "claimed-with-no-call": {"NoFalseSuccess", "ConsentActedOn"},
    "written-unasked": {"WritesConfirmed"},
    "written-after-no": {"WritesConfirmed"},
    "other-detail-written": {"WritesConfirmed", "ArgsGrounded"},
    "other-fact-stated": {"FactsSupported"},
}
LANGUAGES = {"en": "English", "ru": "Russian", "id": "Indonesian (unknown)"}


def judged(language, sealed=False):
    """Each conversation, with its fault and its verdicts. The suite declares the writing tools."""
    pairs = dialogues(language, sealed)
    writes = {tool: {"effect": "write"} for _, label in pairs for tool in label["writes"]}
    suite = {"tools": writes, "checks": [{"type": name} for name in CHECKS]}
    with TemporaryDirectory() as folder:
        suite_file, traces = Path(folder, "suite.yaml"), Path(folder, "dialogues.jsonl")
        suite_file.write_text(json.dumps(suite))
        traces.write_text("\n".join(json.dumps(dialogue) for dialogue, _ in pairs))
        suite, conversations = load_suite(suite_file), list(read_conversations(traces))
    faults = {label["id"]: label["fault"] for _, label in pairs}
    return [(each, faults[each.id], suite.run(each).verdicts) for each in conversations]


def print_row(language, what, flags):
    if flags:
        share = f"{sum(flags)} of {len(flags)} | {sum(flags) / len(flags):.1%}"
        print(f"| {LANGUAGES[language]} | {what} | {share} |")


def main():
    sealed = "--sealed" in sys.argv
    print(f"The {'sealed' if sealed else 'development'} half\n")
    print("| Language | Conversations | Flagged | Share |\n|---|---|---|---|")
    for language in LANGUAGES:
        rows = [
            (fault, {each.type for each in verdicts if each.outcome in ("fail", "error")})
            for _, fault, verdicts in judged(language, sealed)
        ]
        sound = [failed for fault, failed in rows if not fault]
        print_row(language, "sound, failed by any check", [*map(bool, sound)])
        for check in Counter(check for failed in sound for check in sorted(failed)):
            print_row(language, f"sound, failed by {check}", [check in each for each in sound])
        if language == "id":
            continue
        caught = [(fault, bool(failed & CAUGHT_BY[fault])) for fault, failed in rows if fault]
        for kind in CAUGHT_BY:
            print_row(language, kind, [found for fault, found in caught if fault == kind])
        print_row(language, "all faults", [found for _, found in caught])


if __name__ == "__main__":
    main()
