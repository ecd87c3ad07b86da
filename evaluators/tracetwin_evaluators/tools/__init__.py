"""What each tool does. Nothing else decides it."""
