"""The config of a LangSmith source."""

from datetime import timedelta
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field, field_validator

from tracetwin_connectors.formats.langsmith import THREAD_KEYS
from tracetwin_connectors.polling.settings import Key, RequestRate, Url, VendorSettings
from tracetwin_connectors.settings import PollInterval
from tracetwin_connectors.source import Reader, RequestBudget
from tracetwin_connectors.writer import Writer
from tracetwin_evaluators.conversation import Conversation

if TYPE_CHECKING:
    from tracetwin_connectors.http import VendorApi


class LangSmithSettings(VendorSettings):
    VENDOR = "LangSmith"
    SDK = "langsmith"
    SCORED_AT_ONCE = 3
    VARIABLE_PREFIXES = ("LANGSMITH_", "LANGCHAIN_")
    TRACING_OFF: ClassVar = {
        f"{prefix}TRACING{end}": "false" for prefix in VARIABLE_PREFIXES for end in ("", "_V2")
    }
    VARIABLES: ClassVar = {
        "url": ("LANGSMITH_ENDPOINT", "LANGCHAIN_ENDPOINT"),
        "api_key": ("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY"),
        "workspace_id": ("LANGSMITH_WORKSPACE_ID", "LANGCHAIN_WORKSPACE_ID"),
        "project": ("LANGSMITH_PROJECT", "LANGCHAIN_PROJECT"),
    }

    type: Literal["langsmith"] = "langsmith"
    url: Url = "https://api.smith.langchain.com"
    project: str = Field(default="default", min_length=1, coerce_numbers_to_str=True)
    api_key: Key
    workspace_id: Key | None = None
    """Needed with a key that is scoped to an organisation."""
    poll: PollInterval = timedelta(seconds=30)
    requests_per_minute: RequestRate = 600
    """A third of what LangSmith's cloud allows."""

    @field_validator("url")
    @classmethod
    def _drop_api_path(cls, url: str) -> str:
        return url.removesuffix("/api/v1").removesuffix("/api")

    @property
    def origin(self) -> str:
        return f"{self.url} {self.project}"

    @property
    def request_headers(self) -> dict[str, str]:
        keys = {"X-Api-Key": self.api_key, "X-Tenant-Id": self.workspace_id}
        return {name: key.get_secret_value() for name, key in keys.items() if key}

    def knows_session(self, conversation: Conversation) -> bool:
        return any(conversation.metadata.get(key) == conversation.id for key in THREAD_KEYS)

    def projects(self, api: "VendorApi") -> list[dict[str, str]]:
        from tracetwin_connectors.langsmith.projects import list_projects

        return [{"name": project.name, "project": project.name} for project in list_projects(api)]

    def open(self, budget: RequestBudget | None = None) -> Reader:
        from tracetwin_connectors.langsmith.reader import LangSmithReader

        return LangSmithReader(self, self.connect(budget), self.project)

    def open_writer(self, budget: RequestBudget | None = None) -> Writer:
        from tracetwin_connectors.langsmith.writer import LangSmithWriter

        return LangSmithWriter(self.connect(budget), self.project)
