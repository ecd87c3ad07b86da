"""Decides when verdicts amount to an incident, and keeps the record of incidents."""
