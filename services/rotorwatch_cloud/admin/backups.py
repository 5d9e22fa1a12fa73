"""Backup and restore."""

import gzip
import os
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Annotated

import sqlalchemy as sql
import typer

from rotorwatch.errors import InputError
from rotorwatch_cloud.admin.terminal import DataDir, given_before, settings_for
from rotorwatch_cloud.runtime.backup import dump, load
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings, load_settings

app = typer.Typer()

BackupFile = Annotated[Path, typer.Argument(metavar="FILE", help="Or - for a pipe.", allow_dash=True)]
_PIPE = Path("-")


@contextmanager
def _unmigrated(settings: Settings, file: Path) -> Iterator[Cloud]:
    try:
        with closing(Cloud(settings)) as cloud:
            yield cloud
    except sql.exc.DBAPIError as error:
        raise InputError(f"the database failed: {' '.join(str(error.orig).split())}") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error


def _write(cloud: Cloud, target: IO[bytes]) -> None:
    """Only a finished backup gets gzip's trailer, so one that broke off cannot pass for whole."""
    deflater = zlib.compressobj(level=3, wbits=31)
    for line in dump(cloud):
        target.write(deflater.compress(line))
    target.write(deflater.flush())
    target.flush()


@app.command()
def backup(file: BackupFile, data_dir: DataDir = None) -> None:
    """Write the whole database to a file, while the services go on. It holds secrets: keep it private."""
    with _unmigrated(settings_for(data_dir), file) as cloud:
        if file == _PIPE:
            _write(cloud, sys.stdout.buffer)
            return
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:  # an older backup stays until the end
            partial = Path(folder, "partial")
            partial.touch(0o600)
            with partial.open("wb") as target:
                _write(cloud, target)
                os.fsync(target.fileno())
            partial.replace(file)


@app.command()
def restore(file: BackupFile, data_dir: DataDir = None) -> None:
    """Load a backup into an empty database. Edges then resend what it lacks of their last week."""
    with (
        _unmigrated(load_settings(data_dir=data_dir or given_before.get()), file) as cloud,
        gzip.open(sys.stdin.buffer if file == _PIPE else file) as lines,
    ):
        try:
            count = load(cloud, lines)
        except InputError:
            raise
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file}: cut short, damaged or not a backup; nothing was restored") from error
    typer.echo(f"Restored {count} rows.")
