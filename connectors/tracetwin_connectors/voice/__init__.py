"""Voice calls: who spoke when, what the caller waited for, and how the call ended."""
