"""`commission` and `diagnose`, as their users call them."""

import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import yaml

from rotorwatch.cli.reading_output import OCCASIONAL_FIELDS
from rotorwatch.formats.packed import pack
from rotorwatch.simulation.plant import SimulatedMachine
from rotorwatch.simulation.racks.folder import system1_csv
from rotorwatch.verdicts.reading import Reading
from tests.cli.running import runner
from tests.formats.whirling import MACHINE, PLANT, whirling

SIGNAL = "--rpm 6000 --samples-per-rev 32 --unit um"
HEALTHY = [SimulatedMachine(MACHINE, seed=5).capture(second) for second in range(20)]
FAULTY = [whirling().capture(second) for second in range(3)]


def rows(captures):
    return np.array([capture.waveforms[0].samples for capture in captures])


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    run = runner(monkeypatch, capfd, tmp_path)
    np.save("healthy.npy", rows(HEALTHY[:15]))
    np.save("later.npy", rows(HEALTHY[15:]))
    np.save("fault.npy", rows(FAULTY))
    return run


@pytest.fixture
def commissioned(run):
    assert run(f"commission healthy.npy --out profile {SIGNAL}").status == 0
    return run


def test_a_profile_remembers_the_options_and_serves_files_of_any_name(commissioned):
    outcome = commissioned("diagnose later.npy fault.npy --profile profile --json")
    assert (outcome.status, outcome.errors) == (0, [])
    assert [(line["file"], line["record"], line["state"], line["basis"]) for line in outcome.lines] == [
        *(("later.npy", record, "healthy", "baseline") for record in range(5)),
        *(("fault.npy", record, "fault", "baseline") for record in range(3)),
    ]


def test_a_line_has_the_public_fields(commissioned):
    line = commissioned("diagnose fault.npy --profile profile --json").lines[0]
    assert (line["point"], line["rpm"], line["not_assessed"]) == ("signal", 6000, [])
    assert line["overall"] == {
        "value": pytest.approx(np.ptp(rows(FAULTY)[0])),
        "unit": "um",
        "detector": "pp",
    }
    assert line["one_x"].keys() == {"amplitude", "phase_deg"}
    for_history = {"fingerprint", "operating", "breach", "process", "usual", "tentative", "harmonics"}
    assert {field.name for field in fields(Reading)} - {*line, *OCCASIONAL_FIELDS} == for_history
    fault = line["faults"][0]
    assert (fault["type"], fault["grade"]) == ("oil_whirl", 2)
    assert 0.5 < fault["confidence"] <= 1
    evidence = fault["evidence"][0]
    assert (evidence["spectrum"], evidence["order"]) == ("direct", pytest.approx(0.44, abs=0.01))
    assert evidence["hz"] == pytest.approx(44, abs=1)
    assert evidence["amplitude"] > 10 * evidence["baseline"]


def test_the_table_names_the_fault_and_sums_up_a_long_file(commissioned):
    out = commissioned("diagnose fault.npy --profile profile").out
    assert out.count("oil whirl  2 plan") == 3
    np.save("long.npy", rows(HEALTHY * 50 + FAULTY))
    out = commissioned("diagnose long.npy --profile profile").out
    assert "3 in 1000-1002" in out
    assert "1,000 healthy, 3 oil whirl" in out
    assert len(out.splitlines()) < 10


def test_a_bad_record_or_file_never_stops_the_rest(commissioned):
    records = rows(FAULTY)
    records[0, 5], records[1] = np.nan, 0
    np.save("spoilt.npy", records)
    Path("empty.csv").touch()
    outcome = commissioned("diagnose missing.npy spoilt.npy empty.csv --profile profile --json")
    assert [(line["state"], line.get("reason")) for line in outcome.lines] == [
        ("bad_signal", "not_finite"),
        ("bad_signal", "flat_line"),
        ("fault", None),
    ]
    assert outcome.status == 2
    assert outcome.errors == [
        "rotorwatch: missing.npy: No such file or directory",
        "rotorwatch: empty.csv: the file is empty",
    ]


def test_records_are_judged_alone_unless_smoothed(commissioned):
    np.save("blip.npy", rows([*HEALTHY[15:], FAULTY[0]]))
    for option, state in (("", "fault"), ("--smooth 5", "healthy")):
        assert (
            commissioned(f"diagnose blip.npy --profile profile --json {option}").lines[-1]["state"] == state
        )


def test_a_lone_unnamed_signal_takes_a_one_point_profiles_point(run):
    run(f"commission healthy.npy --out profile --point VT-7X {SIGNAL}")
    assert run("diagnose fault.npy --profile profile --json").lines[0]["point"] == "VT-7X"


def test_a_folder_of_exports_needs_no_options_and_pairs_x_with_y(run):
    Path("exports").mkdir()
    for number, capture in enumerate(HEALTHY):
        Path(f"exports/{number}.csv").write_text(system1_csv(capture).replace("N/A", "2026-01-02 03:04"))
    Path("fault.csv").write_text(system1_csv(FAULTY[0]).replace("N/A", "2026-01-02 03:05"))
    assert "VT-7Y: 20 records" in run("commission exports --out profile --rotation ccw").out
    lines = run("diagnose fault.csv --profile profile --json").lines
    assert [(line["record"], line["point"], line["measured_at"]) for line in lines] == [
        (0, point, "2026-01-02T03:05:00") for point in ("VT-7X", "VT-7Y")
    ]
    assert lines[0]["faults"][0]["evidence"][0]["precession"] == "forward"


def test_a_plant_file_gives_the_train_and_what_the_edge_kept_opens(run):
    Path("plant.yaml").write_text(yaml.safe_dump(PLANT.model_dump(mode="json")))
    Path("healthy.rwc").write_bytes(pack(HEALTHY))
    Path("kept.rwc").write_bytes(pack(FAULTY[:1]) + pack(FAULTY[1:2]))
    assert run("commission healthy.rwc --plant plant.yaml --out profile").status == 0
    for options in ("--plant plant.yaml", "--profile profile", "--plant plant.yaml --profile profile"):
        lines = run(f"diagnose kept.rwc --json {options}").lines
        assert [(line["record"], line["point"], line["state"]) for line in lines] == [
            (record, *verdict)
            for record in (0, 1)
            for verdict in (("VT-7X", "fault"), ("VT-7Y", "fault"), ("ZT-7", "healthy"))
        ]


def test_options_rule_faults_out(run):
    def kind(options):
        return run(f"diagnose fault.npy --json {SIGNAL} {options}").lines[0]["faults"][0]["type"]

    assert (kind("--bearing-type tilting_pad"), kind("--bearing-type rolling")) == ("oil_whirl", "unknown")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("diagnose fault.npy", "fault.npy: the file does not state the unit (--unit), the sampling"),
        ("diagnose fault.npy --rpm 6000 --unit um", "--samples-per-rev"),
        ("diagnose fault.npy --rpm fast", "--rpm: "),
        ("diagnose fault.npy --rpm nan", "--rpm: "),
        ("diagnose fault.npy --unit furlong", "--unit: "),
        ("diagnose fault.npy --bearing 1234", "--bearing: "),
        ("diagnose fault.npy --bearing-orders 1,2", "--bearing-orders: "),
        ("diagnose fault.npy --smooth 0", "--smooth"),
        ("diagnose fault.npy --profile fault.npy", "fault.npy: not a profile"),
        ("diagnose fault.npy --profile profile --point VT-9", "fault.npy: unknown point VT-9"),
        ("diagnose fault.npy --profile profile --unit g", "fault.npy: signal is in g"),
        ("diagnose fault.npy --profile profile --role casing", "commission it again"),
        ("diagnose fault.npy --plant missing.yaml", "missing.yaml"),
        ("diagnose fault.npy --report no/such/page.html", "folder does not exist"),
        (f"commission fault.npy --out healthy.npy {SIGNAL}", "not overwritten"),
        (f"commission healthy.npy missing.npy --out other {SIGNAL}", "missing.npy"),
    ],
)
def test_bad_input_gets_one_line_and_status_two(commissioned, words, cause):
    outcome = commissioned(words)
    assert (outcome.status, outcome.out, len(outcome.errors)) == (2, "", 1)
    assert cause in outcome.errors[0]
    assert not Path("other").exists()


def test_help_loads_no_numerical_library():
    code = "import sys, rotorwatch.cli.diagnose, rotorwatch.cli.commission; print(*sys.modules)"
    assert not {"numpy", "pydantic"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
