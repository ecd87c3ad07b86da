"""Where to look: the map of an agent's flows, and scenarios drawn from it."""
