"""Messages that ingest could not store."""

from typing import Annotated

import sqlalchemy as sql
import typer

from rotorwatch_cloud.admin.terminal import DataDir, edge_named, opened, show, writing
from rotorwatch_cloud.ingest.storing import replay
from rotorwatch_cloud.store.schema import dead_letters, edges

app = typer.Typer()


@app.command("dead-letters")
def list_dead_letters(data_dir: DataDir = None) -> None:
    """Count the dead letters by edge and reason."""
    totals = sql.func.count().label("count"), sql.func.max(dead_letters.c.received_at).label("latest_at")
    query = sql.select(edges.c.name.label("edge"), *totals, dead_letters.c.reason)
    joined = query.join(edges, edges.c.id == dead_letters.c.edge_id)
    show(data_dir, joined.group_by(edges.c.name, dead_letters.c.reason).order_by(edges.c.name))


@app.command()
def replay_dead_letters(
    edge: Annotated[str | None, typer.Option(help="Only this edge's.")] = None, data_dir: DataDir = None
) -> None:
    """Try the dead letters again, after an upgrade or a repair."""
    with opened(data_dir) as cloud:
        with cloud.read() as db:
            which = [dead_letters.c.edge_id == edge_named(db, edge)] if edge else []
        stored, failed = replay(cloud, *which)
    typer.echo(f"{stored} stored, {failed} still dead.")


@app.command()
def discard_dead_letters(edge: str, data_dir: DataDir = None) -> None:
    """Delete an edge's dead letters for good."""
    with writing(data_dir) as tx:
        discarded = tx.db.execute(
            dead_letters.delete().where(dead_letters.c.edge_id == edge_named(tx.db, edge))
        )
    typer.echo(f"{discarded.rowcount} discarded.")
