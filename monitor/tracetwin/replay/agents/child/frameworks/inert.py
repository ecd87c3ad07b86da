"""A stand-in for what a replay in text has no use for: speech services, rooms, phone lines."""

from collections.abc import Generator, Iterator
from typing import Any, Self


class Inert:
    """Has the attributes that it is given, and takes any other use without doing anything."""

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> "Inert":
        if name.startswith("__"):
            raise AttributeError(name)
        return Inert()

    def __call__(self, *args: Any, **kwargs: Any) -> "Inert":
        return Inert()

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __await__(self) -> Generator[Any, None, Self]:
        yield from ()
        return self

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        pass


def make_inert(*classes: type) -> None:
    """Their subclasses too. No constructor runs, so none asks for a key or loads a model."""
    for each in classes:
        each.__new__ = lambda *args, **kwargs: Inert()  # type: ignore[method-assign,assignment]
