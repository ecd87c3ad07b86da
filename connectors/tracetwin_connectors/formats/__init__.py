"""Each vendor's rows, from its API or its exports, as neutral spans."""
