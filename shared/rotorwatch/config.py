"""Configuration files: YAML checked against a model that refuses unknown keys."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from rotorwatch.errors import InputError

MAX_CONFIG_BYTES = 8_000_000

Model = TypeVar("Model", bound=BaseModel)


class Strict(BaseModel):
    """A model that refuses unknown keys and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)


def first_problem(error: ValidationError) -> str:
    """One line naming key, cause and value. An unknown key leads: it may explain a missing one."""
    return cause_of(min(error.errors(), key=lambda p: p["type"] != "extra_forbidden"))


def cause_of(problem: ErrorDetails) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key"
    cause = problem["msg"].removeprefix("Value error, ")
    if key and isinstance(problem["input"], str | int | float):
        cause += f", got {problem['input']!r:.60}"
    return f"{key}: {cause}" if key else cause


def _parse(text: bytes) -> object:
    import yaml

    class Loader(yaml.SafeLoader):
        """PyYAML lets a repeated key silently replace the first."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
            keys: set[str] = set()
            for key, _ in node.value:
                if str(key.value) in keys:
                    raise yaml.MarkedYAMLError(
                        problem=f"line {key.start_mark.line + 1}: {key.value} is given twice"
                    )
                keys.add(str(key.value))
            return super().construct_mapping(node, deep)

    return yaml.load(text, Loader)


def read_yaml(path: Path) -> object:
    import yaml

    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{path}: larger than {MAX_CONFIG_BYTES // 1_000_000} MB")
        content = _parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError:
        raise
    except (yaml.YAMLError, RecursionError, ValueError) as error:  # the last from a date such as 2026-13-01
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if content is None:
        raise InputError(f"{path}: the file is empty")
    return content


def validated(path: Path, content: object, model: type[Model]) -> Model:
    """A file's content as `model`. Validators find the file's folder in `info.context["folder"]`."""
    try:
        return model.model_validate(content, context={"folder": path.parent})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error


def load_config(path: Path, model: type[Model]) -> Model:
    return validated(path, read_yaml(path), model)
