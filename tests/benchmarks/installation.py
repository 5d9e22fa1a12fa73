"""Installs the committed project outside the checkout, from a wheel and from a git URL, and uses it.

It downloads every dependency, so it is not part of `make test`.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
SIGNAL = "--rpm 10600 --samples-per-rev 32 --unit um"


def check(folder, requirement):
    """`requirement` has {} where the extras go. Returns the seconds until the demo's first alert."""

    def run(command, *more, check=True):
        program, *arguments = command.split()
        argv = [folder / "venv" / "bin" / program, *arguments, *more]
        return subprocess.run(argv, cwd=folder, check=check, capture_output=True, text=True)

    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    run("pip install", requirement.format(""))
    run("rotorwatch simulate --out healthy.npy")
    run("rotorwatch simulate --out whirl.npy --fault oil_whirl --records 1")
    run(f"rotorwatch commission healthy.npy --out profile.json {SIGNAL}")
    reading = json.loads(run("rotorwatch diagnose whirl.npy --profile profile.json --json").stdout)
    assert reading["faults"][0]["type"] == "oil_whirl"
    assert "rotorwatch[cloud]" in run("rotorwatch demo", check=False).stderr

    run("pip install", requirement.format("[cloud]"))
    assert "torch" not in run("pip list").stdout
    argv, start = (
        [folder / "venv/bin/rotorwatch", "demo", "--port", "0", "--duration", "90"],
        time.monotonic(),
    )
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True) as demo:
        try:
            next(line for line in demo.stdout if "K-101" in line and "grade" in line.lower())
            return time.monotonic() - start
        finally:
            demo.terminate()


def main():
    with tempfile.TemporaryDirectory() as scratch:
        url = f"git+file://localhost{REPOSITORY}"
        subprocess.run(
            [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, url], check=True
        )
        (wheel,) = Path(scratch).glob("*.whl")
        print("| installed from | commission and diagnose | the demo's first alert, s |\n| --- | --- | --- |")
        for name, requirement in (("wheel", f"{wheel}{{}}"), ("git", f"rotorwatch{{}} @ {url}")):
            (Path(scratch) / name).mkdir()
            print(f"| {name} | work | {check(Path(scratch) / name, requirement):.0f} |", flush=True)


if __name__ == "__main__":
    main()
