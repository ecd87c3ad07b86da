"""CEL expressions over a conversation, or over one call and what was known when it was made."""
