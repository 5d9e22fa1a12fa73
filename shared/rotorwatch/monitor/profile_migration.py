"""Profiles of earlier formats, as the present one."""

import hashlib
from typing import Any

import numpy as np
from pydantic_core import to_json

from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.units import conversion, quantity
from rotorwatch.signals.velocity import velocities_mm_s

_BAND = ("rpm", "lowest_rpm", "highest_rpm", "records")
_SPECTRUM = ("revolutions", "windows", "synchronous", "mean", "spread")
_LEVELS = ("overall", "rms", "rms_spread")
_VECTORS = ("one_x", "two_x")


def from_format_1(profile: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept every analyser's part in one baseline a band. Its id hashed every key, nulls too."""
    try:
        points = {name: _in_full(point) for name, point in profile["points"].items()}
        known_as = hashlib.sha256(to_json({"points": points})).hexdigest()[:12]
        return profile | {
            "format": 2,
            "known_as": known_as,
            "points": {n: _point(p) for n, p in points.items()},
        }
    except (LookupError, TypeError, AttributeError, ArithmeticError) as error:
        raise ValueError("its points are damaged") from error


def _picked(source: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: source.get(key) for key in keys}


def _in_full(point: dict[str, Any]) -> dict[str, Any]:
    baselines = [
        _picked(each, *_BAND, *_SPECTRUM, *_LEVELS, *_VECTORS, "bearing") for each in point["baselines"]
    ]
    return _picked(
        point | {"baselines": baselines},
        "unit",
        "role",
        "baselines",
        "slow_roll",
        "position",
        "position_spread",
    )


def _point(old: dict[str, Any]) -> dict[str, Any]:
    thrust = {"mean": old["position"], "spread": old["position_spread"]}
    return _picked(old, "unit", "role", "slow_roll") | {
        "bands": [_picked(each, *_BAND, *_LEVELS) | _velocity(old, each) for each in old["baselines"]],
        "rotor": [_picked(each, *_SPECTRUM, *_VECTORS) for each in old["baselines"]],
        "bearing": [each["bearing"] for each in old["baselines"]],
        "position": [] if old["position"] is None else [thrust],
    }


def _velocity(point: dict[str, Any], baseline: dict[str, Any]) -> dict[str, float]:
    """Format 1 holds no band-limited velocity, which a casing's exemption from the ISO zones rests on."""
    if point["role"] != "casing":
        return {}
    unit, rms, shaft_hz = point["unit"], baseline["rms"], baseline["rpm"] / 60
    if quantity(unit) == "velocity":
        velocity = rms * conversion(unit, "mm/s")
    else:
        step_hz, bin_hz = shaft_hz / np.array([[REVOLUTIONS], [baseline["revolutions"]]])
        lines, rpm = np.array([baseline["mean"]], float), np.array([baseline["rpm"]])
        velocity = float(velocities_mm_s(lines, step_hz, bin_hz, unit, rpm)[0])
    return {"velocity_mm_s": velocity, "velocity_spread_mm_s": velocity * baseline["rms_spread"] / (rms or 1)}
