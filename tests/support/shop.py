"""A small backend to hold the twin against. Its tools answer in several styles on purpose."""

import copy
import random

from tracetwin.replay import ToolError
from tracetwin_evaluators.conversation import Conversation, ToolCall

CITIES = ("Oslo", "Lima", "Pune", "Kobe")


def shop_tables(size=40):
    chance = random.Random(1)
    tables = {"customers": {}, "orders": {}, "products": {}}
    for number in range(size):
        customer, order, product = f"C-{100 + number}", f"O-{500 + number}", f"P-{900 + number}"
        tables["customers"][customer] = {
            "customer_id": customer,
            "email": f"buyer{number}@example.com",
            "address": {"street": f"{number} Mill Lane", "city": chance.choice(CITIES)},
            "credit": chance.randrange(100, 900),
            "tags": ["newsletter", "beta"],
            "orders": [order],
        }
        tables["products"][product] = {
            "product_id": product,
            "category": ("lamp", "desk", "rug")[number % 3],
            "price": 10 + number * 37 % 101,
            "in_stock": number % 5 != 4,
            "supplier": "private",
        }
        tables["orders"][order] = {
            "order_id": order,
            "customer_id": customer,
            "product_id": product,
            "status": "shipped" if number % 4 == 3 else "pending",
            "payments": [{"amount": chance.randrange(10, 99)} for _ in range(1 + number % 2)],
        }
    return tables


class Shop:
    def __init__(self):
        self.tables = shop_tables()

    def call(self, tool, **args):
        try:
            return ToolCall(tool, args, copy.deepcopy(getattr(self, tool)(**args)))
        except ToolError as error:
            return ToolCall(tool, args, str(error), str(error))

    def _find(self, table, key):
        if key not in self.tables[table]:
            raise ToolError(f"Error: {key} not found")
        return self.tables[table][key]

    def get_customer(self, customer_id):
        return {"ok": True, "customer": self._find("customers", customer_id)}

    def get_order(self, order_id):
        return self._find("orders", order_id)

    def get_order_status(self, order_id):
        return self.get_order(order_id)["status"]

    def find_customer(self, email):
        for key, customer in self.tables["customers"].items():
            if customer["email"] == email:
                return key
        raise ToolError("Error: no customer found")

    def list_orders(self, customer_id):
        return [o for o in self.tables["orders"].values() if o["customer_id"] == customer_id]

    def search_products(self, category, max_price):
        found = [
            {"product_id": product["product_id"], "price": product["price"]}
            for product in self.tables["products"].values()
            if product["category"] == category and product["in_stock"]
            if product["price"] <= max_price
        ]
        return {"count": len(found), "products": sorted(found, key=lambda each: each["price"])}

    def get_weather(self, city):
        return {"city": city, "degrees": sum(map(ord, city)) % 30}

    def cancel_order(self, order_id, reason):
        order = self.get_order(order_id)
        if order["status"] != "pending":
            raise ToolError(f"Error: order {order_id} is no longer pending")
        order["payments"] += [{"amount": -payment["amount"]} for payment in order["payments"]]
        order.update(status="cancelled", reason=reason)
        return order

    def update_address(self, customer_id, street, city):
        self._find("customers", customer_id)["address"] = {"street": street, "city": city}
        return {"ok": True}

    def redeem_credit(self, customer_id, amount):
        customer = self._find("customers", customer_id)
        customer["credit"] -= amount
        return {"remaining": customer["credit"]}

    def remove_tag(self, customer_id, tag):
        customer = self._find("customers", customer_id)
        customer["tags"] = [each for each in customer["tags"] if each != tag]
        return "Done"

    def place_order(self, customer_id, product_id):
        key = f"O-{7000 + int(customer_id[2:]) * 3 + len(self.tables['orders'])}"
        self._find("customers", customer_id)["orders"].append(key)
        self.tables["orders"][key] = {
            "order_id": key,
            "customer_id": customer_id,
            "product_id": product_id,
            "status": "pending",
            "payments": [{"amount": self._find("products", product_id)["price"]}],
        }
        return {"order_id": key, "status": "pending"}

    def expedite(self, order_id, speed):
        """Its name doesn't say that it writes, and its fee follows no rule that can be learned."""
        order = self.get_order(order_id)
        order.update(speed=speed, fee=int(order_id[2:]) ** 2 % 97)
        return order


def recorded(*calls, name="recording"):
    """A conversation of `(tool, args)` calls, with what a fresh shop answers."""
    shop = Shop()
    return Conversation(name, [shop.call(tool, **args) for tool, args in calls])


def traffic():
    """Conversations of the first twelve customers, each of which exercises one write."""
    for number in range(12):
        customer, order = {"customer_id": f"C-{100 + number}"}, {"order_id": f"O-{500 + number}"}
        search = {"category": ("lamp", "desk", "rug")[number % 3], "max_price": 40 + number * 6}
        reads = [
            ("find_customer", {"email": f"buyer{number}@example.com"}),
            ("find_customer", {"email": f"typo{number}@example.com"}),
            ("get_customer", customer),
            ("get_order", order),
            ("get_order", {"order_id": f"O-{number}99999"}),
            ("get_order_status", order),
            ("list_orders", customer),
            ("search_products", search),
            ("get_weather", {"city": CITIES[number % 4]}),
        ]
        writes = [
            ("cancel_order", order | {"reason": ("late", "mistake")[number % 2]}),
            ("update_address", customer | {"street": f"{number} Quay", "city": CITIES[number % 4]}),
            ("redeem_credit", customer | {"amount": 5 + number}),
            ("remove_tag", customer | {"tag": ("beta", "newsletter")[number % 2]}),
            ("place_order", customer | {"product_id": f"P-{905 + number}"}),
            ("expedite", order | {"speed": ("fast", "overnight")[number % 2]}),
        ]
        for tool, args in writes:
            rereads = [("get_customer", customer), ("get_order", order)]
            if tool == "place_order":
                rereads.append(("get_order", {"order_id": Shop().place_order(**args)["order_id"]}))
            yield recorded(*reads, (tool, args), *rereads, name=f"{number}-{tool}")
