"""Made-up backends that go on living between calls, each with callers who choose among options.

A script is a function of `call` and a seeded `chance`. Run twice from one state with other
choices, it gives a recording and a path that leaves it.
"""

import copy
import random
from datetime import UTC, date, datetime, timedelta

from tracetwin_evaluators.conversation import Conversation, ToolCall
from tracetwin_evaluators.failures import error_in

DAYS = [str(date(2026, 3, 10) + timedelta(days=n)) for n in range(14)]
NAMES = ["Ana", "Bo", "Cy", "Dee", "Eli", "Flo", "Gus", "Hal", "Ida", "Jo"]
SURNAMES = ["Vega", "Park", "Brown", "Okonkwo", "Flores", "Iturbe", "Linden", "Quezada"]


class Clinic:
    """Slots have ids. One in eight is taken by someone else just as it is booked."""

    DOCTORS = ("Dr. Patel", "Dr. Mendoza", "Dr. Whitlock")

    def __init__(self):
        chance, self.visits, self.patients = random.Random(1), {}, []
        times = ("09:00", "10:30", "13:15", "15:00", "16:45")
        places = [(doctor, day, time) for doctor in self.DOCTORS for day in DAYS for time in times]
        self.slots = {
            f"SL-{1000 + n}": {"slot_id": f"SL-{1000 + n}", "doctor": who, "start": f"{day}T{time}"}
            for n, (who, day, time) in enumerate(places)
        }
        self.taken = set()
        self.contested = set(chance.sample(sorted(self.slots), len(self.slots) // 8))
        for n, name in enumerate(f"{first} {last}" for first in NAMES for last in SURNAMES):
            born = str(date(1950, 1, 1) + timedelta(days=chance.randrange(20_000)))
            self.patients.append({"patient_id": f"MRN-{70000 + 37 * n}", "name": name, "dob": born})
        for patient in self.patients[::2]:
            self.book_appointment(patient["patient_id"], chance.choice(sorted(self.slots)))

    def find_patient(self, name, dob):
        found = [each for each in self.patients if (each["name"], each["dob"]) == (name, dob)]
        return found[0] if found else {"error": "no such patient"}

    def find_slots(self, doctor, day):
        free = (slot for key, slot in self.slots.items() if key not in self.taken)
        return {"slots": [s for s in free if s["doctor"] == doctor and s["start"][:10] == day]}

    def list_appointments(self, patient_id):
        own = (visit for visit in self.visits.values() if visit["patient_id"] == patient_id)
        return [visit for visit in own if visit["status"] == "booked"]

    def _take(self, slot_id):
        is_free = slot_id not in self.taken | self.contested
        self.taken.add(slot_id)
        return is_free

    def book_appointment(self, patient_id, slot_id):
        if not self._take(slot_id):
            return {"error": "that slot is no longer available"}
        key = f"APT-{5000 + 7 * len(self.visits)}"
        visit = {"appointment_id": key, "patient_id": patient_id, "status": "booked"}
        return self.visits.setdefault(key, visit | self.slots[slot_id])

    def reschedule_appointment(self, appointment_id, new_slot_id):
        if not self._take(new_slot_id):
            return {"error": "that slot is no longer available"}
        self.taken.discard(self.visits[appointment_id]["slot_id"])
        self.visits[appointment_id] |= self.slots[new_slot_id]
        return self.visits[appointment_id]

    def cancel_appointment(self, appointment_id):
        visit = self.visits[appointment_id]
        if visit["status"] != "booked":
            return {"error": "the appointment is already cancelled"}
        self.taken.discard(visit["slot_id"])
        visit["status"] = "cancelled"
        return {"appointment_id": appointment_id, "status": "cancelled"}

    def script(self, number, call, chance):
        wish, patient = random.Random(number), self.patients[number % len(self.patients)]
        if chance.random() < 0.15:
            call("find_patient", name=patient["name"], dob=f"{patient['dob'][:8]}29")
        call("find_patient", name=patient["name"], dob=patient["dob"])
        own = {"patient_id": patient["patient_id"]}
        goal = wish.choice(["book", "move", "cancel"])
        visits = call("list_appointments", **own) if goal != "book" or chance.random() < 0.3 else []
        visit = {"appointment_id": visits[0]["appointment_id"]} if visits else None
        if visit and goal == "cancel":
            call("cancel_appointment", **visit)
        else:
            search = {"doctor": wish.choice(self.DOCTORS), "day": wish.choice(DAYS)}
            if chance.random() < 0.3:
                call("find_slots", **search)
                search["day"] = chance.choice(DAYS)
            for _ in range(3):
                if not (slots := call("find_slots", **search)["slots"]):
                    break
                slot = chance.choice(slots)["slot_id"]
                if visit and goal == "move":
                    done = call("reschedule_appointment", **visit, new_slot_id=slot)
                else:
                    done = call("book_appointment", **own, slot_id=slot)
                if "error" not in done:
                    break
            if chance.random() < 0.3:
                call("find_slots", **search)
        if chance.random() < 0.5:
            call("list_appointments", **own)


class Restaurant:
    """Times have no ids, results are wrapped, and a refusal is no error."""

    def __init__(self):
        chance, self.bookings = random.Random(2), {}
        times = ["17:30", "18:00", "19:00", "19:30", "20:30", "21:00"]
        self.free = {day: sorted(chance.sample(times, 5)) for day in DAYS}
        for number in range(0, 80, 3):
            day = chance.choice(DAYS)
            self.bookTable(self._phone(number), day, chance.choice(times), 2)

    @staticmethod
    def _phone(number):
        return f"+1415555{1000 + 53 * number}"

    def getOpenTimes(self, date, partySize):  # noqa: N802, N803
        return {"date": date, "times": self.free[date], "count": len(self.free[date])}

    def bookTable(self, phone, date, time, partySize):  # noqa: N802, N803
        if partySize > 8:
            return {"booked": False, "reason": "party size is over the limit"}
        if time not in self.free[date]:
            return {"booked": False, "reason": f"{time} is taken"}
        self.free[date].remove(time)
        key = f"R{48200 + 13 * len(self.bookings)}"
        booking = {"id": key, "phone": phone, "date": date, "time": time, "guests": partySize}
        self.bookings[key] = booking | {"state": "confirmed"}
        said = f"Table for {partySize} on {date} at {time}, reference {key}."
        return {"booked": True, "booking": self.bookings[key], "message": said}

    def findBookings(self, phone):  # noqa: N802
        return {"bookings": [each for each in self.bookings.values() if each["phone"] == phone]}

    def cancelBooking(self, bookingId):  # noqa: N802, N803
        booking = self.bookings[bookingId]
        booking["state"] = "cancelled"
        self.free[booking["date"]] = sorted({*self.free[booking["date"]], booking["time"]})
        return f"Booking {bookingId} is cancelled."

    def script(self, number, call, chance):
        wish, phone = random.Random(number), self._phone(number % 80)
        if wish.random() < 0.5:
            for booking in call("findBookings", phone=phone)["bookings"][:1]:
                if chance.random() < 0.8:
                    call("cancelBooking", bookingId=booking["id"])
        search = {"date": wish.choice(DAYS), "partySize": wish.choice([2, 2, 3, 4, 6, 10])}
        if chance.random() < 0.3:
            search["date"] = chance.choice(DAYS)
        if times := call("getOpenTimes", **search)["times"]:
            call("bookTable", phone=phone, time=chance.choice(times), **search)
        if chance.random() < 0.3:
            call("getOpenTimes", **search)
        if chance.random() < 0.4:
            call("findBookings", phone=phone)


def talk(backend, number, seed):
    """One conversation, which changes the backend."""
    steps = []

    def call(tool, **args):
        result = copy.deepcopy(getattr(backend, tool)(**args))
        steps.append(ToolCall(tool, args, result, error_in(result)))
        return result

    backend.script(number, call, random.Random(f"{number}:{seed}"))
    return Conversation(f"{number}-{seed}", steps, started_at=datetime(2026, 3, 9, tzinfo=UTC))


def trials(kind, count=60, others=3):
    """Each caller's conversation, and then others that they might have had in its place."""
    backend, groups = kind(), []
    for number in range(count):
        instead = [talk(copy.deepcopy(backend), number, seed) for seed in range(1, others + 1)]
        groups.append([talk(backend, number, 0), *instead])
    return groups
