"""Writing a plant file: a line a part, and never over one that a person has edited."""

import hashlib
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from rotorwatch.config import MAX_CONFIG_BYTES
from rotorwatch.errors import InputError
from rotorwatch.onboarding.checking import PARTS
from rotorwatch.operation.durable import write_whole
from rotorwatch.plant.schema import Machine


class _OneLine(dict[str, Any]):
    pass


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(_OneLine, lambda d, part: d.represent_mapping("tag:yaml.org,2002:map", part, True))


def _first_line(body: bytes) -> bytes:
    return f"# From `rotorwatch plant import`, checksum {hashlib.sha256(body).hexdigest()[:12]}\n".encode()


def write_plant(path: Path, plant: dict[str, Any], *, force: bool) -> None:
    machines = [
        _ordered(machine, Machine)
        | {
            key: [_OneLine(_ordered(part, PARTS[key])) for part in machine[key]]
            for key in PARTS
            if key in machine
        }
        for machine in plant["machines"]
    ]
    content = plant | {"machines": machines}
    body = yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000).encode()
    if len(body) > 0.99 * MAX_CONFIG_BYTES:
        raise InputError(f"{path}: over {MAX_CONFIG_BYTES // 1_000_000} MB; divide the list between edges")
    try:
        if path.is_file() and not force:
            first, end, rest = path.read_bytes().partition(b"\n")
            if first + end not in (b"", _first_line(rest)):
                raise InputError(f"{path}: it holds what no import wrote; --force replaces it")
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(body)
        else:
            write_whole(path.resolve(), _first_line(body) + body)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _ordered(part: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    return {key: part[key] for key in model.model_fields if key in part}
