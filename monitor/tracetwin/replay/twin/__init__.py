"""The digital twin: answers an agent's tool calls in a replay, and says how it knew."""
