import typer

from tracetwin.cli.arguments import DEFAULT_CONFIG, ConfigPath
from tracetwin.support.terminal import EXIT_FAILED, console, printable


def test_alert(config: ConfigPath = DEFAULT_CONFIG) -> None:  # noqa: PT028
    """Send a test message to every Slack route and webhook. Exits with 1 if one refuses it."""
    from tracetwin.config import load_config
    from tracetwin.services.outgoing.destinations import send_tests
    from tracetwin_evaluators.errors import InputError

    outcomes = send_tests(load_config(config))
    if not outcomes:
        raise InputError("has no `slack` and no `webhooks` to send to", config)
    for channel, error in outcomes.items():
        console().print(printable(f"{channel}: {error or 'sent'}"), style="red" if error else "")
    if any(outcomes.values()):
        raise typer.Exit(EXIT_FAILED)
