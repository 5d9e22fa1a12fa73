import gzip
from contextlib import closing

import pytest
from typer.testing import CliRunner

from rotorwatch.errors import InputError
from rotorwatch_cloud import admin
from rotorwatch_cloud.runtime.backup import dump, load
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import schema
from rotorwatch_cloud.store.migrate import migrate_to
from tests.cloud.rig import START, Rig, new_token, verdict


def run(*words, **options):
    return CliRunner().invoke(admin.app, [str(word) for word in words], catch_exceptions=False, **options)


def contents(rig):
    return {
        table.name: rig.rows(table) for table in schema.metadata.sorted_tables if table != schema.installation
    }


def test_a_backup_of_either_database_restores_row_for_row_under_a_new_epoch(rig, postgres, tmp_path):
    before = rig.send(rig.edge.report(START, verdict("P0", "rub")), b"\x00junk").epoch
    new_token(rig.cloud)
    lines = dump(rig.cloud)
    backup, expected = [next(lines)], contents(rig)
    rig.run(1)  # the services go on meanwhile, and none of that is in the backup
    backup += lines

    for target in ({"database_url": postgres.new_database()}, {"data_dir": tmp_path / "restored"}):
        with closing(Cloud(Settings(**target))) as empty:
            load(empty, backup)
        with Rig(**target) as restored:
            assert contents(restored) == expected
            receipt = restored.send(restored.edge.report(START + 1, verdict("P1", "bad_signal")))
            assert receipt.stored and receipt.epoch != before
            assert len(restored.rows(schema.readings)) == 8


def test_a_backup_from_an_older_schema_is_migrated_as_it_is_restored(tmp_path):
    with closing(Cloud(Settings(data_dir=tmp_path / "old"))) as old, old.write() as tx:
        migrate_to(tx.db, "0001")
        tx.db.execute(schema.sites.insert().values(name="works"))
    backup = run("backup", "-", "--data-dir", tmp_path / "old").stdout_bytes
    assert b'"revision":"0001"' in gzip.decompress(backup)
    run("restore", "-", "--data-dir", tmp_path / "new", input=backup)
    with closing(Cloud(Settings(data_dir=tmp_path / "new"))) as new, new.read() as db:
        assert db.execute(schema.sites.select()).all() == [(1, "works")]
        assert db.execute(schema.decisions.select()).all() == []


def test_a_restore_overwrites_nothing_and_a_damaged_backup_restores_nothing(lite, tmp_path):
    file, broken = tmp_path / "backup.gz", tmp_path / "broken.gz"
    run("backup", file, "--data-dir", tmp_path)
    whole = file.read_bytes()
    assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="overwrites nothing"):
        run("restore", file, "--data-dir", tmp_path)
    with pytest.raises(InputError, match="there is no database in"):
        run("backup", file, "--data-dir", tmp_path / "mistyped")
    assert file.read_bytes() == whole
    for content in (whole[:-4], whole[: len(whole) // 2], b"", b"text", gzip.compress(b"{}\n")):
        broken.write_bytes(content)
        with pytest.raises(InputError, match="nothing was restored"):
            run("restore", broken, "--data-dir", tmp_path / "new")
    assert "Restored" in run("restore", file, "--data-dir", tmp_path / "new").output
