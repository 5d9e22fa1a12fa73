"""`rotorwatch serve`."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from rotorwatch.cli.signal_options import command_app
from rotorwatch.errors import InputError
from rotorwatch.operation.logs import configure_logs
from rotorwatch.operation.shutdown import stop_on_signals

log = logging.getLogger(__name__)
app = command_app()


@app.command()
def serve(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SERVICE]...",
            help="ingest, detection, diagnosis, health, alerts, notifications or api. Default: all.",
        ),
    ] = None,
    port: Annotated[int | None, typer.Option(help="Of the API, or of another service's probes.")] = None,
    data_dir: Annotated[Path | None, typer.Option(help="Holds the embedded database.")] = None,
) -> None:
    """Run the cloud, or some of its services. Settings come from ROTORWATCH_* environment variables.

    With none set, everything runs in this process on SQLite and a broker of its own, on loopback.
    """
    from rotorwatch_cloud.runtime.cloud import Cloud
    from rotorwatch_cloud.services import SERVICES, hosting, open_when_writable
    from rotorwatch_cloud.settings import load_settings

    stop = stop_on_signals()
    configure_logs("+".join(names or ["cloud"]))
    settings = load_settings(port=port, data_dir=data_dir)
    if unknown := set(names or ()) - set(SERVICES):
        raise InputError(f"there is no service named {min(unknown)}; use one of: {', '.join(SERVICES)}")
    if names and set(names) < set(SERVICES) and not settings.database_url:
        raise InputError("services that run apart share Postgres: set ROTORWATCH_DATABASE_URL")
    settings.refuse_clear_text(serves_api=not names or "api" in names)
    with closing(Cloud(settings)) as cloud:
        if not open_when_writable(cloud, stop):
            return
        with hosting(cloud, list(dict.fromkeys(names or SERVICES)), stop) as host:
            log.info("started", extra={"api": host.url, "broker": host.broker and host.broker.url})
            if host.url:
                typer.echo(f"Rotorwatch is at {host.url}")
            while not stop.wait(1.0):
                if not host.healthy() and not stop.is_set():
                    log.error("a service has ended, so this process ends too")
                    raise typer.Exit(1)
    log.info("stopped")
