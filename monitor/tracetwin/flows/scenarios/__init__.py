"""New cases, spliced from passing conversations along a weighted walk of the flow graph."""
