"""Holds what an agent states against the records that its tools returned."""
