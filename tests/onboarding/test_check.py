from pathlib import Path

import pytest

from rotorwatch.onboarding.checking import problems_of
from tests.cli.running import runner

WRONG = """
sight: north
machines:
- name: K-1
  trip_multiply: 0
  shafts: [{name: slow, rpm: fast}, {name: pinion, driven_by: slow, ratio: 2, rotation: ccw}]
  casings: [{name: motor, shaft: slo}, {name: compressor, shaft: pinion}]
  points:
  - {name: A, casing: compressor, unit: microns, limits: {alert: 9, danger: 5}}
  - {name: B, casing: pump}
  - {name: C, casing: compressor, locaton: drive end, angle_deg: 45}
  - {name: D, casing: compressor, angle_deg: 45}
  - {name: D, casing: motor}
  - {casing: motor}
  pairs: [{x: A, y: B}, {x: C, y: D}, {x: E, y: F}]
- {name: K-2, points: []}
- {name: K-2, points: [{name: A}]}
"""


@pytest.fixture
def check(monkeypatch, capfd, tmp_path):
    run = runner(monkeypatch, capfd, tmp_path)
    return lambda text: Path("plant.yaml").write_text(text) and run("plant check plant.yaml")


def test_every_error_comes_once_by_machine_and_point(check):
    outcome = check(WRONG)
    starts = [
        "sight: unknown key; did you mean site?",
        "K-2: given twice",
        "K-1: trip_multiply:",
        "K-1, shaft slow: rpm:",
        "K-1, casing motor: there is no shaft named slo",
        "K-1, point A: unit:",
        "K-1, point A: limits: danger is below alert",
        "K-1, point C: locaton: unknown key; did you mean location?",
        "K-1, point 6: name:",
        "K-1, point B: there is no casing named pump",
        "K-1, point D: point D is given twice",
        "K-1, pair C/D: C and D are no pair",
        "K-1, pair E/F: there is no radial point named",
        "K-2: points:",
        "rotorwatch: plant.yaml: 14 errors",
    ]
    assert outcome.status == 2
    assert [line[: len(start)] for line, start in zip(outcome.errors, starts, strict=True)] == starts


@pytest.mark.parametrize(
    "content", [[], "text", {"machines": 3}, {"machines": [3]}, {"machines": [{"points": [3]}]}]
)
def test_what_is_no_plant_at_all_is_a_problem_too(content):
    assert problems_of(content)


def test_a_valid_plant_is_told_what_each_missing_fact_would_give(check):
    outcome = check(
        "machines:\n- name: P-1\n  shafts: [{rpm: 2980}]\n  pairs: [{x: X, y: Y}]\n"
        "  casings: [{name: pump, type: pump, bearing_type: rolling}]\n"
        "  points: [{name: X}, {name: Y}, {name: V, unit: mm/s, limits: {alert: 4, danger: 7}}]\n"
    )
    facts = {
        part.split(". ")[0]: part.split("\n")[1].strip() for part in outcome.out.split("\n\nMissing ")[1:]
    }
    assert outcome.status == 0
    expected = {
        "limits.detector": "P-1 (V)",
        "limits": "P-1 (X, Y)",
        "bearing": "P-1 (V)",
        "shaft rotation": "P-1 (X, Y)",
        "location": "P-1",
    }
    assert expected.items() <= facts.items()
    assert not facts.keys() & {"shaft rpm", "pairs", "casing type", "bearing_type"}
