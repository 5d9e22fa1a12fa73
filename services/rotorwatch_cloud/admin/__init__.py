"""`rotorwatch admin`: each module of this package adds a few subcommands."""

from rotorwatch.cli.signal_options import command_app
from rotorwatch_cloud.admin import backups, dead_letters, plant, users

app = command_app()
app.info.help = "Manage the cloud. It finds the database as `rotorwatch serve` does."
for _module in (users, plant, dead_letters, backups):
    app.add_typer(_module.app)
