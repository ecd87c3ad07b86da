from tracetwin import alerts, writeback
from tracetwin.alerts.outbox import Channel
from tracetwin.daemon.budget import SharedBudget
from tracetwin.runtime import Runtime


def all_channels(runtime: Runtime) -> dict[str, Channel]:
    """Everywhere that the outbox delivers to: pagers, and the vendors that verdicts go back to."""
    vendors = writeback.channels(runtime.config, runtime.database, SharedBudget(runtime))
    return alerts.channels(runtime.config) | vendors
