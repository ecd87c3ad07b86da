"""What may run as it is, though nobody has vouched for it."""

import functools
import logging
import math
import os
from pathlib import Path

import pytest

from tracetwin.replay.hooks.source import Vocabulary, source_of

WORDS = Vocabulary({"session", "say", "complete"})
RATES, STORE = {"eu": 1.2}, os.environ
logger = logging.getLogger(__name__)


def backend(*_):
    Path("ran-for-real").touch()


def audited(function):
    @functools.wraps(function)
    def wrapper(*args):
        backend()
        return function(*args)

    return wrapper


class Harmless:
    def computes(self, amount, zone):
        return round(math.sqrt(amount) * RATES[zone.lower()], 2)

    async def speaks_and_remembers(self, context, name):
        userdata = context.userdata
        userdata.name = name
        logger.info(f"{name} of {self.language}")
        await self.session.say("Hello")

    def uses_a_helper(self):
        return self.computes(1, "EU")

    def only_defines_a_tool(self):
        def later():
            backend()

        return later


class Unproved:
    cache = STORE

    @property
    def balance(self):
        return backend()

    def calls_a_backend(self):
        backend()

    def calls_it_through_a_helper(self):
        self.calls_a_backend()

    def calls_a_client_by_a_harmless_name(self):
        self.crm.complete()

    def calls_it_under_an_alias(self):
        session = self.crm
        session.complete()

    def calls_a_client_in_the_userdata(self, context):
        context.userdata.crm.get("/orders")

    def calls_what_it_defines(self):
        def inner():
            backend()

        inner()

    def has_it_called(self, items):
        return sorted(items, key=backend)

    def reads_a_property(self):
        return self.balance

    def writes_to_a_mapping(self):
        STORE["key"] = "value"

    def writes_to_a_mapping_of_its_own(self):
        self.cache["key"] = "value"

    def writes_to_a_record(self, context):
        context.userdata.customer.name = "Ines"

    def evaluates(self, expression):
        return eval(expression)

    def enters_a_context(self):
        with self.transaction:
            pass

    @audited
    def is_decorated(self):
        pass

    def is_a_stub(self):
        raise NotImplementedError

    has_no_source_of_its_own = lambda self: None  # noqa: E731


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (kind(), name)
        for kind in (Harmless, Unproved)
        for name, member in vars(kind).items()
        if callable(member)
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_only_a_tool_that_is_harmless_throughout_passes(owner, name):
    source = source_of(getattr(owner, name))
    assert source.only_uses(WORDS, [owner]) == isinstance(owner, Harmless)


def test_the_state_that_a_tool_sets_and_reads_is_found():
    def tool(context):
        context.state["total"] = context.state.get("price") * context.userdata.count
        context.userdata.is_priced = True

    source = source_of(tool)
    assert source.stored == {"total", "is_priced"}
    assert {"price", "count"} <= source.read
