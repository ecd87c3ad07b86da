"""Replaces the personal data that was found, in every form, and checks that none is left."""
