"""The replays that the daemon runs, from the request to the stored result."""
