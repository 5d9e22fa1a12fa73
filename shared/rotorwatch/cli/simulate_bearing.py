"""`rotorwatch simulate bearing`: recordings from the rotor-bearing-housing model."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from pydantic import ValidationError

from rotorwatch.cli.signal_options import command_app
from rotorwatch.config import first_problem
from rotorwatch.errors import InputError
from rotorwatch.simulation.bearing_dynamics import BearingRig, simulate

SAMPLE_RATES_HZ = (1000, 200_000)
MAX_RECORD_S = 60
MAX_SAMPLES = 100_000_000
_DEFAULTS = {name: field.default for name, field in BearingRig.model_fields.items()}

app = command_app()


@app.command()
def simulate_bearing(
    out: Annotated[Path, typer.Option(metavar="FILE.npy", help="Acceleration in g, a record a row.")],
    fault: Annotated[
        str | None, typer.Option(metavar="TYPE", help="outer_race, inner_race or rolling_element.")
    ] = None,
    bearing: Annotated[
        str, typer.Option("--bearing", "--bearing-orders", help="A catalogue name, or BPFO,BPFI,BSF,FTF.")
    ] = "6205",
    rpm: float = 1797.0,
    sample_rate: Annotated[float, typer.Option(metavar="HZ")] = 12_000.0,
    seconds: Annotated[float, typer.Option(help="Of each record.")] = 2.0,
    records: int = 1,
    defect_width_mm: float = _DEFAULTS["defect_width_mm"],
    defect_depth_mm: float = _DEFAULTS["defect_depth_mm"],
    pitch_diameter_mm: float = _DEFAULTS["pitch_diameter_mm"],
    load_n: Annotated[float, typer.Option(help="Radial load.")] = _DEFAULTS["load_n"],
    clearance_um: Annotated[float, typer.Option(help="Negative for preload.")] = _DEFAULTS["clearance_um"],
    slip: Annotated[float, typer.Option(help="0.01 slows the cage by 1 %.")] = _DEFAULTS["slip"],
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write simulated recordings of a rolling bearing, and print the options that read them."""
    if out.suffix != ".npy":
        raise InputError(f"{out}: the name must end in .npy")
    if not SAMPLE_RATES_HZ[0] <= sample_rate <= SAMPLE_RATES_HZ[1]:
        raise InputError(f"--sample-rate: must be from {SAMPLE_RATES_HZ[0]:,} to {SAMPLE_RATES_HZ[1]:,} Hz")
    if not 0.01 <= seconds <= MAX_RECORD_S:
        raise InputError(f"--seconds: must be from 0.01 to {MAX_RECORD_S}")
    if not 1 <= records <= (most := int(MAX_SAMPLES / (seconds * sample_rate))):
        raise InputError(f"--records: must be from 1 to {most:,} at this length")
    try:
        rig = BearingRig.model_validate(
            {
                "bearing": bearing,
                "rpm": rpm,
                "defect": fault and fault.lower().replace("-", "_"),
                "defect_width_mm": defect_width_mm,
                "defect_depth_mm": defect_depth_mm,
                "pitch_diameter_mm": pitch_diameter_mm,
                "load_n": load_n,
                "clearance_um": clearance_um,
                "slip": slip,
            }
        )
    except ValidationError as error:
        name, _, cause = first_problem(error).partition(": ")
        raise InputError(f"--{'fault' if name == 'defect' else name.replace('_', '-')}: {cause}") from error
    seeds = np.random.default_rng(seed).integers(2**32, size=records).tolist()
    samples = np.stack([simulate(rig, seconds, sample_rate, seed=each) for each in seeds])
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        np.save(out, samples)
    except OSError as error:
        raise InputError(f"{error.filename or out}: {error.strerror}") from error
    orders = ",".join(f"{order:.5g}" for order in rig.bearing.model_dump().values())
    print(f"Wrote {records} synthetic records ({rig.defect or 'healthy'}) to {out}. Read them with:")
    print(f"--rpm {rpm:g} --sample-rate {sample_rate:g} --unit g --bearing-orders {orders}")
