"""Adapters that put an agent on the line and send its tool calls to the twin."""
