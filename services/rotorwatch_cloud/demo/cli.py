"""`rotorwatch demo`."""

import os
import time
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from rotorwatch.cli.signal_options import command_app
from rotorwatch.operation.folder_lock import held_alone
from rotorwatch.operation.logs import configure_logs
from rotorwatch.operation.shutdown import stop_on_signals

app = command_app()


@app.command()
def demo(
    port: Annotated[
        int, typer.Option(min=0, max=65_535, help="Of the dashboard and API; 0 takes a free one.")
    ] = 8000,
    data_dir: Annotated[Path, typer.Option(help="Holds its state, and goes on from it.")] = Path(".demo"),
    duration: Annotated[
        float | None, typer.Option(min=0, help="Seconds to run. Default: until Ctrl-C.")
    ] = None,
) -> None:
    """Run a simulated plant end to end: an edge agent, and the cloud on SQLite and a broker of its own."""
    interrupted = stop_on_signals()
    os.environ.setdefault("ROTORWATCH_LOG_LEVEL", "warning")
    configure_logs("demo")

    from rotorwatch_cloud.demo.edge import running_edge
    from rotorwatch_cloud.demo.narration import Narrator, demo_token
    from rotorwatch_cloud.runtime.cloud import Cloud
    from rotorwatch_cloud.services import SERVICES, hosting
    from rotorwatch_cloud.settings import Settings

    # Not from the environment, which may point at a real plant's database.
    settings = Settings.model_construct(
        data_dir=data_dir, port=port, embedded_broker_port=0, clear_after_s=60
    )
    with Cloud(settings) as cloud, held_alone(data_dir, "another demo is running in it", 0):
        token, narrator = demo_token(cloud, data_dir / "token"), Narrator(cloud)
        with hosting(cloud, list(SERVICES), Event()) as host:
            assert host.broker and host.url
            with running_edge(data_dir, host.broker, host.url) as edge:
                narrator.welcome(host.url, token, data_dir)
                ends_at = time.monotonic() + (float("inf") if duration is None else duration)
                while not interrupted.wait(0.25) and time.monotonic() < ends_at:
                    narrator.tell_news()
                    if edge.poll() is not None or not host.healthy():
                        typer.echo(f"Part of the demo has ended: see {data_dir / 'edge.log'}", err=True)
                        raise typer.Exit(1)
