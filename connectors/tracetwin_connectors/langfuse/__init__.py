"""Reading from and writing back to Langfuse."""
