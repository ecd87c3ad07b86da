"""The shop's backend: customers, a diary of slots, and quotes for repairs."""

from dataclasses import dataclass, field
from datetime import date, timedelta

MONDAY = date(2027, 3, 8)
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday"]


class ShopError(Exception):
    pass


@dataclass
class Shop:
    customers: dict[str, dict] = field(default_factory=dict)  # By phone number.
    slots: dict[str, dict] = field(default_factory=dict)  # The free ones.
    appointments: dict[str, dict] = field(default_factory=dict)
    quotes: dict[str, dict] = field(default_factory=dict)  # By customer.
    recalls: dict[str, list[str]] = field(default_factory=dict)  # By vehicle.
    next_number: int = 5000
    diary_is_slow: bool = False  # The next search times out.
    desk_is_busy: bool = False  # The front desk gives away the next slot that a caller picks.

    def open_slot(self, number: int, weekday: str, time: str) -> dict:
        day = MONDAY + timedelta(WEEKDAYS.index(weekday))
        slot = {"slot_id": f"SL-{number}", "date": day.isoformat(), "time": time}
        self.slots[slot["slot_id"]] = slot
        return slot

    def find_customer(self, phone: str) -> dict:
        return _get(self.customers, phone, "customer")

    def check_recalls(self, vehicle_id: str) -> dict:
        return {"vehicle_id": vehicle_id, "open_recalls": self.recalls.get(vehicle_id, [])}

    def list_slots(self, weekday: str) -> dict:
        if self.diary_is_slow:
            self.diary_is_slow = False
            raise ShopError("The diary timed out.")
        day = (MONDAY + timedelta(WEEKDAYS.index(weekday))).isoformat()
        return {"slots": [slot for slot in self.slots.values() if slot["date"] == day]}

    def list_appointments(self, customer_id: str) -> dict:
        booked = [each for each in self.appointments.values() if each["status"] == "booked"]
        return {"appointments": [each for each in booked if each["customer_id"] == customer_id]}

    def book(self, customer_id: str, vehicle_id: str, service: str, slot_id: str) -> dict:
        when = self._take(slot_id)
        self.next_number += 1
        appointment = {
            "appointment_id": f"AP-{self.next_number}",
            "customer_id": customer_id,
            "vehicle_id": vehicle_id,
            "service": service,
            **when,
            "status": "booked",
        }
        self.appointments[appointment["appointment_id"]] = appointment
        return appointment

    def move(self, appointment_id: str, slot_id: str) -> dict:
        appointment = _get(self.appointments, appointment_id, "appointment")
        appointment.update(self._take(slot_id))
        return appointment

    def cancel(self, appointment_id: str) -> dict:
        appointment = _get(self.appointments, appointment_id, "appointment")
        appointment["status"] = "cancelled"
        return appointment

    def get_quote(self, customer_id: str) -> dict:
        return _get(self.quotes, customer_id, "quote")

    def approve(self, quote_id: str) -> dict:
        quote = _get({each["quote_id"]: each for each in self.quotes.values()}, quote_id, "quote")
        quote["status"] = "approved"
        return quote

    def transfer(self, reason: str) -> dict:
        return {"status": "transferred", "reason": reason}

    def _take(self, slot_id: str) -> dict:
        slot = self.slots.pop(slot_id, None)
        if slot is None or self.desk_is_busy:
            self.desk_is_busy = False
            raise ShopError(f"Slot {slot_id} is no longer available.")
        return {"date": slot["date"], "time": slot["time"]}


def _get(table: dict[str, dict], key: str, kind: str) -> dict:
    if key not in table:
        raise ShopError(f"No {kind} was found for {key}.")
    return table[key]
