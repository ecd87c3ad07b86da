"""The settings that every vendor's source has."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import closing
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, ValidationError, model_validator

from tracetwin_connectors.settings import SourceSettings
from tracetwin_connectors.source import RequestBudget, SourceError
from tracetwin_connectors.writer import Writer
from tracetwin_evaluators.conversation import Conversation
from tracetwin_evaluators.options import Options, key_error

if TYPE_CHECKING:
    from tracetwin_connectors.http import VendorApi


def _check_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should begin with http:// or https:// and a host")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("should hold no user, password, query or fragment")
    return parts.geturl().rstrip("/")


def _check_key(key: SecretStr) -> SecretStr:
    # A key pasted with a line break would otherwise be quoted in an error about its header.
    text = key.get_secret_value().strip().strip("\"'")
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("should be one line of ASCII text")
    return SecretStr(text)


Url = Annotated[str, AfterValidator(_check_url)]
Key = Annotated[SecretStr, AfterValidator(_check_key)]
RequestRate = Annotated[float, Field(ge=1, allow_inf_nan=False)]


class WriteBack(Options):
    scores: bool = False
    """Show each check's pass or fail on the vendor's trace or session."""
    dataset: str | None = Field(default=None, min_length=1)
    """The vendor's dataset that pseudonymised cases are added to."""


class VendorSettings(SourceSettings):
    VENDOR: ClassVar[str]
    SDK: ClassVar[str]
    """The module that adds to a dataset."""
    SCORED_AT_ONCE: ClassVar[int] = 50
    """How many conversations' scores one delivery carries."""
    VARIABLES: ClassVar[dict[str, tuple[str, ...]]]
    """The environment variables that stand in for a missing key, the first that is set."""

    url: Url
    requests_per_minute: RequestRate | None = None
    """The pace of all sources that share an account."""
    account: str | None = None
    """Sources with the same account share a request budget. By default it is the server."""
    write_back: WriteBack = WriteBack()

    @model_validator(mode="before")
    @classmethod
    def _fill_from_environment(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = cls._from_variables(os.environ) | data
        for key, names in cls.VARIABLES.items():
            if key not in data and cls.model_fields[key].is_required():
                raise ValueError(f'set {names[0]} in the environment, or "{key}" here')
        return data

    @model_validator(mode="after")
    def _require_sdk(self) -> Self:
        if self.write_back.dataset and not find_spec(self.SDK):
            raise key_error("write_back", f"a dataset needs: pip install 'tracetwin[{self.type}]'")
        return self

    @classmethod
    def _from_variables(cls, environ: Mapping[str, str]) -> dict[str, str]:
        return {
            key: environ[name]
            for key, names in cls.VARIABLES.items()
            for name in reversed(names)
            if environ.get(name, "").strip()
        }

    @classmethod
    def discover(cls, environ: Mapping[str, str]) -> list[dict[str, Any]]:
        given = cls._from_variables(environ)
        required = {key for key in cls.VARIABLES if cls.model_fields[key].is_required()}
        if not given or not required <= given.keys():
            return []
        try:
            settings = cls.model_validate(given)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = error["msg"].removeprefix("Value error, ")
            raise SourceError(f"{cls.VARIABLES[str(error['loc'][0])][0]} {cause}") from None
        with closing(settings.connect(None)) as api:
            return [{"type": settings.type, **entry} for entry in settings.projects(api)]

    def knows_session(self, conversation: Conversation) -> bool:
        """Whether the vendor too groups the conversation's traces under its id."""
        return not self.session_attribute

    def connect(self, budget: RequestBudget | None) -> "VendorApi":
        from tracetwin_connectors.http import VendorApi

        account = self.account or urlsplit(self.url).netloc
        return VendorApi(
            self.VENDOR, self.url, self.request_headers, budget, account, self.requests_per_minute
        )

    @property
    @abstractmethod
    def request_headers(self) -> dict[str, str]: ...

    @abstractmethod
    def projects(self, api: "VendorApi") -> list[dict[str, str]]:
        """For each project within reach, a `name` and the keys that select it."""

    @abstractmethod
    def open_writer(self, budget: RequestBudget | None = None) -> Writer: ...
