"""The config of a Phoenix source."""

from typing import TYPE_CHECKING, ClassVar, Literal
from urllib.parse import unquote

from pydantic import Field, field_validator

from tracetwin_connectors.polling.settings import Key, Url, VendorSettings
from tracetwin_connectors.source import Reader, RequestBudget
from tracetwin_connectors.writer import Writer

if TYPE_CHECKING:
    from tracetwin_connectors.http import VendorApi


class PhoenixSettings(VendorSettings):
    VENDOR = "Phoenix"
    SDK = "phoenix"
    VARIABLE_PREFIXES = ("PHOENIX_", "ARIZE_")
    VARIABLES: ClassVar = {
        "url": ("PHOENIX_ENDPOINT", "PHOENIX_COLLECTOR_ENDPOINT", "PHOENIX_BASE_URL"),
        "api_key": ("PHOENIX_API_KEY",),
        "headers": ("PHOENIX_CLIENT_HEADERS",),
        "project": ("PHOENIX_PROJECT", "PHOENIX_PROJECT_NAME"),
    }

    type: Literal["phoenix"] = "phoenix"
    url: Url = "http://localhost:6006"
    project: str = Field(default="default", min_length=1, coerce_numbers_to_str=True)
    api_key: Key | None = None
    headers: Key | None = None
    """For a proxy in front of Phoenix: name=value,name=value."""

    @field_validator("url")
    @classmethod
    def _drop_collector_path(cls, url: str) -> str:
        return url.removesuffix("/v1/traces")

    @property
    def origin(self) -> str:
        return f"{self.url} {self.project}"

    @property
    def request_headers(self) -> dict[str, str]:
        pairs = self.headers.get_secret_value().split(",") if self.headers else []
        headers = {
            name.strip().title(): unquote(value).strip()
            for name, _, value in (pair.partition("=") for pair in pairs)
            if value
        }
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key.get_secret_value()}"
        return headers

    def projects(self, api: "VendorApi") -> list[dict[str, str]]:
        from tracetwin_connectors.phoenix.project import list_projects

        return [{"name": name, "url": self.url, "project": name} for name in list_projects(api)]

    def open(self, budget: RequestBudget | None = None) -> Reader:
        from tracetwin_connectors.phoenix.reader import PhoenixReader

        return PhoenixReader(self, self.connect(budget), self.project)

    def open_writer(self, budget: RequestBudget | None = None) -> Writer:
        from tracetwin_connectors.phoenix.writer import PhoenixWriter

        return PhoenixWriter(self.connect(budget), self.project)
