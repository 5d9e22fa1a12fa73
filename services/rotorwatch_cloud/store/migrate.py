"""Bringing a database to this version's schema."""

from pathlib import Path

from sqlalchemy import Connection, Engine

from rotorwatch.errors import InputError
from rotorwatch_cloud.store import dialect, postgres

MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(engine: Engine) -> None:
    """Replicas that start together take turns, and a migration that fails changes nothing."""
    with engine.begin() as db:
        migrate_to(db, "head")


def migrate_to(db: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    postgres.be_patient(db)
    dialect.lock(db, "migrate")
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, revision)
    except CommandError as error:
        raise InputError(f"the database was written by a newer Rotorwatch: {error}") from error
