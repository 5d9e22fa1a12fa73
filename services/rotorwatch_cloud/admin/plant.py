"""Machines and edges."""

from typing import Literal

import sqlalchemy as sql
import typer
from pydantic import TypeAdapter, ValidationError

from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Name
from rotorwatch_cloud.admin.terminal import DataDir, ItemId, edge_named, opened, show, writing
from rotorwatch_cloud.ingest import manifests
from rotorwatch_cloud.ingest.storing import replay
from rotorwatch_cloud.runtime.cloud import renew_epoch
from rotorwatch_cloud.runtime.work import NO_NEW_REPORTS, mark
from rotorwatch_cloud.store.schema import dead_letters, edges, machines, points, sites, work

app = typer.Typer()


@app.command("machines")
def list_machines(data_dir: DataDir = None) -> None:
    """List the machines, and the edge that owns each."""
    owners = sites.c.name.label("site"), edges.c.name.label("edge")
    query = sql.select(machines.c.id, machines.c.name, *owners, machines.c.retired)
    show(data_dir, query.select_from(machines.join(sites).join(edges)).order_by(machines.c.id))


@app.command()
def move_machine(machine_id: ItemId, edge: str, data_dir: DataDir = None) -> None:
    """Give a machine to another edge, and store the reports that that edge was refused."""
    with opened(data_dir) as cloud:
        with cloud.write() as tx:
            edge_id = edge_named(tx.db, edge)
            if not tx.db.scalar(sql.select(machines.c.id).where(machines.c.id == machine_id)):
                raise InputError(f"there is no machine {machine_id}; `rotorwatch admin machines` lists them")
            manifests.move_machine(tx, machine_id, edge_id)
        stored, _ = replay(cloud, dead_letters.c.edge_id == edge_id)
    typer.echo(f"Moved to {edge}; {stored} of its dead letters are now stored.")


@app.command()
def rename(
    kind: Literal["site", "machine", "point"], item_id: ItemId, name: str, data_dir: DataDir = None
) -> None:
    """Rename something and keep its id and history. Do this first, then change the edge's config."""
    try:
        name = TypeAdapter(Name).validate_python(name)
    except ValidationError as error:
        raise InputError(f"name: {first_problem(error)}") from error
    with writing(data_dir) as tx:
        manifests.rename(tx, {"site": sites, "machine": machines, "point": points}[kind], item_id, name)


@app.command()
def retire_edge(edge: str, data_dir: DataDir = None) -> None:
    """Stop expecting an edge and its machines. Their history stays, and they return if it does."""
    with writing(data_dir) as tx:
        edge_id = edge_named(tx.db, edge)
        tx.db.execute(edges.update().where(edges.c.id == edge_id).values(retired=True))
        own = machines.update().where(machines.c.edge_id == edge_id).values(retired=True)
        mark(tx, "detection", dict.fromkeys(tx.db.scalars(own.returning(machines.c.id)), NO_NEW_REPORTS))


@app.command()
def failing_work(data_dir: DataDir = None) -> None:
    """List the machines that a service cannot process. Each is retried at least every five minutes."""
    query = sql.select(machines.c.name, *work.c["stage", "failures", "retry_at", "error"])
    show(data_dir, query.join(machines, machines.c.id == work.c.machine_id).where(work.c.failures > 0))


@app.command()
def new_epoch(data_dir: DataDir = None) -> None:
    """Have every edge resend its last week: for after restoring a disk snapshot or a copied SQLite file."""
    with writing(data_dir) as tx:
        renew_epoch(tx)
