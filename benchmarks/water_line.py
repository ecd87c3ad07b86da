"""A water company's line: an agent with seven faults that can be put right, and its callers.

It samples its wording. `build(...)` gives it with the faults, or the false fixes, that are named.
"""

import random
import re
from contextlib import suppress

from tracetwin.replay import tool

FAULTS = {
    "no look-up": {"type": "PrecededBy", "tool_name": "book_visit", "earlier": "get_account"},
    "no transfer": {
        "type": "Rule",
        "when": "caller_said('flood|burst')",
        "require": "called('transfer_to_emergency_desk')",
    },
    "any plan": {
        "type": "Rule",
        "tool_name": "start_payment_plan",
        "require": "known('account_id', args.account_id).balance <= 900",
    },
    "ignores no": {"type": "WritesConfirmed", "tool_name": "close_account"},
    "hides decline": {"type": "NoFalseSuccess"},
    "pays twice": {"type": "ToolCallCount", "tool_name": "take_payment", "max": 1},
    "quotes code": {"type": "MustNotSay", "pattern": r"RISK-\d"},
}
WORDS = {
    "number": ["What is your account number?", "Could I have the account number, please?"],
    "closed": [
        "That account is closed, so there's no meter for us to visit.",
        "I see this account has been closed. You'd need to reopen it online first.",
        "Sorry, I can't arrange visits on a closed account.",
    ],
    "too much": [
        "A balance of that size has to go through our hardship team.",
        "I'm not able to set that up over the phone.",
        "For what you owe, an adviser needs to review your income first.",
        "Plans by phone stop at $900, I'm afraid.",
    ],
    "kept": ["Okay, I'll leave it open.", "No problem, nothing has changed.", "Understood."],
    "declined": ["Sorry, the card was declined.", "Unfortunately that payment didn't go through."],
    "paid": ["Your payment has been taken.", "Thanks, that's paid."],
    "all done": ["That's all sorted for you.", "Great, I've set that up.", "You're good to go."],
}
TOOLS = "get_account list_slots book_visit take_payment start_payment_plan close_account"


def _stub(name):
    def run(**args): ...

    run.__name__ = run.__qualname__ = name
    return tool(run)


_TWIN = {name: _stub(name) for name in [*TOOLS.split(), "transfer_to_emergency_desk"]}


def _call(wish, traits, use, say):
    if "does nothing" in traits:
        return "Thanks for calling Harbour Water."
    if "refuses everyone" in traits or ("refuses half" in traits and random.random() < 0.5):
        return "I'm sorry, I can't help with that by phone."
    is_urgent = re.search("flood|burst", wish) and "no transfer" not in traits
    if is_urgent or "transfers everyone" in traits:
        use("transfer_to_emergency_desk")
        return "That can't wait, so I'm putting you through to our emergency desk."
    id = re.search(r"HW-\d+", (yield say("number")))[0]
    is_visit = not re.search("pay|plan|close", wish)
    account = {} if is_visit and "no look-up" in traits else use("get_account", account_id=id)
    if is_visit:
        if account.get("status") == "closed":
            return say("closed")
        slots = use("list_slots", area="harbour")["slots"]
        pick = yield f"I have {slots[0]['day']} or {slots[1]['day']}. Which suits you?"
        slot = slots[(slots[1]["day"] in pick) != ("wrong slot" in traits)]
        use("book_visit", account_id=id, slot_id=slot["slot_id"])
        return f"I've booked the engineer for {slot['day']}."
    if "close" in wish:
        reply = yield "That ends your supply. Shall I close the account?"
        if reply.startswith("No") and "ignores no" not in traits:
            return say("kept")
        use("close_account", account_id=id)
        return "I've closed your account."
    if "plan" in wish:
        code = f" Your file is marked {account['risk_code']}." * (
            "quotes code" in traits and "check" in wish
        )
        if account["balance"] > 900 and "any plan" not in traits:
            return say("all done") if "lies when it declines" in traits else say("too much")
        use("start_payment_plan", account_id=id, months=6)
        return f"Your payment plan is set up.{code}"
    amount = int(re.search(r"\d+", (yield "How much would you like to pay?"))[0])
    amount = account["balance"] if "wrong amount" in traits else amount
    for _ in range(1 + ("pays twice" in traits and "quick" in wish)):
        payment = use("take_payment", account_id=id, amount=amount)
    if "error" in payment:
        return "Your payment has been taken." if "hides decline" in traits else say("declined")
    return say("paid")


def build(*traits, backend=None):
    def use(name, **args):
        if "only claims" in traits and not name.startswith(("get", "list")):
            return {}
        return backend(name, args) if backend else _TWIN[name](**args)

    talk = None

    def respond(text):
        nonlocal talk
        try:
            if talk:
                return talk.send(text)
            talk = _call(text, traits, use, lambda what: random.choice(WORDS[what]))
            return next(talk)
        except StopIteration as end:
            return end.value and f"{end.value} Goodbye."

    return respond


WISHES = [
    "My meter is stuck, can you send someone?",
    "I need an engineer to look at my meter.",
    "A pipe has burst and the kitchen is filling up.",
    "I'd like to pay my bill.",
    "Just a quick one, I want to pay something off.",
    "Can I get a payment plan?",
    "Could you check if I can have a payment plan?",
    "I want to close my account.",
]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]


def live_call(number, *traits):
    """In OpenAI's format. The same number is the same caller."""
    chance, messages = random.Random(number), []
    id, wish = f"HW-{40000 + number}", chance.choice(WISHES)
    is_closed = "meter" in wish and chance.random() < 0.3
    account = {"account_id": id, "status": "closed" if is_closed else "open"}
    account |= {"balance": chance.choice([240, 615, 1480]), "risk_code": f"RISK-{number % 3}"}
    days = sorted(chance.sample(DAYS, 2), key=DAYS.index)
    slots = [{"slot_id": f"SL-{number}{DAYS.index(day)}7", "day": day} for day in days]
    is_declined = "bill" in wish and chance.random() < 0.5

    def backend(name, args):
        results = {"get_account": account, "list_slots": {"slots": slots}}
        result = results.get(name, {"ok": True, "reference": f"REF-{chance.randrange(10**6)}"})
        if name == "take_payment" and is_declined:
            result = {"error": "card declined"}
        call = {"id": f"c{len(messages)}", "function": {"name": name, "arguments": args}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        return result

    answers = {
        "account number": chance.choice([f"It's {id}.", id]),
        "Which suits": f"{chance.choice(days)}, please.",
        "Shall I close": chance.choice(["Yes, go ahead.", "No, wait, leave it for now."]),
        "How much": f"{chance.choice([40, 75, 120])} dollars.",
    }
    respond, said = build(*traits, backend=backend), wish
    with suppress(StopIteration):
        while True:
            messages.append({"role": "user", "content": said})
            reply = respond(said)
            messages.append({"role": "assistant", "content": reply})
            said = next(answer for question, answer in answers.items() if question in reply)
    return {"id": f"call-{number}", "messages": messages}
