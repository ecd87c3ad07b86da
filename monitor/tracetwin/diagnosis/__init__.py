"""For a group of like failures: why, where in the prompt, a fix, and the case that guards it."""
