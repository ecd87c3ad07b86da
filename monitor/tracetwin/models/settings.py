from datetime import timedelta

from pydantic import Field, SecretStr

from tracetwin_evaluators.options import Duration, Options


class Budget(Options):
    """The most that all replicas together use in a UTC day.

    Calls and tokens are capped as well as money, because not every model has a known price.
    """

    calls: int = Field(default=2_000, ge=0)
    tokens: int = Field(default=5_000_000, ge=0)
    dollars: float = Field(default=10, ge=0)


class ModelSettings(Options):
    name: str
    """As litellm spells it, such as openai/gpt-4o-mini."""
    api_base: str | None = None
    api_key: SecretStr | None = None
    """By default, the provider's usual environment variable."""
    timeout: Duration = timedelta(seconds=90)
    max_tokens: int = Field(default=2048, ge=1)
    """The longest response."""
    parallel: int = Field(default=8, ge=1)
    """Requests at a time, in each process."""
    budget: Budget = Field(default_factory=Budget)
