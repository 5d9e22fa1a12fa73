"""Routes' secrets are in neither the database nor a backup, and no key's story ends in silence."""

import stat
from contextlib import closing

import pytest

from rotorwatch.errors import InputError
from rotorwatch_cloud.notifications.tables import routes
from rotorwatch_cloud.runtime.backup import dump, load
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings, load_settings
from rotorwatch_cloud.store.migrate import migrate_to
from tests.cloud.notifications.steps import add_route, change_route, notify
from tests.cloud.rig import MINUTE, Rig, new_token, verdict

OLD, NEW = "o" * 32, "n" * 32


def backup_of(rig):
    return b"".join(dump(rig.cloud))


def alarm(rig):
    rig.send(rig.edge.manifest())
    rig.run(1, verdict("P0", "rub"))
    notify(rig)


def store_as_released(settings, url):
    with closing(Cloud(Settings(**settings))) as cloud, cloud.write() as tx:
        migrate_to(tx.db, "0003")
        tx.db.exec_driver_sql(
            "INSERT INTO notification_routes (name, url, service, min_grade, escalate_after_s, time_zone, "
            f"enabled) VALUES ('shift', '{url}', 'JSON', 2, 0, 'UTC', true)"
        )


def test_no_secret_is_in_a_backup_or_in_the_database_file(rig, webhook, mailbox, tmp_path):
    signing_secret = add_route(rig, webhook.plain_url())["signing_secret"]
    account = mailbox.account | {"user": "watch", "password": webhook.secret}
    rig.api.post("mail-server", json=account).raise_for_status()
    webhook.status = 500
    alarm(rig)
    stored = backup_of(rig) + b"".join(file.read_bytes() for file in tmp_path.glob("cloud.db*"))
    assert webhook.requests and b"Signed webhook" in stored
    assert webhook.secret.encode() not in stored and signing_secret[6:].encode() not in stored


def test_a_route_of_the_released_version_goes_on_and_is_encrypted(database, webhook):
    store_as_released(database, webhook.url())
    with Rig(**database) as rig:
        alarm(rig)
        assert len(webhook.received) == 1 and webhook.secret.encode() not in backup_of(rig)
        assert rig.items("notification-routes")[0]["encrypted"]


def test_postgres_without_a_key_serves_its_old_routes_and_stores_no_new_one_in_clear(postgres, webhook):
    store_as_released({"database_url": postgres.url}, webhook.url())
    with Rig(database_url=postgres.url, secret_key=None) as rig:
        alarm(rig)
        (route,) = rig.items("notification-routes")
        assert len(webhook.received) == 1 and not route["encrypted"]
        assert change_route(rig, route, min_grade=3)["min_grade"] == 3
        refused = rig.api.post("notification-routes", json={"name": "new", "url": webhook.url()})
        assert refused.status_code == 409 and "ROTORWATCH_SECRET_KEY" in refused.text


def test_a_key_is_replaced_by_giving_both_for_a_while(database, webhook, mailbox):
    with Rig(**database, secret_key=OLD) as rig:
        add_route(rig, webhook.plain_url())
        add_route(rig, "ann@example.com", "mail")
        rig.api.post("mail-server", json=mailbox.account)
    with Rig(**database, secret_key=f"{NEW},{OLD}\n") as rig:
        notify(rig)
        renewed = rig.rows(routes)
        notify(rig)
        assert rig.rows(routes) == renewed
    with Rig(**database, secret_key=NEW) as rig:
        alarm(rig)
    assert (len(webhook.received), len(mailbox)) == (1, 1)


@pytest.mark.parametrize("remedy", ["the key is found", "the address is entered again"])
def test_a_restore_without_its_key_says_so_at_once_and_loses_no_alert(lite, webhook, tmp_path, remedy):
    route = add_route(lite, webhook.plain_url())
    key_file, elsewhere = tmp_path / "secret.key", {"data_dir": tmp_path / "restored"}
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    with closing(Cloud(Settings(**elsewhere))) as empty:
        load(empty, dump(lite.cloud))
    with Rig(**elsewhere) as rig:
        rig.api = rig.client(new_token(rig.cloud, name="restorer"))
        notify(rig)
        assert "encrypted with another key" in rig.items("notification-routes")[0]["error"]
        alarm(rig)
        notify(rig, 10 * MINUTE)
        assert not webhook.received and rig.alerts()[-1].condition == "route_failing"
        if remedy == "the address is entered again":
            assert change_route(rig, route, url=webhook.plain_url())["signing_secret"]
    with Rig(**elsewhere, secret_key=key_file.read_text() if remedy == "the key is found" else None) as again:
        again.now = rig.now
        notify(again)
        notify(again)
        assert len(webhook.received) == 1 and not again.alerts()[-1].active


def test_a_short_key_is_refused_and_not_quoted():
    with pytest.raises(InputError, match="32 characters") as refusal:
        load_settings(secret_key="hunter2")
    assert "hunter2" not in str(refusal.value)
