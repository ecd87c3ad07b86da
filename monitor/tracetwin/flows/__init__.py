"""Where to look: the map of an agent's flows, scenarios drawn from it, and diagnosis."""
