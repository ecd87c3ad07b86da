"""Language models, which are optional: under a budget, pseudonymised and repeatable."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracetwin.models.model import Model

__all__ = ["Model", "ModelError"]


class ModelError(Exception):
    """No answer could be had. The message holds no secret and no conversation text."""


def __getattr__(name: str) -> object:
    # Loaded late, so that reading a model's settings doesn't import the store.
    if name != "Model":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tracetwin.models.model import Model

    return Model
