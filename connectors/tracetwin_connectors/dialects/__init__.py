"""Messages in any dialect, read into items. A new dialect is one module, listed here."""

from tracetwin_connectors.dialects import (
    anthropic,
    bedrock,
    gemini,
    genai,
    langchain,
    openai,
    vercel,
)

DIALECTS = [
    module.DIALECT for module in (openai, anthropic, gemini, bedrock, langchain, genai, vercel)
]
