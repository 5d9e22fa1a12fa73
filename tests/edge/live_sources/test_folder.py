import os
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from rotorwatch.simulation.racks.folder import Player, system1_csv
from rotorwatch.simulation.racks.rack import Place
from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, assert_same_diagnosis, radial_readings, whirling
from tests.servers.processes import wait_until

START = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)
QUICK = {"type": "folder", "path": "in", "poll_s": 0.01, "settle_s": 0.03}


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def export(*seconds):
    captures = (whirling().capture(s, START + timedelta(seconds=s)) for s in seconds)
    return "\r\n".join(map(system1_csv, captures)).encode()


def seconds_of(rig):
    return [(capture.measured_at - START).total_seconds() for capture in rig.captures]


def let_it_catch_up(rig, inbox, second):
    """A newer file is read last, so once it has been, every other has had its turn."""
    (inbox / f"later{second}.csv").write_bytes(export(second))
    wait_until(lambda: second in seconds_of(rig))


def test_the_racks_exports_give_its_verdict_and_time(tmp_path):
    with Player(whirling(), Place(folder=tmp_path / "in")) as rack:
        rack.play(3.0, START)
        with SourceRig(PLANT, rack.source() | QUICK, tmp_path) as rig:
            wait_until(lambda: rig.captures)
    assert rig.captures[0].measured_at == START
    assert_same_diagnosis(radial_readings(rig.captures), radial_readings([whirling().capture(3.0)]))


def test_a_file_that_stalls_half_written_waits_and_is_read_whole(tmp_path, inbox):
    whole = export(1)
    (inbox / "a.csv").write_bytes(whole[: whole.index(b",", 9000)])
    with SourceRig(PLANT, QUICK, tmp_path) as rig:
        let_it_catch_up(rig, inbox, 2)
        assert seconds_of(rig) == [2]
        (inbox / "a.csv").write_bytes(whole)
        wait_until(lambda: len(rig.captures) == 2)
    assert [len(waveform.samples) for waveform in rig.captures[1].waveforms] == [1024, 1024]


def test_a_restart_reads_nothing_twice_and_skips_nothing(tmp_path, inbox):
    (inbox / "a.csv").write_bytes(export(1, 2))
    (inbox / "touched.csv").write_bytes(export(3))
    (inbox / "replaced.csv").write_bytes(export(4))
    with SourceRig(PLANT, QUICK, tmp_path) as first:
        wait_until(lambda: len(first.captures) == 4)
    (inbox / "a.csv").write_bytes(export(1, 2, 5))
    (inbox / "touched.csv").touch()
    (inbox / "replaced.csv").write_bytes(export(6))
    (inbox / "day").mkdir()
    (inbox / "day" / "copied in with an old date.csv").write_bytes(export(7))
    os.utime(inbox / "day" / "copied in with an old date.csv", (1e9, 1e9))
    with SourceRig(PLANT, QUICK, tmp_path, marks=first.marks) as second:
        let_it_catch_up(second, inbox, 8)
    assert sorted(seconds_of(second)) == [5, 6, 7, 8]


def test_a_restart_in_the_middle_of_a_file_goes_on_from_there(tmp_path, inbox):
    records = np.random.default_rng(0).normal(size=(1000, 1024)).astype(np.float32)
    np.save(inbox / "long.npy", records)
    settings = QUICK | {"options": {"point": "VT-7X", "samples_per_rev": 32}}
    first = SourceRig(PLANT, settings, tmp_path, max_bytes=1)
    first.draining.clear()
    with first:
        wait_until(lambda: first.intake.bytes)
    assert 0 < len(first.captures) < 1000
    with SourceRig(PLANT, settings, tmp_path, marks=first.marks) as second:
        wait_until(lambda: len(first.captures) + len(second.captures) >= 1000)
    captures = first.captures + second.captures
    assert np.array_equal([capture.waveforms[0].samples for capture in captures], records)
    times = [capture.measured_at.timestamp() for capture in captures]
    assert times == sorted(set(times))
    assert times[-1] == pytest.approx((inbox / "long.npy").stat().st_mtime, abs=1)


def test_a_bad_file_is_set_aside_with_its_reason_and_reports_nothing(tmp_path, inbox):
    (inbox / "bad.csv").write_bytes(export(1) + b"\r\n" + export(2).replace(b"VT-7Y", b"VT-9"))
    (inbox / "notes.docx").write_bytes(b"not a recording")
    with SourceRig(PLANT, QUICK | {"patience_s": 0}, tmp_path) as rig:
        wait_until((inbox / "set-aside" / "bad.csv").exists)
        let_it_catch_up(rig, inbox, 3)
    assert "unknown point VT-9" in (inbox / "set-aside" / "bad.csv.reason").read_text()
    assert seconds_of(rig) == [3]
    assert (inbox / "notes.docx").exists()


def test_a_bad_file_that_cannot_be_moved_is_passed_over_until_it_is_mended(tmp_path, inbox):
    (inbox / "set-aside").touch()  # so that no folder of this name can be made
    (inbox / "bad.csv").write_bytes(b"nonsense\n")
    with SourceRig(PLANT, QUICK | {"patience_s": 0}, tmp_path) as rig:
        wait_until(lambda: "bad.csv" in rig.marks)
        (inbox / "mended.part").write_bytes(export(1))
        (inbox / "mended.part").replace(inbox / "bad.csv")
        wait_until(lambda: seconds_of(rig) == [1])


def test_a_check_moves_nothing(tmp_path, inbox):
    (inbox / "bad.npy").write_bytes(b"nonsense")
    rig = SourceRig(PLANT, QUICK | {"patience_s": 0}, tmp_path)
    rig.feed.checking = True
    with rig:
        wait_until(lambda: "bad.npy" in (rig.feed.problem or ""))
    assert [path.name for path in inbox.iterdir()] == ["bad.npy"]


def test_a_share_that_drops_out_is_a_problem_and_is_not_read_again(tmp_path, inbox):
    (inbox / "a.csv").write_bytes(export(1))
    with SourceRig(PLANT, QUICK, tmp_path) as rig:
        wait_until(lambda: rig.captures)
        inbox.rename(tmp_path / "away")
        wait_until(lambda: rig.supervisor.problem)
        (tmp_path / "away").rename(inbox)
        time.sleep(0.05)
        let_it_catch_up(rig, inbox, 2)
    assert seconds_of(rig) == [1, 2]
