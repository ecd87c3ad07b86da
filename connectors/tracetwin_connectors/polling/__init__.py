"""What the readers of Phoenix, Langfuse and LangSmith share."""
