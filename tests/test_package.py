"""The wheel, and the command table."""

import os
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from rotorwatch.cli import COMMANDS

REPOSITORY = Path(__file__).parents[1]
EXTRAS_MODULES = (
    "torch numba sqlalchemy redis amqtt asyncua pymodbus docker pyuff nptdms soundfile matplotlib"
)
WITHOUT_EXTRAS = f"""
import sys
sys.modules.update(dict.fromkeys({EXTRAS_MODULES.split()}))
import rotorwatch.cli
assert rotorwatch.cli.__file__.startswith(sys.argv.pop(1))
rotorwatch.cli.main()
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(REPOSITORY)).build(directory=str(folder), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def base_install(unpacked, command):
    argv = [sys.executable, "-c", WITHOUT_EXTRAS, str(unpacked), *command.split()]
    environment = os.environ | {"PYTHONPATH": str(unpacked)}
    return subprocess.run(argv, cwd=unpacked.parent, env=environment, capture_output=True, text=True)


def test_the_wheel_holds_every_file_of_the_packages(unpacked):
    packages = [init.parent for init in REPOSITORY.glob("[se]*/rotorwatch*/__init__.py")]
    files = [file.relative_to(top.parent) for top in packages for file in top.rglob("*.*")]
    assert len(packages) == 5
    assert [
        file for file in files if "__pycache__" not in file.parts and not (unpacked / file).exists()
    ] == []


def test_the_wheel_commissions_and_diagnoses_with_no_extras(unpacked):
    for command in (
        "simulate --out healthy.npy --records 12",
        "simulate --out whirl.npy --fault oil_whirl --records 1",
        "commission healthy.npy --out p.json --rpm 10600 --samples-per-rev 32 --unit um",
        "diagnose whirl.npy --profile p.json --json",
    ):
        result = base_install(unpacked, command)
        assert result.returncode == 0, result.stderr
    assert '"type":"oil_whirl"' in result.stdout


@pytest.mark.parametrize(("command", "extra"), [("demo", "cloud"), ("train", "train")])
def test_a_command_whose_extra_is_missing_prints_the_install_line(unpacked, command, extra):
    result = base_install(unpacked, command)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].endswith(f'pip install "rotorwatch[{extra}]"')
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        import_module(COMMANDS[name].module).app(["--help"], prog_name=f"rotorwatch {name}")
    assert f"rotorwatch {name}" in capsys.readouterr().out
