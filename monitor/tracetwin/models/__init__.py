"""Language models, which are optional: under a budget, pseudonymised and repeatable."""


class ModelError(Exception):
    """No answer could be had. The message holds no secret and no conversation text."""
