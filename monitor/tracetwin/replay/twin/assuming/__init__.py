"""Answers that nothing shows, made up so that they fit all that is known."""
