"""The Makefile's own rules, with the real pip and indexes that are folders."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def make(folder, *words):
    own = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "MAKE"))}
    own |= {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": (folder / "none").as_uri()}
    own |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return subprocess.run(["make", *words], cwd=folder, env=own, capture_output=True, text=True)


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def index_with_cpu_torch(folder):
    train = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]["train"]
    version = next(each for each in train if each.startswith("torch==")).removeprefix("torch==") + "+cpu"
    (folder / "torch").mkdir(parents=True)
    name = f"torch-{version}-py3-none-any.whl"
    with zipfile.ZipFile(folder / "torch" / name, "w") as wheel:
        info = f"torch-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    (folder / "torch" / "index.html").write_text(f'<!doctype html><a href="{name}">{name}</a>')
    return folder.as_uri()


@pytest.mark.skipif(sys.platform != "linux", reason="only there does torch bring CUDA")
def test_a_half_made_venv_is_made_again_and_gets_a_cpu_torch_if_one_is_within_reach(checkout):
    def torches():
        return [path.name for path in checkout.glob(".venv/lib/*/site-packages/torch-*")]

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout / ".venv"], check=True)
    cut_off = make(
        checkout, ".venv/.torch", f"PYTHON={sys.executable}", f"TORCH_INDEX={(checkout / 'none').as_uri()}"
    )
    assert (cut_off.returncode, torches(), "No CPU build" in cut_off.stdout) == (0, [], True)
    assert (checkout / ".venv" / "bin" / "pip").exists()
    (checkout / ".venv" / ".torch").unlink()
    assert (
        make(checkout, ".venv/.torch", f"TORCH_INDEX={index_with_cpu_torch(checkout / 'cpu')}").returncode
        == 0
    )
    assert ["+cpu" in name for name in torches()] == [True]


def test_the_broker_can_read_a_checkout_made_under_umask_027(checkout):
    broker = [checkout / "deploy" / "broker", *(checkout / "deploy" / "broker").iterdir()]
    for path in broker:
        path.chmod(path.stat().st_mode & ~0o027)
    assert make(checkout, "up", "--old-file=.venv/.deploy", "BIN=none", "COMPOSE=false").returncode != 0
    assert broker[0].stat().st_mode & 0o005 == 0o005
    assert all(path.stat().st_mode & 0o004 for path in broker)
