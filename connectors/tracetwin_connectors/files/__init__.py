"""Exports and conversations as users save them."""
