"""The gaps in a conversation that checks treat apart from the rest."""

UNANSWERED = "a tool call has no recorded result"
"""It hides no step: all that was said and asked for is there."""
CUT = "a value was over the limit of size or depth, and was cut"
"""Any rule may have been broken in the part that is gone."""
