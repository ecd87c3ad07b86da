"""Patches a method wherever it is overridden, also in classes that are yet to be defined."""

from collections.abc import Callable
from typing import Any

Method = Callable[..., Any]


def wrap_everywhere(base: Any, name: str, wrap: Callable[[Method], Method]) -> None:
    wrapped: set[Method] = set()
    announce = vars(base).get("__init_subclass__")

    def patch(kind: Any) -> None:
        if (method := getattr(kind, name)) not in wrapped:
            wrapped.add(wrapper := wrap(method))
            setattr(kind, name, wrapper)
        subclasses: list[type] = kind.__subclasses__()
        for subclass in subclasses:
            patch(subclass)

    def defined(kind: Any, /, **options: Any) -> None:
        if announce:
            announce.__func__(kind, **options)
        else:
            super(base, kind).__init_subclass__(**options)
        patch(kind)

    patch(base)
    base.__init_subclass__ = classmethod(defined)
