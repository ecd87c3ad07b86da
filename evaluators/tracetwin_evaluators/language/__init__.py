"""Reads what people say and type: words, sentences, values, and what a sentence does."""
