import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rotorwatch.simulation.racks.folder import system1_csv
from tests.cli.running import runner
from tests.formats.whirling import PLANT, whirling

START = datetime(2026, 5, 4, tzinfo=UTC)


def test_x_and_y_in_separate_files_read_as_they_do_in_one(monkeypatch, capfd, tmp_path):
    run = runner(monkeypatch, capfd, tmp_path)
    captures = [whirling().capture(second, START + timedelta(seconds=second)) for second in range(3)]
    Path("plant.yaml").write_text(json.dumps(PLANT.model_dump(mode="json")))
    Path("both.csv").write_text("\n".join(map(system1_csv, captures)))
    for axis, name in enumerate(("x.csv", "y.csv")):
        halves = (replace(capture, waveforms=[capture.waveforms[axis]]) for capture in captures)
        Path(name).write_text("\n".join(map(system1_csv, halves)))
    for facts in ("--plant plant.yaml", "--rotation ccw"):
        together, apart = (
            run(f"diagnose {files} --json {facts}").lines for files in ("both.csv", "x.csv y.csv")
        )
        assert [line.pop("file") for line in apart] == ["x.csv"] * 3 + ["y.csv"] * 3
        assert [line | {"file": "both.csv"} for line in apart] == together[::2] + together[1::2]
        assert {line["orbit"]["precession"] for line in apart} == {"forward"}
