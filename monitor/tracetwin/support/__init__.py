"""Plumbing that knows nothing of the product: the terminal, logs, JUnit and addresses."""
