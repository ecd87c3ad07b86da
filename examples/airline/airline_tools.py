"""The airline's tools, as functions over tables of users, reservations and flights.

They follow the policy and the tool schemas and, where those are silent or differ from what the
recorded backend did, the recordings.
"""

from itertools import count
from string import ascii_uppercase

from tracetwin.replay import ToolError

BOOKED_AT = "2024-05-15T15:00:00"
BAG_FEE = 50
INSURANCE_FEE = 30
FIRST_CERTIFICATE = 3221322
PREPAID = ("gift_card", "certificate")


def get_user_details(state, user_id):
    return _find(state["users"], user_id, "user")


def get_reservation_details(state, reservation_id):
    return _find(state["reservations"], reservation_id, "reservation")


def search_direct_flight(state, origin, destination, date):
    return _on_sale(state, date, origin=origin, destination=destination)


def search_onestop_flight(state, origin, destination, date):
    journeys = []
    for first in _on_sale(state, date, origin=origin):
        lands, _, days_later = first["scheduled_arrival_time_est"].partition("+")
        day = f"{date[:-2]}{int(date[-2:]) + int(days_later or 0):02}"
        # Of a next-day connection, the recorded backend quotes the first day's seats and prices.
        for second in _on_sale(state, date, origin=first["destination"], destination=destination):
            if second["scheduled_departure_time_est"] >= lands:
                journeys.append([first | {"date": date}, second | {"date": day}])
    return journeys


def book_reservation(
    state,
    user_id,
    origin,
    destination,
    flight_type,
    cabin,
    flights,
    passengers,
    payment_methods,
    total_baggages,
    nonfree_baggages,
    insurance,
):
    user = get_user_details(state, user_id)
    segments = [_segment(state, flight, cabin, len(passengers)) for flight in flights]
    per_passenger = _fare(segments) + (INSURANCE_FEE if insurance == "yes" else 0)
    total = per_passenger * len(passengers) + BAG_FEE * nonfree_baggages

    for payment in payment_methods:
        name = payment["payment_id"]
        method = _find(user["payment_methods"], name, f"payment method {name}")
        if method["source"] in PREPAID:
            if method["amount"] < payment["amount"]:
                raise ToolError(f"Error: not enough balance in payment method {name}")
            method["amount"] -= payment["amount"]
        if method["source"] == "certificate":  # What is left of one is not refundable.
            del user["payment_methods"][name]
    if (paid := sum(payment["amount"] for payment in payment_methods)) != total:
        raise ToolError(
            f"Error: payment amount does not add up, total price is {total}, but paid {paid}"
        )

    codes = (f"HATHA{letter}" for letter in ascii_uppercase[ascii_uppercase.index("T") :])
    code = next(code for code in codes if code not in state["reservations"])
    user["reservations"].append(code)
    state["reservations"][code] = {
        "reservation_id": code,
        "user_id": user_id,
        "origin": origin,
        "destination": destination,
        "flight_type": flight_type,
        "cabin": cabin,
        "flights": segments,
        "passengers": passengers,
        "payment_history": payment_methods,
        "created_at": BOOKED_AT,
        "total_baggages": total_baggages,
        "nonfree_baggages": nonfree_baggages,
        "insurance": insurance,
    }
    return state["reservations"][code]


def cancel_reservation(state, reservation_id):
    reservation = get_reservation_details(state, reservation_id)
    paid = reservation["payment_history"]
    paid += [payment | {"amount": -payment["amount"]} for payment in paid]
    reservation["status"] = "cancelled"
    return reservation


def update_reservation_flights(state, reservation_id, cabin, flights, payment_id):
    reservation = get_reservation_details(state, reservation_id)
    travellers = len(reservation["passengers"])
    # A segment that is kept, in the same cabin, keeps its price.
    held = reservation["flights"] if cabin == reservation["cabin"] else []
    kept = {(segment["flight_number"], segment["date"]): segment for segment in held}
    segments = [
        kept.get((flight["flight_number"], flight["date"]))
        or _segment(state, flight, cabin, travellers)
        for flight in flights
    ]
    difference = _fare(segments) - _fare(reservation["flights"])
    _settle(state, reservation, payment_id, difference * travellers)
    # The recorded backend charges for the new cabin, yet leaves `cabin` as it was.
    reservation["flights"] = segments
    return reservation


def update_reservation_baggages(
    state, reservation_id, total_baggages, nonfree_baggages, payment_id
):
    reservation = get_reservation_details(state, reservation_id)
    extra_bags = max(0, nonfree_baggages - reservation["nonfree_baggages"])
    _settle(state, reservation, payment_id, BAG_FEE * extra_bags)
    reservation.update(total_baggages=total_baggages, nonfree_baggages=nonfree_baggages)
    return reservation


def update_reservation_passengers(state, reservation_id, passengers):
    reservation = get_reservation_details(state, reservation_id)
    if len(passengers) != len(reservation["passengers"]):
        raise ToolError("Error: the number of passengers cannot be changed")
    reservation["passengers"] = passengers
    return reservation


def send_certificate(state, user_id, amount):
    methods = get_user_details(state, user_id)["payment_methods"]
    names = (f"certificate_{number}" for number in count(FIRST_CERTIFICATE))
    name = next(name for name in names if name not in methods)
    methods[name] = {"source": "certificate", "amount": amount, "id": name}
    return f"Certificate {name} added to user {user_id} with amount {amount}."


def _find(records, key, what):
    if key not in records:
        raise ToolError(f"Error: {what} not found")
    return records[key]


def _on_sale(state, date, **route):
    offers = []
    for flight in state["flights"].where(**route):
        day = flight["dates"].get(date, {})
        if day.get("status") == "available":
            offers.append({name: value for name, value in flight.items() if name != "dates"} | day)
    return offers


def _segment(state, wanted, cabin, travellers):
    number, date = wanted["flight_number"], wanted["date"]
    flight = _find(state["flights"], number, f"flight {number}")
    if date not in flight["dates"]:
        raise ToolError(f"Error: flight {number} not found on date {date}")
    day = flight["dates"][date]
    if day["status"] != "available":
        raise ToolError(f"Error: flight {number} not available on date {date}")
    if day["available_seats"][cabin] < travellers:
        raise ToolError(f"Error: not enough seats on flight {number}")
    route = {"origin": flight["origin"], "destination": flight["destination"]}
    return wanted | {"price": day["prices"][cabin]} | route


def _fare(segments):
    return sum(segment["price"] for segment in segments)


def _settle(state, reservation, payment_id, amount):
    """Charges for a change to a gift card or credit card, or refunds a negative amount to it."""
    methods = get_user_details(state, reservation["user_id"])["payment_methods"]
    method = _find(methods, payment_id, "payment method")
    if method["source"] == "certificate":
        raise ToolError("Error: a certificate cannot pay for a change")
    if method["source"] == "gift_card":
        if method["amount"] < amount:
            raise ToolError(f"Error: not enough balance in payment method {payment_id}")
        method["amount"] -= amount
    if amount:
        reservation["payment_history"].append({"payment_id": payment_id, "amount": amount})
