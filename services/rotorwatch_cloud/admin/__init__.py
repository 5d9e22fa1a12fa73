"""`rotorwatch admin`: each module of this package adds a few subcommands."""

import typer

from rotorwatch_cloud.admin import dead_letters, plant, users

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    help="Manage the cloud. It finds the database as `rotorwatch serve` does.",
)
for _module in (users, plant, dead_letters):
    app.add_typer(_module.app)
