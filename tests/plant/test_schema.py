import pytest

from rotorwatch.config import load_config
from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Plant

TRAIN = """
machines:
  - name: 101
    description:
    shafts: [{name: slow, rpm: 4000}, {name: fast, driven_by: slow, ratio: 2.5}]
    casings: [{name: turbine, shaft: slow}, {name: compressor, type: compressor, shaft: fast}]
    points: [{name: X, casing: compressor}, {name: Y, casing: compressor},
             {name: A, unit: g, casing: turbine}]
    pairs: [{x: X, y: Y}]
"""


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "plant.yaml").write_text(text, encoding)
    return load_config(tmp_path / "plant.yaml", Plant)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_geared_train_gives_each_point_its_speed_and_role(tmp_path, encoding):
    machine = load(tmp_path, TRAIN, encoding).machine("101")
    assert [(p.acts_as, machine.rated_rpm(machine.shaft_of(p))) for p in machine.points] == [
        ("radial", 10000),
        ("radial", 10000),
        ("casing", 4000),
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("pairs:", "pears:", "machines.0.pears: unknown key"),
        ("rpm: 4000", "rpm: fast", "shafts.0.rpm: .*got 'fast'"),
        ("rpm: 4000", "rpm: .nan", "shafts.0.rpm"),
        ("rpm: 4000", "driven_by: fast, ratio: 1", "circle"),
        ("y: Y", "y: A", "no radial point named A"),
        ("name: Y", "name: X", "point X is given twice"),
        (", casing: turbine", "", "point A needs a shaft"),
        ("pairs:", "points: []\n    pairs:", "points is given twice"),
        ("pairs: [", "pairs: [[", "not valid YAML"),
        (TRAIN, "", "empty"),
    ],
)
def test_a_mistake_is_one_line_with_the_file_and_the_cause(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"plant.yaml: .*{cause}") as error:
        load(tmp_path, TRAIN.replace(old, new))
    assert "\n" not in str(error.value)
