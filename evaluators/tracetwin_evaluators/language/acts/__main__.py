"""Refits the built-in languages whose examples, or whose fitting code, have changed."""

from tracetwin_evaluators.language.acts.fitting import refit

refit()
