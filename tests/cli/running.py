"""The command, in this process: a new interpreter for each case would take most of the time."""

import json
import sys
from typing import NamedTuple

import pytest

from rotorwatch.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    errors: list[str]

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


def runner(monkeypatch, capfd, folder):
    monkeypatch.chdir(folder)

    def run(words):
        monkeypatch.setattr(sys, "argv", ["rotorwatch", *words.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, errors = capfd.readouterr()
        return Outcome(ended.value.code, out, errors.splitlines())

    return run
