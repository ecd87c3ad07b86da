"""Keeps secrets out of the store, and personal data out of whatever leaves it."""
