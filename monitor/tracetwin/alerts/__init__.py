"""Tells people about incidents. Names load on first use, so that settings import quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracetwin.alerts.announcing import post_replay_result
    from tracetwin.alerts.destinations import channels

__all__ = ["channels", "post_replay_result"]

_MODULES = {"channels": "destinations", "post_replay_result": "announcing"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
