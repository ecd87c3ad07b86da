"""Reading from and writing back to LangSmith."""
