"""The always-on part: it polls, settles, evaluates, stores and tidies up."""
