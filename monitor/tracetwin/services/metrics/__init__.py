"""Prometheus metrics: counters of this replica's work, and gauges of what all replicas share."""
