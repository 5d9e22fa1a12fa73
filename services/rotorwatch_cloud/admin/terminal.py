"""What the admin's subcommands share: the database, and tables on the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import sqlalchemy as sql
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rotorwatch.errors import InputError
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.settings import Settings, load_settings
from rotorwatch_cloud.store.dialect import Selection
from rotorwatch_cloud.store.schema import edges

DataDir = Annotated[Path | None, typer.Option(help="Holds the embedded database, as for serve and demo.")]
ItemId = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**53)]


given_before: ContextVar[Path | None] = ContextVar("given_before", default=None)
"""A --data-dir that stood before the subcommand."""


Making = Literal["never", "if named", "first admin"]
"""When a command may make a new database. The current folder may be a slip, so a person is asked first."""


def settings_for(data_dir: Path | None, making: Making = "never") -> Settings:
    settings = load_settings(data_dir=data_dir or given_before.get())
    if settings.database_url or (settings.data_dir / "cloud.db").is_file():
        return settings
    missing = f"there is no database in {settings.data_dir.absolute()}"
    named = making != "never" and "data_dir" in settings.model_fields_set
    asked = f"rotorwatch: {missing}. Make a new one?"
    if not (
        named or (making == "first admin" and (not sys.stdin.isatty() or typer.confirm(asked, err=True)))
    ):
        raise InputError(
            f"{missing}: give --data-dir, set ROTORWATCH_DATABASE_URL, or start `rotorwatch serve` here first"
        )
    typer.echo(f"Making a new database in {settings.data_dir.absolute()}", err=True)
    return settings


@contextmanager
def opened(data_dir: Path | None, making: Making = "never") -> Iterator[Cloud]:
    with Cloud(settings_for(data_dir, making)) as cloud:
        yield cloud


@contextmanager
def writing(data_dir: Path | None, making: Making = "never") -> Iterator[Transaction]:
    with opened(data_dir, making) as cloud, cloud.write() as tx:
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
