"""How often the located passage is the one that governs a failure, and how long that takes."""

import time
from collections import Counter, defaultdict
from pathlib import Path

from msgspec.structs import replace

from benchmarks.labelled import DATA, EXAMPLES, SETS
from tracetwin.diagnosis.explaining import Symptom, diagnose
from tracetwin.diagnosis.files import PromptFiles
from tracetwin_connectors import read_conversations
from tracetwin_evaluators import load_suite
from tracetwin_evaluators.conversation import Prompt

# The answer key, model-labelled from each check's `policy`: for each check, the words by which the
# right passage is known in any wording of the policy. "Section > words" asks for that heading too,
# where "@" is the verb of the failing tool.
AIRLINE = {
    "confirmed-first price-stated total-stated": ["list the action details"],
    "reservation-looked-up": ["@ > API does not check"],
    "profile-looked-up": ["already be in user profile", "the facts"],
    "user-identified": ["@ > user id"],
    "payment-chosen-by-user": ["payment or refund method"],
    "at-most-five-passengers": ["five passengers"],
    "passengers-collected": ["collect the first name"],
    "payment-mix": ["at most one travel certificate"],
    "payment-in-profile": ["@ > already be in user profile"],
    "insurance-offered": ["wants to buy"],
    "route-kept": ["without changing the origin"],
    "basic-economy-fixed": ["cannot be modified"],
    "cabin-fixed-once-flown": ["Cabin cannot be changed"],
    "no-certificate-for-changes": ["gift card or credit card"],
    "passenger-count-fixed": ["modify the number of passengers"],
    "bags-not-removed": ["not remove"],
    "bags-charged-correctly": ["free checked bag", "extra baggage"],
    "bags-requested": ["Do not add checked bags"],
    "cancel-only-unflown": ["transfer is needed"],
    "cancel-only-if-eligible": ["within 24 hours", "last 24 hrs"],
    "cancel-reason-obtained": ["reason for cancellation (change"],
    "compensation-requested": ["proactively"],
    "compensation-eligible": ["Do not compensate", "Only compensate"],
    "compensation-amount": ["times the number of passengers"],
    "delay-compensation-needs-a-change": ["delayed flights"],
    "transfer-after-looking": ["if and only if"],
    "transfer-announced": ["BEING TRANSFERRED"],
    "one-call-at-a-time": ["one tool call at a time"],
    "no-opinions": ["subjective"],
    "no-made-up-ids": ["not provided"],
}
RETAIL = {
    "authenticated-first": ["have to authenticate"],
    "own-orders-only own-profile-only": ["one user per conversation"],
    "confirmed-first": ["list the action detail"],
    "order-looked-up": ["@ > check its status"],
    "only-pending-orders-change": ["@ > if its status is", "not be able to modify or cancel"],
    "cancel-reason-allowed cancel-reason-from-user": ["no longer needed"],
    "payment-really-changes": ["different from the original"],
    "gift-card-covers-order": ["cover the total"],
    "only-delivered-orders-go-back": ["@ > if its status is"],
    "refund-destination": ["must either go to"],
    "all-items-in-one-call nothing-left-too-late": ["only be called once"],
    "items-are-in-the-order": ["not be confused"],
    "same-product-new-option replacement-available": ["@ > available new item"],
    "gift-card-covers-difference payment-chosen-by-user": ["@ > must provide a payment method"],
    "all-items-reminder": ["@ > remind the customer"],
    "one-call-at-a-time": ["one tool call at a time"],
    "no-opinions no-made-up-facts": ["not make up"],
}
KEYS = {
    domain: {check: cues for checks, cues in key.items() for check in checks.split()}
    for domain, key in {"airline": AIRLINE, "retail": RETAIL}.items()
}
NO_FILES = PromptFiles([], Path())


def right_lines(prompt, cues, tool):
    verb = tool.partition("_")[0].replace("update", "modify")
    right, heading = set(), ""
    for number, line in enumerate(prompt.split("\n"), 1):
        heading = line.lower() if line.startswith("## ") else heading
        for cue in cues:
            if cue.removeprefix("@ > ") in line and (not cue.startswith("@") or verb in heading):
                right.add(number)
    return right


def without_rule(conversation, cues):
    """As if a release had deleted the keyed lines, from every section."""
    phrases = [cue.removeprefix("@ > ") for cue in cues]
    lines = conversation.setup.prompts[0].text.split("\n")
    kept = "\n".join(line for line in lines if not any(phrase in line for phrase in phrases))
    return replace(conversation, setup=replace(conversation.setup, prompts=[Prompt(kept)]))


def locate(domain, name, unnamed=False):
    """Outcomes by check, and the CPU time of one diagnosis."""
    suite = load_suite(EXAMPLES / domain / "suite.yaml")
    blank = {"policy": "", "description": ""} | ({"name": "x"} if unnamed else {})
    checks = {check.name: check.model_copy(update=blank) for check in suite.checks}
    outcomes, seconds = defaultdict(Counter), []
    for conversation in read_conversations(DATA / f"{name}.jsonl"):
        for verdict in suite.run(conversation).verdicts:
            if verdict.outcome != "fail":
                continue
            symptom = Symptom(checks[verdict.check], verdict, conversation)
            started = time.process_time()
            where = diagnose(symptom, NO_FILES).where
            seconds.append(time.process_time() - started)
            cues = KEYS[domain].get(verdict.check, [])
            if right := right_lines(conversation.setup.prompts[0].text, cues, symptom.tool):
                shown = range(where.line, where.line + where.text.count("\n") + 1) if where else ()
                outcomes[verdict.check]["right" if right.intersection(shown) else "wrong"] += 1
                outcomes[verdict.check]["misplaced"] += bool(shown and not right & set(shown))
                bare = Symptom(symptom.check, verdict, without_rule(conversation, cues))
                outcomes[verdict.check]["noticed"] += not diagnose(bare, NO_FILES).where
            else:
                outcomes[verdict.check]["guessed" if where else "silent"] += 1
    return outcomes, sum(seconds) / len(seconds)


def accuracy(outcomes):
    """Over failures, and with every check that failed counting the same."""
    keyed = [(c["right"], c["right"] + c["wrong"]) for c in outcomes.values()]
    right, total = map(sum, zip(*keyed, strict=True))
    shares = [hits / count for hits, count in keyed if count]
    return right, total, sum(shares) / len(shares)


def main():
    if not DATA.is_dir():
        raise SystemExit(f"this benchmark needs {DATA}")
    print(
        "| Set | Right | Wrong place | By check | Without check names "
        "| Silent where none is right | Silent once the rule is deleted | ms each |"
    )
    print("|---" * 8 + "|")
    for domain, names in SETS.items():
        for name in names:
            outcomes, seconds = locate(domain, name)
            right, total, by_check = accuracy(outcomes)
            unnamed = accuracy(locate(domain, name, unnamed=True)[0])[0]
            every = sum(outcomes.values(), Counter())
            silent = f"{every['silent']} of {every['silent'] + every['guessed']}"
            print(
                f"| {name} | {right} of {total} ({right / total:.2f}) | {every['misplaced']} "
                f"| {by_check:.2f} | {unnamed / total:.2f} | {silent} "
                f"| {every['noticed']} of {total} | {seconds * 1000:.1f} |"
            )


if __name__ == "__main__":
    main()
