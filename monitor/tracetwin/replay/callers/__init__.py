"""Simulated callers: the other side of a replay."""
