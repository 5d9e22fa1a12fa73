import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from rotorwatch.config import first_problem
from rotorwatch.plant.bearings import RollingBearing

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
