"""The options that `commission` and `diagnose` share. They arrive as text and are checked in one place."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rotorwatch.errors import InputError

if TYPE_CHECKING:
    from rotorwatch.formats.options import SignalOptions

_OPTIONS = {
    "rpm": ("RPM", "Shaft speed. With --sample-rate it is nominal, and the true speed is found near it."),
    "sample_rate": ("HZ", "Samples a second."),
    "samples_per_rev": ("N", "Samples a revolution, for synchronous records."),
    "unit": ("um|mil|mm/s|in/s|g|m/s2", "The samples' unit."),
    "scale": ("FACTOR", "Units for each stored value, such as g per volt."),
    "role": ("radial|axial|casing", "Default: radial for displacement, else casing."),
    "machine_type": ("TYPE", "compressor, turbine, pump, fan, motor, generator or gearbox."),
    "bearing_type": ("plain|tilting_pad|rolling", "Rules out what such a bearing cannot do."),
    "bearing": ("NAME", "A rolling bearing from the catalogue, such as 6205."),
    "bearing_orders": ("BPFO,BPFI,BSF,FTF", "A rolling bearing by its orders. BSF is the plain spin order."),
    "rotation": ("ccw|cw", "Seen from the driver. With an X/Y pair it gives precession."),
    "machine": ("NAME", "The machine's name."),
    "point": ("NAME", "The name of a file's only signal."),
    "channel": ("NAME", "Read only this channel. May be repeated."),
    "keyphasor": ("NAME", "The channel of once-a-turn pulses, where its name does not say so."),
    "pulses_per_rev": ("N", "The keyphasor's pulses a turn. Default: what the stated speed shows."),
    "date_order": ("dmy|mdy", "Whether 3/8/2026 has its day or its month first."),
}
_CHOICES = ("unit", "role", "machine_type", "bearing_type", "rotation", "date_order")

Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Recordings, or folders of them.")]
PlantFile = Annotated[
    Path | None, typer.Option("--plant", metavar="FILE", help="The whole train, in the edge's schema.")
]


def command_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def with_signal_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the shared options in place of the command's `options` parameter."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        options = _checked({name: arguments.pop(name) for name in _OPTIONS})
        command(options=options, **arguments)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(None, f"--{name.replace('_', '-')}", metavar=metavar, help=text),
            annotation=list[str] | None if name == "channel" else str | None,
        )
        for name, (metavar, text) in _OPTIONS.items()
    ]
    wrapper.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *shared]}
    del wrapper.__wrapped__
    return wrapper


def _checked(given: dict[str, Any]) -> "SignalOptions":
    from pydantic import ValidationError

    from rotorwatch.config import first_problem
    from rotorwatch.formats.content.labels import vibration_unit
    from rotorwatch.formats.options import SignalOptions

    orders = given.pop("bearing_orders")
    if orders is not None:
        if given["bearing"]:
            raise InputError("give --bearing or --bearing-orders, not both")
        given["bearing"] = orders.split(",")
    given["channels"] = given.pop("channel") or None
    if (spelt := vibration_unit(given["unit"])) and spelt[1] == 1:
        given["unit"] = spelt[0]
    given |= {name: given[name].lower().replace("-", "_") for name in _CHOICES if given[name]}
    try:
        return SignalOptions.model_validate(given)
    except ValidationError as error:
        problem = first_problem(error)
        name, colon, cause = problem.partition(": ")
        name = name.split(".")[0]
        if colon and name in given:
            name = "bearing_orders" if name == "bearing" and orders is not None else name.removesuffix("s")
            problem = f"--{name.replace('_', '-')}: {cause}"
        raise InputError(problem) from error
