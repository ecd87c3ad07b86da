"""Running cases, judging the runs and comparing them."""
