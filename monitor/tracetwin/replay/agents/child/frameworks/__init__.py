"""An adapter for each agent framework, named as its key in the agent's settings.

`intercept_tools()` patches the framework before the user's code is imported. `responder(built)`
starts one conversation and gives `respond(text)`; either may be asynchronous. `built` is what the
user named or, unless the adapter sets `RUNS_THE_TARGET`, what a function so named returns.
"""
