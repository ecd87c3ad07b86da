"""Checks production traces, alerts on regressions and replays the failures."""
