import typer

from tracetwin.alerts.sending import DeliveryError
from tracetwin.cli import options
from tracetwin.config import load_config
from tracetwin.support.terminal import EXIT_FAILED, console, printable
from tracetwin_evaluators.errors import InputError


def test_alert(config: options.ConfigPath = options.DEFAULT_CONFIG) -> None:  # noqa: PT028
    settings, was_refused = load_config(config), False
    if not settings.destinations:
        raise InputError("has no `slack`, `pagerduty`, `alertmanager` or `webhooks`", config)
    labelled = [(each.label(number), each) for number, each in settings.numbered_destinations()]
    for label, destination in sorted(labelled, key=lambda pair: pair[0]):
        try:
            destination.send(destination.test_payload(settings.public_url))
            console().print(f"{label}: sent")
        except DeliveryError as error:
            was_refused = True
            console().print(printable(f"{label}: {error}"), style="red")
    if was_refused:
        raise typer.Exit(EXIT_FAILED)
