"""The only place that imports litellm, which is slow to load and large."""

import os
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from tracetwin.models import ModelError

_ASKED_FOR_PRICES = ("ollama", "lemonade/", "huggingface/", "github_copilot/", "chatgpt/")
"""litellm would call these providers, or log in to them, only to find that it has no price."""


class Spending(NamedTuple):
    tokens: int
    dollars: float


class FailedTryError(ModelError):
    may_pass = False
    """Whether another try could succeed."""
    retry_after = 0.0

    def __init__(self, message: str, spent: Spending | None) -> None:
        """`spent` is None where nobody knows."""
        super().__init__(message)
        self.spent = spent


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
    litellm, dollars = _litellm(), 0.0
    if not model.startswith(_ASKED_FOR_PRICES):
        with suppress(Exception):  # litellm has no narrower one for a model that it doesn't know.
            dollars = sum(
                litellm.cost_per_token(
                    model=model, prompt_tokens=tokens_in, completion_tokens=tokens_out
                )
            )
    return Spending(tokens_in + tokens_out, dollars)


def qualified(recorded: str, configured: str) -> str:
    """Google's SDKs record a bare name, which litellm takes for Vertex AI's or doesn't know."""
    name = recorded.removeprefix("models/")
    if recorded == configured or not name.startswith("gemini-"):
        return recorded
    return (
        f"vertex_ai/{name}"
        if configured.startswith(("vertex_ai/", "gemini-"))
        else f"gemini/{name}"
    )


def request_completion(**request: Any) -> tuple[dict[str, Any], Spending | None]:
    """One try. The assistant's message, and what it cost if the provider says."""
    litellm, model = _litellm(), request["model"]
    try:
        # Not every provider takes a seed or a temperature, and litellm retries only some.
        response = litellm.completion(**request, drop_params=True, max_retries=0)
        choice = response.choices[0]
        message = choice.message
    except Exception as error:
        raise _failure(model, error) from None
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
    is_cut = choice.finish_reason in ("length", "content_filter")
    if is_cut and (calls or not (message.content or "").strip()):
        remedy = "raise max_tokens" if choice.finish_reason == "length" else "it was filtered"
        raise FailedTryError(
            f"model {model}: its answer ended before it was of use; {remedy}", spent
        )
    return {"content": message.content, "tool_calls": calls}, spent


def _failure(model: str, error: Exception) -> FailedTryError:
    # A provider's own message may quote the request or the key.
    status = getattr(error, "status_code", None)
    cause = f"{type(error).__name__} (HTTP {status or 'unknown'})"
    if "LLM Provider NOT provided" in str(error):
        cause = f"its provider is unknown; write it as in openai/{model}"
    # A request that timed out may still be answered, and billed.
    spent = None if isinstance(error, _litellm().Timeout) else Spending(0, 0)
    failure = FailedTryError(f"model {model}: {cause}", spent)
    failure.may_pass = type(status) is int and (status in (408, 409, 429) or status >= 500)
    with suppress(TypeError, ValueError):
        headers = getattr(error, "litellm_response_headers", None) or {}
        failure.retry_after = float(headers.get("retry-after", 0))
    return failure
