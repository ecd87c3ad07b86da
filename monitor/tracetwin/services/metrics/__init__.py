"""Prometheus metrics: counters of this replica's work, and gauges of what all replicas share."""

from tracetwin.services.metrics.counters import Metrics

__all__ = ["Metrics"]
