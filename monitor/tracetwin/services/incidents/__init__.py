"""Incidents in the store: opened by the detector, diagnosed, and acted on by people."""
