from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotorwatch import Plant
from rotorwatch.config import load_config
from rotorwatch.errors import InputError
from rotorwatch.onboarding.importing import import_list
from tests.cli.running import runner
from tests.edge.agent_rig import Receiver, running_agent
from tests.edge.agent_rig import settings as edge_settings
from tests.onboarding.lists import EXAMPLE, SPELLINGS, TEMPLATES, as_csv, copies
from tests.servers.processes import wait_until

CELLS = st.text(max_size=6) | st.sampled_from(["0", "1e999", "-1", "x"])


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    return runner(monkeypatch, capfd, tmp_path)


@pytest.fixture
def imported(tmp_path):
    def imported(text, **told):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return import_list(tmp_path / "a.csv", told)

    return imported


def test_200_machines_in_any_spelling_reach_a_running_edge_and_every_point_reports(run, tmp_path, mosquitto):
    rows = copies(40)
    as_csv(rows, Path("clean.csv"))
    assert (
        run("plant import clean.csv --out plant.yaml").out
        == "Wrote 200 machines and 1,600 points to plant.yaml\n"
    )
    plant = load_config(Path("plant.yaml"), Plant)
    for spelling in SPELLINGS:
        spelt = import_list(spelling(rows, tmp_path))
        assert (spelt.errors, Plant.model_validate(spelt.plant)) == ([], plant)
    listed = {(row[0], row[2]) for row in rows[1:] if row[2][:2] in ("VT", "ZT")}
    content = edge_settings(
        tmp_path, mosquitto.url, plant=plant, sources=[{"type": "simulator", "interval_s": 600}]
    )
    with Receiver(mosquitto.url) as cloud, running_agent(content) as agent:
        wait_until(lambda: len({report.machine for report in cloud.of_kind("summary")}) == 200, 120)
        assert agent.status().problems == ()
    readings = {(report.machine, each.point): each for report in cloud.reports for each in report.readings}
    assert readings.keys() == listed
    assert "bad_signal" not in {reading.state for reading in readings.values()}


def test_the_example_becomes_the_plant_that_it_describes(tmp_path):
    plant, errors, notes = import_list(as_csv(EXAMPLE, tmp_path / "a.csv"))
    assert (errors, notes) == ([], {"Left out, as neither vibration nor thrust": ["KT-501", "TE-501"]})
    train = Plant.model_validate(plant).machine("K-401")
    assert [casing.type for casing in train.casings] == ["motor", "gearbox", "compressor"]
    x, thrust = train.point("VT-406X"), train.point("ZT-406")
    assert train.rated_rpm(train.shaft_of(x)) == pytest.approx(1490 * 6.52)
    assert (x.angle_deg, x.bearing_type, train.shaft_of(x).rotation) == (-45, "tilting_pad", "ccw")
    assert (thrust.role, thrust.unit, thrust.limits.alert, len(train.pairs)) == ("axial", "um", 400, 6)


@pytest.mark.parametrize("name", [path.name.removesuffix(".csv") for path in TEMPLATES.iterdir()])
def test_every_template_imports_and_checks(run, name):
    Path("a.csv").write_text(run(f"plant template {name}").out, "utf-8")
    assert run("plant import a.csv --out plant.yaml --site north").status == 0
    assert "is valid" in run("plant check plant.yaml").out
    assert load_config(Path("plant.yaml"), Plant).site == "north"


@pytest.mark.parametrize(
    ("headings", "cells", "point"),
    [
        ("Unit,Alert,Danger", "mils pk-pk,2.5,4", {"unit": "mil", "limits": {"alert": 2.5, "danger": 4}}),
        ("Unit,Alert,Danger", "um 0-pk,25,40", {"unit": "um", "limits": {"alert": 50, "danger": 80}}),
        ("Alarm,Trip", "2 mil,76.2 µm", {"unit": "mil", "limits": {"alert": 2, "danger": 3}}),
        ("Alert (in/s pk),Danger (in/s pk)", ".3,.5",
         {"unit": "in/s", "limits": {"alert": 0.3, "danger": 0.5, "detector": "pk"}}),
        ("Type,Units,Alert,Danger", "Thrust,mm,+0.5/-0.4,+/- 0.6",
         {"unit": "um", "role": "axial", "limits": {"alert": 400, "danger": 600}}),
        ("Direction,Unit", "Axial,mm/s", {"unit": "mm/s"}),
        ("Description,Unit", "Rotor axial position,mil", {"unit": "mil", "role": "axial"}),
        ("Unit,EU", "Reformer,g", {"unit": "g"}),
        ("Sensor type,Bearing", "Accelerometer,6312 C3", {"unit": "g", "bearing_type": "rolling"}),
        ("Unit,Sensitivity,Point sensitivity", "g,100,0.5", {"unit": "g", "sensitivity": 0.5}),
    ],
)  # fmt: skip
def test_a_points_cells_as_people_write_them(imported, headings, cells, point):
    plant, errors, _ = imported(f"Machine,Tag,{headings}\n#2 pump,V1,{cells}\n")
    assert (errors, plant["machines"]) == ([], [{"name": "#2 pump", "points": [{"name": "V1", **point}]}])


def test_speeds_make_shafts_and_axes_make_pairs(imported):
    plant, errors, _ = imported(
        "Train,Casing,Tag,Location,Axis,Unit,RPM,Power (hp)\n"
        'K,Motor,A,DE,Y,um,"1,490",1000\nk,,B,DE,X,um,1480\nK,Compressor,C,DE,X,um,9800\n'
    )
    machine = Plant.model_validate(plant).machine("K")
    assert [machine.rated_rpm(machine.shaft_of(point)) for point in machine.points] == [1490, 1490, 9800]
    assert (errors, [(p.x, p.y) for p in machine.pairs], machine.casings[0].power_kw) == (
        [],
        [("B", "A")],
        745.7,
    )


def test_every_error_is_given_at_once_with_its_line_and_nothing_is_written(run):
    Path("a.csv").write_text(
        "Machine,Tag,Unit,Alert,Danger,Speed\nK,A,um,70,50,3000\nK,B,furlong,1,2\nK,C,um,high,2\n"
        "L,A,um,1.250,2\nL,D,,5,6\nL,,um,5,6\nL,E,um,5,6\nL,E,um,5,6\n"
    )
    outcome = run("plant import a.csv --out plant.yaml")
    assert (outcome.status, Path("plant.yaml").exists()) == (2, False)
    assert outcome.errors == [
        "line 2, K, A: limits: danger is below alert",
        "line 3, K, B: 'furlong' is not a unit of vibration: give um, mil, mm, mm/s, in/s, g or m/s2",
        "line 4, K, C: Alert: 'high' is not a number",
        "line 5, L, A: Alert: 1.250 can be read two ways: write 1.2500 or 1250",
        "line 6, L, D: no unit: give um, mil, mm, mm/s, in/s, g or m/s2",
        "line 7, L: the point has no name",
        "line 9, L, E: point E is given twice",
        "rotorwatch: a.csv: 7 errors",
    ]


def test_a_heading_that_is_not_known_is_named_and_can_be_told(imported):
    text = "Anlage,Messstelle,Unit,Kabel\nK,A,um,7\n"
    with pytest.raises(InputError, match="--column"):
        imported(text)
    plant, _, notes = imported(text, Anlage="machine", Messstelle="point")
    assert (plant["machines"][0]["points"][0]["name"], notes) == ("A", {"Columns not read": ["Kabel"]})


def test_an_import_replaces_its_own_file_but_not_an_edited_one(run):
    as_csv(EXAMPLE, Path("a.csv"))
    assert [run("plant import a.csv --out plant.yaml").status for _ in range(2)] == [0, 0]
    Path("plant.yaml").write_text(edited := Path("plant.yaml").read_text().replace("55", "56"))
    assert [run(f"plant import a.csv --out {out}").status for out in ("plant.yaml", "a.csv")] == [2, 2]
    assert Path("plant.yaml").read_text() == edited
    assert run("plant import a.csv --out plant.yaml --force").status == 0


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 17), CELLS), max_size=4))
def test_any_spoilt_cell_gives_a_valid_plant_or_a_message(tmp_path_factory, spoilt):
    rows = [list(row) for row in (*EXAMPLE[:4], *EXAMPLE[22:25])]
    for row, column, text in spoilt:
        rows[row][column] = text
    try:
        plant, errors, _ = import_list(as_csv(rows, tmp_path_factory.mktemp("list") / "a.csv"))
    except InputError:
        return
    assert errors or Plant.model_validate(plant).machines


def test_points_whose_setpoints_are_blank_are_named(imported):
    notes = imported("Machine,Tag,Unit,Alert,Danger\nK,A,um,50,70\nK,B,um,,\nK,C,um,TBD,-\n").notes
    assert notes == {"With no setpoints": ["B", "C"]}


def test_any_key_of_the_schema_is_a_column(imported):
    plant, errors, _ = imported("Machine,Tag,Unit,mains_hz,Load variables\nK,A,um,60,flow; head\n")
    read = Plant.model_validate(plant)
    assert (errors, read.mains_hz, read.machines[0].load_variables) == ([], 60, ("flow", "head"))


def test_vanes_poles_teeth_belts_and_own_bearings_are_columns(run):
    Path("own.csv").write_text("name,bpfo,bpfi,bsf,ftf\nNU 312,5.2,7.8,2.4,0.4")
    Path("a.csv").write_text(
        "Machine,Casing,Tag,Unit,Shaft,Speed,VFD,Driven by,Ratio,Teeth,Drive type,No. "
        "of poles,Blades,Bearing model\n"
        "F-1,Motor,A1,g,motor,1480,Yes,,,,direct,4,,SKF NU312 C3\n"
        ",Gearbox,A2,g,lay,,,motor,,22/67,gear,,,\n"
        ",Fan,A3,g,fan,,no,lay,0.8,,V-belt,,11,\n"
    )
    run("plant import a.csv --out plant.yaml --bearings own.csv")
    (fan,) = load_config(Path("plant.yaml"), Plant).machines
    assert [(s.variable_speed, s.teeth, s.drive) for s in fan.shafts] == [
        (True, None, None),
        (False, (22, 67), "gear"),
        (False, None, "belt"),
    ]
    assert [(c.poles, c.vanes) for c in fan.casings] == [(4, None), (None, None), (None, 11)]
    assert fan.rated_rpm(fan.shafts[2]) == pytest.approx(1480 * 22 / 67 * 0.8)
    assert fan.points[0].bearing.bpfo == 5.2
    assert "Missing shaft min_operating_rpm" in run("plant check plant.yaml").out
