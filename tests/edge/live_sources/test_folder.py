import os
import shutil
import time
from dataclasses import replace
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
        wait_until(lambda: "bad.csv" in (rig.feed.problem or ""))
        (inbox / "mended.part").write_bytes(export(1))
        (inbox / "mended.part").replace(inbox / "bad.csv")
        wait_until(lambda: seconds_of(rig) == [1] and not rig.feed.problem)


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


def table(samples):
    rows = (f"{i / 3200:.7f},{value:.5f}\n" for i, value in enumerate(samples))
    return "".join(["time (s),VT-7X (um)\n", *rows])


def lengths_of(rig):
    return [len(capture.waveforms[0].samples) for capture in rig.captures]


SAMPLES = np.random.default_rng(0).normal(size=4096).round(5).astype(np.float32)


def test_a_file_that_is_moved_renamed_or_copied_is_not_counted_again(tmp_path, inbox):
    (inbox / "day1.csv").write_bytes(export(1, 2))
    (inbox / "day2.csv").write_bytes(export(3))
    (inbox / "latest.csv").write_text(table(SAMPLES))
    os.utime(inbox / "latest.csv", (1.7e9, 1.7e9))
    with SourceRig(PLANT, QUICK, tmp_path) as first:
        wait_until(lambda: len(first.captures) == 4)
        (inbox / "archive").mkdir()
        (inbox / "day1.csv").rename(inbox / "archive" / "day1.csv")
        let_it_catch_up(first, inbox, 4)
    shutil.copy(inbox / "day2.csv", inbox / "archive" / "copy.csv")
    (inbox / "latest.csv").rename(inbox / "archive" / "monday.csv")
    (inbox / "day2.csv").rename(inbox / "grown.csv")
    (inbox / "grown.csv").write_bytes(export(3, 5))
    with SourceRig(PLANT, QUICK, tmp_path, marks=first.marks) as second:
        let_it_catch_up(second, inbox, 6)
    assert (len(first.captures), sorted(seconds_of(second))) == (5, [5, 6])


def test_a_table_whose_writer_stalls_is_diagnosed_once_and_the_next_like_it_at_once(tmp_path, inbox):
    (inbox / "a.csv").write_text(table(SAMPLES[:2048]))
    with SourceRig(PLANT, QUICK, tmp_path) as rig:
        let_it_catch_up(rig, inbox, 1)
        (inbox / "a.csv").write_text(table(SAMPLES))
        os.utime(inbox / "a.csv", (time.time() - 31,) * 2)  # as if patience had run out
        wait_until(lambda: len(rig.captures) == 2)
        (inbox / "b.csv").write_text(table(-SAMPLES))
        wait_until(lambda: len(rig.captures) == 3, 10)
    assert lengths_of(rig) == [1024, 4096, 4096]


def test_after_a_stall_beyond_patience_no_sample_is_diagnosed_twice(tmp_path, inbox):
    with SourceRig(PLANT, QUICK | {"patience_s": 0}, tmp_path) as rig:
        for count in (1500, 1510, 4096):
            (inbox / "a.csv").write_text(table(SAMPLES[:count]))
            size = (inbox / "a.csv").stat().st_size
            wait_until(lambda size=size: rig.marks.get("a.csv", "").startswith(f"{size}@"))
    assert lengths_of(rig) == [1500, 2596]
    np.testing.assert_array_equal(np.concatenate([c.waveforms[0].samples for c in rig.captures]), SAMPLES)


def test_x_waits_for_the_file_of_its_y_but_not_for_ever(tmp_path, inbox):
    captures = [whirling().capture(s, START + timedelta(seconds=s)) for s in (1, 2, 3)]

    def write(name, axis, some):
        halves = (replace(capture, waveforms=[capture.waveforms[axis]]) for capture in some)
        (inbox / name).write_text("\n".join(map(system1_csv, halves)))

    write("x.csv", 0, captures[:2])
    with SourceRig(PLANT, QUICK, tmp_path) as rig:
        let_it_catch_up(rig, inbox, 9)
        write("y.csv", 1, captures[1::-1])
        wait_until(lambda: len(rig.captures) >= 3)
    assert seconds_of(rig) == [9, 1, 2]
    assert all(reading.orbit for reading in radial_readings(rig.captures))
    write("lone.csv", 0, captures[2:])
    with SourceRig(PLANT, QUICK | {"patience_s": 0.1}, tmp_path, marks=rig.marks) as rig:
        wait_until(lambda: seconds_of(rig) == [3])


def test_a_file_set_aside_is_a_problem_until_someone_takes_it_away(tmp_path, inbox):
    (inbox / "padded.csv").write_text("t,v\n0,1\n")
    os.truncate(inbox / "padded.csv", 300_000_000)
    with SourceRig(PLANT, QUICK | {"patience_s": 0}, tmp_path) as first:
        wait_until((inbox / "set-aside" / "padded.csv").exists)
        let_it_catch_up(first, inbox, 1)
    with SourceRig(PLANT, QUICK, tmp_path, marks=first.marks) as second:
        let_it_catch_up(second, inbox, 2)
        assert "padded.csv: not text from byte 8, where NUL" in second.supervisor.problem
        (inbox / "set-aside" / "padded.csv").unlink()
        wait_until(lambda: not second.supervisor.problem)
