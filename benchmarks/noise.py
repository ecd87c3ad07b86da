"""The mistakes of the simulated noise beside those of a real recogniser, on the same lines.

`speech.py` made the transcripts. Noise is set as a share of lines, so the lines compared are those
that the recogniser changed. `--sealed` scores the half that the rates were not taken from.
"""

import json
import re
import sys
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from random import Random

from tracetwin.replay.callers.noise import Noise
from tracetwin_evaluators.language.digits import with_digits
from tracetwin_evaluators.language.glossary import glossary_for

TRANSCRIPTS = Path(__file__).with_name("transcripts.jsonl")
ID = re.compile(r"(?:[A-Z]+-)?\d{5,}")
NAME = re.compile(r"(?:name is|This is) ([A-Z]\w+) ([A-Z]\w+)")
FILLER = re.compile(r"\b(?:u+[hm]+|er+m?)\b", re.I)
SEEDS = 20
ROWS = {
    "Words replaced": "words",
    "Words dropped": "words",
    "Words added": "words",
    "Lines with a filler": "lines",
    "Words of a name misspelt": "words of a name",
    "Ids with a wrong, lost or extra character": "ids",
    "Ids in one piece": "ids",
    "Ids in groups": "ids",
    "Ids one character at a time": "ids",
    "Ids in words": "ids",
}


def words(text):
    return re.findall(r"[a-z']+|\d+", re.sub(r"(?<=\d)th", "", text.lower()))


def mistakes(line, heard):
    """Case and punctuation are none. Words are counted in the lines that have no id or name."""
    counts = Counter({"lines": 1, "Lines with a filler": bool(FILLER.search(heard))})
    heard = FILLER.sub("", heard)
    if found := ID.search(line):
        signs = found[0].replace("-", "").lower()
        written = " ".join(words(with_digits(heard)))
        counts["ids"] += 1
        is_right = written.replace(" ", "").endswith(signs)
        counts["Ids with a wrong, lost or extra character"] += not is_right
        groups = re.findall(r"\d+", heard)
        form = "in words" if not groups else "in one piece" if len(groups) == 1 else "in groups"
        counts["Ids one character at a time" if len(groups) > 3 else f"Ids {form}"] += 1
    elif found := NAME.search(line):
        counts["words of a name"] += 2
        counts["Words of a name misspelt"] += sum(
            n.lower() not in words(heard) for n in found.groups()
        )
    else:
        counts["words"] += len(words(line))
        for kind, start, end, at, to in SequenceMatcher(
            None, words(line), words(heard)
        ).get_opcodes():
            said, got = (0, 0) if kind == "equal" else (end - start, to - at)
            counts["Words replaced"] += min(said, got)
            counts["Words dropped"] += max(said - got, 0)
            counts["Words added"] += max(got - said, 0)
    return counts


def measure(sealed, seeds=SEEDS):
    """The real counts, the simulated ones, and the share of lines that recognition changed."""
    rows = [json.loads(row) for row in TRANSCRIPTS.read_text().splitlines()]
    rows = [row for number, row in enumerate(rows) if number // 2 % 2 == sealed]
    changed = [row for row in rows if words(row["line"]) != words(row["heard"])]
    noise, random = Noise(1, "", glossary_for([row["line"] for row in rows])), Random(0)
    real, simulated = Counter(), Counter()
    for row in changed:
        real += mistakes(row["line"], row["heard"])
        for _ in range(seeds):
            simulated += mistakes(row["line"], noise.misheard(row["line"], "en", random))
    return real, simulated, len(changed) / len(rows)


def main():
    real, simulated, changed = measure("--sealed" in sys.argv)
    print(f"Recognition changed {changed:.0%} of the lines.\n")
    print("| In those lines | Real | Simulated |\n|---|---|---|")
    for row, of in ROWS.items():
        shares = real[row] / real[of], simulated[row] / simulated[of]
        print(f"| {row} | {shares[0]:.0%} of {real[of]} | {shares[1]:.0%} |")


if __name__ == "__main__":
    main()
