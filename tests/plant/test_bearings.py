import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from rotorwatch.config import first_problem, load_config
from rotorwatch.errors import InputError
from rotorwatch.plant.bearings import RollingBearing
from rotorwatch.plant.schema import Machine, Plant

parse = RollingBearing.model_validate
DIMENSIONS_6205 = {"elements": 9, "element_diameter_mm": 7.94, "pitch_diameter_mm": 39.04}


def orders(bearing):
    return list(bearing.model_dump().values())


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("6205", [3.5848, 5.4152, 4.7135 / 2, 0.39828]),
        ("6203", [3.0530, 4.9469, 3.9874 / 2, 0.3817]),
        ("ZA-2115", [7.092, 8.908, 4.197, 0.443]),
    ],
)
def test_catalogue_dimensions_give_the_orders_published_for_the_rig(name, published):
    assert orders(parse(name)) == pytest.approx(published, rel=1e-3)


@pytest.mark.parametrize(
    "typed",
    [
        6205,
        "SKF 6205-2RS JEM",
        " 6205zz ",
        "3.585, 5.415, 2.357, 0.3983",
        [3.585, 5.415, 2.357, 0.3983],
        [3.585, 5.415, 4.7135, 0.3983],
        {"BPFO": 3.585, "BPFI": 5.415, "BSF": 2.357, "FTF": 0.3983},
        DIMENSIONS_6205,
    ],
)
def test_every_way_to_give_a_bearing_agrees(typed):
    assert orders(parse(typed)) == pytest.approx(orders(parse("6205")), rel=1e-3)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("62050", "not in the catalogue"),
        ("NU6205", "not in the catalogue"),
        (None, "a catalogue name, four orders or its dimensions"),
        ([3.5, 5.4, 2.3], "four orders"),
        ([107.3, 162.2, 70.6, 11.9], "not in Hz"),
        ([5.415, 3.585, 2.357, 0.398], "BPFO is above BPFI"),
        ([3.585, 5.415, -2, 0.398], "bsf: Input should be greater than 0"),
        ("3.585,5.415,nan,0.398", "bsf: Input should be"),
        (DIMENSIONS_6205 | {"pitch_diameter_mm": 1.537}, "do not fit"),
        (DIMENSIONS_6205 | {"bpfo": 3.5}, "bpfo: unknown key"),
        ({"elements": 9}, "element_diameter_mm: Field required"),
    ],
)
def test_nonsense_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValidationError) as refusal:
        parse(typed)
    assert cause in first_problem(refusal.value)


@given(st.integers(6, 40), st.floats(0.05, 0.35), st.floats(0, 90))
def test_any_real_geometry_survives_a_round_trip_through_json(elements, size, angle_deg):
    assume(size * elements < 2.9)
    dimensions = {"element_diameter_mm": 100 * size, "pitch_diameter_mm": 100, "contact_angle_deg": angle_deg}
    bearing = parse({"elements": elements, **dimensions})
    assert bearing.bpfo + bearing.bpfi == pytest.approx(elements)
    assert RollingBearing.model_validate_json(bearing.model_dump_json()) == bearing


@pytest.mark.parametrize("name", ["NU 6205", "NJ-6205", "S 6205", "6205 K", "16205", "E2.6205", "6205/8"])
def test_another_series_never_gets_a_catalogue_bearings_orders(name):
    with pytest.raises(ValidationError, match="not in the catalogue"):
        parse(name)


@pytest.mark.parametrize("planet", [[10.3, 15.6, 6.8, 1.73], [0.82, 1.24, 0.54, 0.138]])
def test_a_planet_bearings_orders_are_kept_as_given(planet):
    assert orders(parse(planet)) == planet


def test_a_slow_shafts_hz_do_not_pass_for_a_planets_orders():
    point = {"name": "A", "unit": "g", "bearing": [17.9, 27.1, 11.8, 1.99]}
    with pytest.raises(ValidationError, match="not in Hz"):
        Machine(name="M", shafts=[{"rpm": 300}], points=[point])


PLANT = "bearing_catalogue: own.csv\nmachines: [{name: M, points: [{name: A, unit: g, bearing: %s}]}]"


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("name,bpfo,bpfi,bsf,ftf\nNU 6205,5.2,7.8,2.4,0.4\n", "utf-8"),
        (
            "Our stock\r\nDesignation;BPFO;BPFI;BSF;FTF;Note\r\n\r\nnu6205;5,2;7,8;4,8;0,4;x\r\n;;;;\r\n",
            "utf-8-sig",
        ),
        ("Name\tElements\tElement diameter (mm)\tPitch diameter (mm)\nNU-6205\t13\t8\t40", "utf-16"),
    ],
)
def test_a_site_adds_bearings_from_a_csv(tmp_path, content, encoding):
    (tmp_path / "own.csv").write_bytes(content.encode(encoding))
    for name, expected in (("SKF NU 6205/C3", [5.2, 7.8, 2.4, 0.4]), ("6205", orders(parse("6205")))):
        (tmp_path / "plant.yaml").write_text(PLANT % name)
        point = load_config(tmp_path / "plant.yaml", Plant).machines[0].points[0]
        assert orders(point.bearing) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("X1,5.2,7.8,2.4", "line 2: ftf"),
        ("X1,5,2,7,8,2,4,0,4", "line 2: it needs a name, and no more cells"),
        ("X1,5.2,7.8,2.4,0.4\nx-1,4.8,7.2,2.4,0.4", "line 3: x-1 is given twice"),
    ],
)
def test_a_wrong_catalogue_row_is_named(tmp_path, rows, cause):
    (tmp_path / "own.csv").write_text(f"name,bpfo,bpfi,bsf,ftf\n{rows}")
    (tmp_path / "plant.yaml").write_text(PLANT % "X1")
    with pytest.raises(InputError, match=f"own.csv: {cause}"):
        load_config(tmp_path / "plant.yaml", Plant)


def test_a_plant_from_the_network_reads_no_file():
    with pytest.raises(ValidationError, match="bearing_catalogue"):
        Plant.model_validate(yaml.safe_load(PLANT % "6205"))
