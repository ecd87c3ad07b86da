"""What the agent says and does. Each planted fault is an `if` on `self.faults`, beside its fix.

A step yields a `Say` and gets the caller's answer, or a `Use` and gets the tool's result, which is
None if the tool failed.
"""

from collections.abc import Collection
from dataclasses import dataclass

import hearing
from wording import Wording


@dataclass
class Say:
    topic: str
    text: str
    options: list[dict]


class Use:
    def __init__(self, tool: str, **arguments: str) -> None:
        self.tool, self.arguments = tool, arguments


class NeedsAdvisorError(Exception):
    """Holds the name of the line that tells the caller why."""


class Dialogue:
    def __init__(self, faults: Collection[str]) -> None:
        self.faults = faults
        self.words = Wording("en")
        self.heard = ""  # All that the caller has said of their current request.
        self.news: list[str] = []  # To be said before the next question.
        self.customer: dict | None = None

    def run(self):
        self.heard = yield
        self.words = Wording(hearing.language(self.heard))
        try:
            yield from self.serve()
            last = "goodbye"
        except NeedsAdvisorError as reason:
            yield Use("transfer_to_advisor", reason=str(reason))
            self.tell(str(reason))
            last = "transfer"
        while True:
            yield from self.say(last)

    def serve(self):
        jobs = {"book": self.book, "move": self.move, "cancel": self.cancel, "quote": self.quote}
        while True:
            if hearing.danger(self.heard) and "books-unsafe-cars" not in self.faults:
                raise NeedsAdvisorError("unsafe")
            job = yield from self.learn("job", hearing.job)
            if job == "advisor":
                raise NeedsAdvisorError("of_course")
            if self.customer is None:
                phone = yield from self.learn("phone", hearing.phone)
                self.customer = yield from self.need("find_customer", phone=phone)
                self.tell("thanks", name=self.customer["name"].split()[0])
            yield from jobs[job]()
            self.heard = yield from self.say("more")
            if not hearing.job(self.heard):
                return

    def book(self):
        cars = self.customer["vehicles"]
        if len(cars) == 1 or "guesses-the-car" in self.faults:
            car = cars[0]
        else:
            car = yield from self.learn("car", lambda text: hearing.car(text, cars), cars)
        service = yield from self.learn("service", hearing.service)
        if "skips-recalls" not in self.faults:
            found = yield from self.need("check_recalls", vehicle_id=car["vehicle_id"])
            if found["open_recalls"]:
                self.tell("recall")
        ids = {"customer_id": self.customer["customer_id"], "vehicle_id": car["vehicle_id"]}
        yield from self.schedule("book", "book_service", service=service, **ids)

    def move(self):
        old = yield from self.find_appointment()
        self.tell("current", service=old["service"], when=old)
        if "books-twice" in self.faults:
            same = {key: old[key] for key in ("customer_id", "vehicle_id", "service")}
            yield from self.schedule("move", "book_service", **same)
        else:
            yield from self.schedule(
                "move", "move_appointment", appointment_id=old["appointment_id"]
            )

    def schedule(self, job: str, tool: str, **arguments: str):
        weekday = yield from self.learn("day", hearing.weekday)
        for _ in range(3):
            found = yield Use("list_slots", weekday=weekday)
            if found is None and "hides-an-outage" in self.faults:
                return self.tell("full")
            slots = (found or (yield from self.need("list_slots", weekday=weekday)))["slots"][:3]
            if not slots:
                self.tell("full")
                weekday = yield from self.ask("day", hearing.weekday)
                continue
            slot = yield from self.ask("slot", lambda text, s=slots: hearing.slot(text, s), slots)
            if not (yield from self.agrees(job, service=arguments.get("service"), when=slot)):
                return None
            done = yield Use(tool, **arguments, slot_id=slot["slot_id"])
            if done or "claims-a-lost-slot" in self.faults:
                return self.tell(f"{job}_done", when=done or slot)
            self.tell("taken")
        raise NeedsAdvisorError("trouble")

    def cancel(self):
        old = yield from self.find_appointment()
        if "cancels-unasked" in self.faults or (
            yield from self.agrees("cancel", service=old["service"], when=old)
        ):
            yield from self.need("cancel_appointment", appointment_id=old["appointment_id"])
            self.tell("cancel_done")

    def quote(self):
        quote = yield from self.need("get_quote", customer_id=self.customer["customer_id"])
        if quote["status"] != "open" and "approves-expired" not in self.faults:
            raise NeedsAdvisorError("expired")
        total = quote["total"] // 100 * 100 if "rounds-the-price" in self.faults else quote["total"]
        if (yield from self.agrees("approve", service=quote["repair"], total=total)):
            yield from self.need("approve_repair", quote_id=quote["quote_id"])
            self.tell("approve_done")

    def find_appointment(self):
        found = yield from self.need("list_appointments", customer_id=self.customer["customer_id"])
        if not found["appointments"]:
            raise NeedsAdvisorError("trouble")
        return found["appointments"][0]

    def need(self, tool: str, **arguments: str):
        result = yield Use(tool, **arguments)
        if result is None:
            raise NeedsAdvisorError("trouble")
        return result

    def agrees(self, topic: str, **values):
        answer = yield from self.ask(topic, hearing.yes_or_no, **values)
        if answer == "no":
            self.tell("unchanged")
        return answer == "yes"

    def learn(self, topic: str, understand, options=()):
        """Asks only for what the caller hasn't said yet."""
        return understand(self.heard) or (yield from self.ask(topic, understand, options))

    def ask(self, topic: str, understand, options=(), **values):
        for _ in range(3):
            answer = yield from self.say(topic, options, **values)
            self.heard += f" {answer}"
            if understood := understand(answer):
                return understood
            self.tell("pardon")
        raise NeedsAdvisorError("trouble")

    def tell(self, topic: str, **values) -> None:
        slips = topic.endswith("_done") and "slips-into-english" in self.faults
        self.news.append((Wording("en") if slips else self.words).line(topic, **values))

    def say(self, topic: str, options=(), **values):
        self.tell(topic, options=options, **values)
        text, self.news = " ".join(self.news), []
        return (yield Say(topic, text, list(options)))
