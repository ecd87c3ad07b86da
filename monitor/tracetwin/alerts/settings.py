"""Every kind of destination, under its key in the config."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from tracetwin.alerts.alertmanager import Alertmanager
from tracetwin.alerts.destination import Destination
from tracetwin.alerts.pagerduty import PagerDuty
from tracetwin.alerts.slack import SlackSettings
from tracetwin.alerts.webhook import Webhook
from tracetwin_evaluators.options import Options, key_error


def _listed(value: object) -> object:
    return [value] if isinstance(value, dict) else value


class AlertSettings(Options):
    slack: SlackSettings | None = None
    webhooks: list[Webhook] = Field(default_factory=list)
    pagerduty: Annotated[list[PagerDuty], BeforeValidator(_listed)] = Field(default_factory=list)
    alertmanager: Annotated[list[Alertmanager], BeforeValidator(_listed)] = Field(
        default_factory=list
    )

    @model_validator(mode="after")
    def _destination_names_are_unique(self) -> Self:
        names = Counter((key, entry.name) for key, entry in self.alert_entries() if entry.name)
        for (key, name), count in names.items():
            if count > 1:
                raise key_error(key, f'more than one entry is named "{name}"')
        return self

    def alert_entries(self) -> Iterator[tuple[str, Destination]]:
        """Each with its key, the routes that lead nowhere included."""
        for key in AlertSettings.model_fields:
            value = getattr(self, key) or []
            for entry in value if isinstance(value, list) else value.all_routes:
                yield key, entry

    @property
    def destinations(self) -> list[Destination]:
        return [entry for _, entry in self.alert_entries() if entry.address]

    def numbered_destinations(self) -> Iterator[tuple[int, Destination]]:
        """Each kind is counted from 1."""
        numbers: Counter[str] = Counter()
        for destination in self.destinations:
            numbers[destination.kind] += 1
            yield numbers[destination.kind], destination
