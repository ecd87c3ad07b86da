"""What a tool does, and whether a call of it failed. Nothing else decides either."""
