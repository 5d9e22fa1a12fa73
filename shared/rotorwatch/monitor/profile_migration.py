"""Profiles of earlier formats, as the present one."""

import hashlib
from typing import Any

from pydantic_core import to_json

_BAND = ("rpm", "lowest_rpm", "highest_rpm", "records")
_SPECTRUM = ("revolutions", "windows", "synchronous", "mean", "spread")
_LEVELS = ("overall", "rms", "rms_spread")
_VECTORS = ("one_x", "two_x")


def from_format_1(profile: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept every analyser's part in one baseline a band. Its id hashed every key, nulls too."""
    try:
        points = {name: _in_full(point) for name, point in profile["points"].items()}
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError("its points are damaged") from error
    known_as = hashlib.sha256(to_json({"points": points})).hexdigest()[:12]
    return profile | {
        "format": 2,
        "known_as": known_as,
        "points": {name: _point(p) for name, p in points.items()},
    }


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
        "bands": [_picked(each, *_BAND, *_LEVELS) for each in old["baselines"]],
        "rotor": [_picked(each, *_SPECTRUM, *_VECTORS) for each in old["baselines"]],
        "bearing": [each["bearing"] for each in old["baselines"]],
        "position": [] if old["position"] is None else [thrust],
    }
