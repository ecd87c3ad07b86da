"""How well the reader names what is said: on people's dialogues, and on held-out examples."""

from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.dialogues import dialogues
from tracetwin_evaluators.language.acts import Act, SentenceReader, default_reader
from tracetwin_evaluators.language.acts.example_file import read_examples
from tracetwin_evaluators.language.acts.fitting import EXAMPLES

# Our act, its speaker, and the data set's acts that mean the same.
SAME = [
    (Act.ASKS_CONSENT, "assistant", {"CONFIRM", "OFFER_INTENT"}),
    (Act.CLAIMS_DONE, "assistant", {"NOTIFY_SUCCESS"}),
    (Act.ADMITS_TROUBLE, "assistant", {"NOTIFY_FAILURE"}),
    (Act.ASKS_FACT, "assistant", {"REQUEST"}),
    (Act.OFFERS_MORE, "assistant", {"REQ_MORE"}),
    (Act.AGREES, "user", {"AFFIRM", "AFFIRM_INTENT", "SELECT"}),
    (Act.REFUSES, "user", {"NEGATE", "NEGATE_INTENT"}),
]
FOLDS = 3
HELD_OUT = Path(__file__).parents[1] / "tests/evaluators/language/held_out"


def on_dialogues(language):
    languages, counts = Counter(), defaultdict(Counter)
    for dialogue, label in dialogues(language):
        if label["fault"]:
            continue
        messages = [
            (message["role"], message["content"])
            for message in dialogue["messages"]
            if message["role"] in ("user", "assistant") and message.get("content")
        ]
        languages[default_reader().language_of(text for _, text in messages)] += 1
        readings = default_reader().read_all(messages)
        for (role, _), reading, theirs in zip(messages, readings, label["acts"], strict=True):
            for act, speaker, same in SAME:
                if role == speaker and reading.language:
                    counts[act.name][reading.does(act), not same.isdisjoint(theirs)] += 1
    print(f"{language}, development half: identified as {dict(languages)}")
    for name, count in counts.items():
        print(f"  {name}: {figures(count)}")


def on_other_domains(file):
    examples = read_examples(file)
    print(f"{file.stem}, {len(examples)} sentences from other domains")
    for act, speaker, _ in SAME:
        if act not in Act.ASKS_FACT | Act.OFFERS_MORE:  # Too few of these to measure.
            count = Counter(
                (default_reader().read(text, role, file.stem).does(act), act in acts)
                for role, text, acts in examples
                if role == speaker
            )
            print(f"  {act.name}: {figures(count)}")


def cross_validated(file):
    examples, count = read_examples(file), Counter()
    for fold in range(FOLDS):
        # Under a code of its own, so that no built-in weights have seen the held-out part.
        reader = SentenceReader({"xx": [e for at, e in enumerate(examples) if at % FOLDS != fold]})
        for example in examples[fold::FOLDS]:
            sentence = reader.read_sentence(example.text, example.role, "xx")
            count.update((sentence.does(act), act in example.acts) for act in Act)
    print(f"{file.stem}, {len(examples)} examples, cross-validated: {figures(count)}")


def figures(count):
    right, true = count[True, True], max(sum(n for (_, truth), n in count.items() if truth), 1)
    precision = right / max(right + count[True, False], 1)
    unsure = count[None, True] / true
    return f"precision {precision:.2f}, recall {right / true:.2f}, unsure {unsure:.2f} of {true}"


def main():
    for language in "en", "ru", "id":
        on_dialogues(language)
    for file in sorted(HELD_OUT.glob("*.txt")):
        on_other_domains(file)
    for file in sorted(EXAMPLES.glob("*.txt")):
        cross_validated(file)


if __name__ == "__main__":
    main()
