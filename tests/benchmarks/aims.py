"""A benchmark prints all its figures, then exits non-zero if any missed its aim."""

import sys

_missed = []


def aim(what, met):
    if not met:
        _missed.append(what)


def finish():
    sys.exit("\nMissed:\n" + "\n".join(f"- {what}" for what in _missed) if _missed else 0)
