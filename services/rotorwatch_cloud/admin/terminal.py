"""What the admin's subcommands share: the database, and tables on the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import sqlalchemy as sql
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rotorwatch.errors import InputError
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.settings import load_settings
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.schema import edges

DataDir = Annotated[Path | None, typer.Option(help="Holds the embedded database, as for serve and demo.")]
ItemId = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**53)]


@contextmanager
def opened(data_dir: Path | None) -> Iterator[Cloud]:
    with Cloud(load_settings(data_dir=data_dir)) as cloud:
        yield cloud


@contextmanager
def writing(data_dir: Path | None) -> Iterator[Transaction]:
    with opened(data_dir) as cloud, cloud.write() as tx:
        yield tx


def edge_named(db: sql.Connection, name: str) -> int:
    edge_id = db.scalar(sql.select(edges.c.id).where(edges.c.name == name))
    if edge_id is None:
        raise InputError(f"no edge named {name} has been heard from")
    return int(edge_id)


def show(data_dir: Path | None, query: Selection) -> None:
    with opened(data_dir) as cloud, cloud.read() as db:
        result = db.execute(query)
        names = list(result.keys())
        table = Table(*names, box=None, pad_edge=False)
        for row in result:
            table.add_row(*(Text(_shown(name, value)) for name, value in zip(names, row, strict=True)))
    console = Console()
    (console if console.is_terminal else Console(width=1000)).print(table)


def _shown(column: str, value: Any) -> str:
    if value is None:
        return "-"
    return f"{datetime.fromtimestamp(value, UTC):%Y-%m-%d %H:%MZ}" if column.endswith("_at") else str(value)
