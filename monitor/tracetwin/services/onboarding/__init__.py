"""The first five minutes: writing a config, and saying what is wrong with one."""
