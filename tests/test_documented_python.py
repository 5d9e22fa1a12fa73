"""The manual's Python runs as it is written."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest

import rotorwatch
from tests.cli.running import runner
from tests.monitor.tones import Rig

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLES = {
    f"{path.stem}-{number}": code
    for path in sorted(DOCS.glob("*.md"))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL))
}


def test_the_packages_own_example():
    failed, tried = doctest.testmod(rotorwatch)
    assert (failed, tried > 5) == (0, True)


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_in_the_manual(name, monkeypatch, capfd, tmp_path):
    run, rig = runner(monkeypatch, capfd, tmp_path), Rig()
    np.save("healthy.npy", [rig.capture().waveforms[0].samples for _ in range(12)])
    np.save("whirl.npy", [rig.capture((0.44, 5)).waveforms[0].samples])
    run("commission healthy.npy --out profile.json --rpm 6000 --samples-per-rev 32 --unit um")
    exec(EXAMPLES[name], {})
    assert "whirl.npy" not in EXAMPLES[name] or "oil_whirl" in capfd.readouterr().out


def test_the_import_paths_that_release_0_1_0_documented_still_work():
    from rotorwatch.formats.options import SignalOptions
    from rotorwatch.formats.reading import read_captures
    from rotorwatch.monitor.monitor import Monitor
    from rotorwatch.monitor.profile import Profile
    from rotorwatch.plant.schema import Plant

    for public in (SignalOptions, read_captures, Monitor, Profile, Plant):
        assert getattr(rotorwatch, public.__name__) is public
