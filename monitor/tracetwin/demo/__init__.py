"""A sample insurance agent with its callers, and the story that `tracetwin demo` tells of them.

Nothing outside this package knows about it: it is monitored through its spans, like any agent.
"""
