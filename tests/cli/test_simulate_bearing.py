import pytest

from tests.cli.running import runner


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    return runner(monkeypatch, capfd, tmp_path)


@pytest.mark.parametrize("fault", [None, "outer_race", "inner_race", "rolling_element"])
def test_what_is_simulated_is_diagnosed_with_the_options_that_are_printed(run, fault):
    chosen = f"--fault {fault}" if fault else ""
    options = run(f"simulate bearing --out a.npy --records 2 --seconds 1 {chosen}").out.splitlines()[-1]
    lines = run(f"diagnose a.npy --json {options}").lines
    assert [[found["type"] for found in line["faults"]] for line in lines] == [[fault] if fault else []] * 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--out a.csv", "must end in .npy"),
        ("--out a.npy --fault cage", "--fault"),
        ("--out a.npy --bearing 9999", "not in the catalogue"),
        ("--out a.npy --rpm 0", "--rpm"),
        ("--out a.npy --seconds nan", "--seconds"),
        ("--out a.npy --records 999999", "--records"),
        ("--out a.npy --defect-width-mm -1", "--defect-width-mm"),
    ],
)
def test_a_bad_option_gets_one_line(run, words, cause):
    status, _, errors = run(f"simulate bearing {words}")
    assert (status, len(errors)) == (2, 1)
    assert cause in errors[0]
