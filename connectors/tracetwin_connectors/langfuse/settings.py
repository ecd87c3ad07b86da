"""The config of a Langfuse source."""

from base64 import b64encode
from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar, Literal
from urllib.parse import quote

from tracetwin_connectors.polling.settings import Key, RequestRate, Url, VendorSettings
from tracetwin_connectors.settings import PollInterval
from tracetwin_connectors.source import Reader, RequestBudget
from tracetwin_connectors.writer import Writer
from tracetwin_evaluators.conversation import Conversation

if TYPE_CHECKING:
    from tracetwin_connectors.http import VendorApi


class LangfuseSettings(VendorSettings):
    VENDOR = "Langfuse"
    SDK = "langfuse"
    VARIABLE_PREFIXES = ("LANGFUSE_",)
    TRACING_OFF: ClassVar = {"LANGFUSE_TRACING_ENABLED": "false"}
    VARIABLES: ClassVar = {
        "url": ("LANGFUSE_BASE_URL", "LANGFUSE_HOST"),
        "public_key": ("LANGFUSE_PUBLIC_KEY",),
        "secret_key": ("LANGFUSE_SECRET_KEY",),
    }

    type: Literal["langfuse"] = "langfuse"
    url: Url = "https://cloud.langfuse.com"
    public_key: Key
    """The pair of keys selects the project."""
    secret_key: Key
    poll: PollInterval = timedelta(minutes=1)
    requests_per_minute: RequestRate = 20
    """The free plan allows an organisation 30."""

    @property
    def origin(self) -> str:
        return f"{self.url} {self.public_key.get_secret_value()}"

    @property
    def request_headers(self) -> dict[str, str]:
        pair = f"{self.public_key.get_secret_value()}:{self.secret_key.get_secret_value()}"
        return {"Authorization": f"Basic {b64encode(pair.encode()).decode()}"}

    def knows_session(self, conversation: Conversation) -> bool:
        # It takes no session from `thread_id` and the like, and the link then leads to a trace.
        page = f"/sessions/{quote(conversation.id, safe='')}"
        return (conversation.url or "").endswith(page)

    def projects(self, api: "VendorApi") -> list[dict[str, str]]:
        from tracetwin_connectors.langfuse.reader import project_name

        return [{"name": project_name(api)}]

    def open(self, budget: RequestBudget | None = None) -> Reader:
        from tracetwin_connectors.langfuse.reader import LangfuseReader

        return LangfuseReader(self, self.connect(budget))

    def open_writer(self, budget: RequestBudget | None = None) -> Writer:
        from tracetwin_connectors.langfuse.writer import LangfuseWriter

        return LangfuseWriter(self.connect(budget))
