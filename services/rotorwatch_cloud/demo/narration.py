"""What the demo gives its visitor: a way in, and the alerts as they come."""

import shlex
import time
from pathlib import Path

import sqlalchemy as sql
import typer

from rotorwatch.operation.durable import write_whole
from rotorwatch_cloud import accounts
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.schema import alerts, audit

USER = "demo"


def demo_token(cloud: Cloud, file: Path) -> str:
    """The token in `file`, or a new one if that is no longer good. Its user has no password."""
    token = file.read_text(errors="replace").strip() if file.is_file() else ""
    with cloud.write() as tx:
        if accounts.authenticate(tx.db, token, tx.now):
            return token
        user = accounts.find_user(tx.db, USER)
        token = accounts.issue_token(
            tx, user.id if user else accounts.add_user(tx, USER, "admin", None), USER
        ).token
    write_whole(file, token.encode(), 0o600)
    return token


class Narrator:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        with cloud.read() as db:
            self._told = db.scalar(sql.select(sql.func.max(audit.c.id))) or 0

    def welcome(self, url: str, token: str, data_dir: Path) -> None:
        token_file = shlex.quote(str(data_dir / "token"))
        typer.echo(
            "Rotorwatch is watching a simulated plant. Ctrl-C ends it.\n\n"
            f"  Dashboard  {url}/#token={token}\n"
            f'  REST       curl -H "Authorization: Bearer $(cat {token_file})" {url}/api/v1/alerts\n'
        )

    def tell_news(self) -> None:
        query = sql.select(audit, alerts.c.title).join(alerts, alerts.c.id == audit.c.alert_id)
        with self._cloud.read() as db:
            for entry in db.execute(query.where(audit.c.id > self._told).order_by(audit.c.id)):
                self._told, at = entry.id, time.strftime("%H:%M:%S", time.localtime(entry.at))
                typer.echo(f"{at}  alert {entry.alert_id} {entry.action}, grade {entry.grade}  {entry.title}")
