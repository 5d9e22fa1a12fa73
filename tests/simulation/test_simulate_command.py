import json
import shlex

import pytest
from typer.testing import CliRunner

from rotorwatch.cli import commission, diagnose, simulate
from rotorwatch.errors import InputError


def run(command, *words):
    result = CliRunner().invoke(command.app, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout.splitlines()


@pytest.mark.parametrize(
    ("suffix", "machine", "fault"),
    [
        (".npy", [], "oil_whirl"),
        (".csv", ["--rpm", 5900], "misalignment"),
        (".npy", ["--machine", "M-601"], "outer_race"),
        (".rwc", ["--machine", "K-401"], "surge"),
    ],
)
def test_the_printed_options_let_commission_and_diagnose_read_the_files(tmp_path, suffix, machine, fault):
    healthy, faulty, profile = (
        tmp_path / f"my healthy{suffix}",
        tmp_path / f"faulty{suffix}",
        tmp_path / "p.json",
    )
    options = shlex.split(run(simulate, "--out", healthy, "--records", 14, *machine)[-1])
    run(simulate, "--out", faulty, "--records", 2, "--fault", fault, *machine)
    run(commission, healthy, "--out", profile, *options)
    readings = [json.loads(line) for line in run(diagnose, faulty, "--profile", profile, "--json")]
    assert {reading["record"] for reading in readings} == {0, 1}
    assert {r["faults"][0]["type"] if r["faults"] else None for r in readings if r["point"] != "ZT-401"} == {
        fault
    }


def test_a_machine_can_come_from_a_plant_file(tmp_path):
    (tmp_path / "plant.yaml").write_text(
        "machines: [{name: P1, shafts: [{rpm: 1480}], points: [{name: V, unit: mm/s}]}]"
    )
    said = run(simulate, "--out", tmp_path / "a.npy", "--records", 1, "--plant", tmp_path / "plant.yaml")
    assert said[-1] == "--rpm 1480 --sample-rate 2560 --unit mm/s"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--fault", "gremlins"], "oil_whirl"),
        (["--fault", "rub", "--size", "nan"], "size"),
        (["--fault", "inner_race"], "rolling bearing"),
        (["--machine", "K-999"], "K-101"),
        (["--machine", "K-101", "--point", "nope"], "VT-101X"),
        (["--machine", "K-101", "--rpm", 3000], "rated speed"),
        (["--records", 0], "--records"),
        (["--rpm", 0], "--rpm"),
        (["--out", "a.wav"], r"\.npy"),
    ],
)
def test_a_bad_option_is_named_and_leaves_an_existing_file_alone(tmp_path, words, cause):
    (tmp_path / "a.npy").write_text("kept")
    with pytest.raises(InputError, match=cause):
        run(simulate, "--out", tmp_path / "a.npy", *words)
    assert (tmp_path / "a.npy").read_text() == "kept"
