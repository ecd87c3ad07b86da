"""The only place that imports litellm, which is slow to load and large."""

import os
from functools import cache
from typing import Any, NamedTuple

from tracetwin.models import ModelError


class Spending(NamedTuple):
    tokens: int
    dollars: float


@cache
def _litellm() -> Any:
    # Otherwise the import fetches prices from GitHub, and loads any .env file that it finds.
    os.environ.update(
        LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION"
    )
    try:
        import litellm
    except ImportError:
        raise ModelError("models need an extra: pip install 'tracetwin[models]'") from None
    litellm.suppress_debug_info = True  # It would print among the JSON lines.
    return litellm


def price(model: str, tokens_in: int, tokens_out: int) -> Spending:
    """A model with no known price costs nothing here, and is held by the other limits."""
    prices = _litellm().model_cost
    known = prices.get(model) or prices.get(model.partition("/")[2]) or {}
    dollars = tokens_in * known.get("input_cost_per_token", 0)
    dollars += tokens_out * known.get("output_cost_per_token", 0)
    return Spending(tokens_in + tokens_out, dollars)


def request_completion(**request: Any) -> tuple[dict[str, Any], Spending | None]:
    """The assistant's message, and what it cost if the provider says."""
    litellm, model = _litellm(), request["model"]
    try:
        # Not every provider takes a seed or a temperature.
        response = litellm.completion(**request, drop_params=True, max_retries=2)
        message = response.choices[0].message
    except Exception as error:
        # A provider's own message may quote the request or the key.
        cause = f"{type(error).__name__} (HTTP {getattr(error, 'status_code', 'unknown')})"
        if "LLM Provider NOT provided" in str(error):
            cause = f"its provider is unknown; write it as in openai/{model}"
        raise ModelError(f"model {model}: {cause}") from None
    calls = [
        {
            "id": call.id,
            "function": {"name": call.function.name, "arguments": call.function.arguments},
        }
        for call in message.tool_calls or ()
    ]
    usage = getattr(response, "usage", None)
    spent = None
    if usage and usage.total_tokens:
        spent = price(model, usage.prompt_tokens, usage.completion_tokens)
    return {"content": message.content, "tool_calls": calls}, spent
