"""`rotorwatch admin`: each module of this package adds a few subcommands."""

from rotorwatch.cli.signal_options import command_app
from rotorwatch_cloud.admin import backups, dead_letters, plant, users
from rotorwatch_cloud.admin.terminal import DataDir, given_before

app = command_app()


@app.callback()
def admin(data_dir: DataDir = None) -> None:
    """Manage the cloud. It finds the database as `rotorwatch serve` does."""
    given_before.set(data_dir)


for _module in (users, plant, dead_letters, backups):
    app.add_typer(_module.app)
