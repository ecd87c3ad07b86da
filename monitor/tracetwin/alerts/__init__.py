"""Tells people about incidents."""
