"""python -m tests.benchmarks.rotor_accuracy [SECTION ...]"""

import argparse
import io
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.rotor_accuracy import alerts, invariance, operation, recorded, ross, synthetic
from tests.benchmarks.rotor_accuracy.exam import Exam
from tests.benchmarks.rotor_accuracy.rivals import RIVALS
from tests.conftest import RECORDINGS

SECTIONS = {
    "real": recorded.real,
    "faults": synthetic.faults,
    "ross": ross.rubs,
    "alerts": alerts.told,
    "sizes": synthetic.sizes,
    "calibration": synthetic.calibration,
    "surge": operation.deep_surge,
    "geared": operation.geared_train,
    "whirl": operation.growing_whirl,
    "run-up": operation.run_up,
    "month": operation.healthy_month,
    "invariance": invariance.same_verdict,
    "tones": invariance.known_tones,
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of: {', '.join(SECTIONS)}")
    parser.add_argument("--seed", type=int, default=0, help="each seed is a different set of machines")
    parser.add_argument("--machines", type=int, default=50)
    parser.add_argument("--commission", type=int, default=24, help="healthy records a simulated profile gets")
    parser.add_argument("--days", type=float, default=30, help="of the healthy month")
    parser.add_argument("--rotor-model", type=Path, help="an ONNX file to use in place of the shipped one")
    parser.add_argument("--ross", type=Path, help="a Python that has ross-rotordynamics 2.3.0")
    parser.add_argument("--data", type=Path, default=RECORDINGS)
    parser.add_argument("--out", type=Path, default=Path("results/rotor-accuracy"))
    parser.add_argument("--misses", action="store_true", help="list each simulated case that was got wrong")
    parser.add_argument("--alone", action="store_true", help="leave out what might take the network's place")
    options = vars(parser.parse_args(arguments))
    rivals = [] if options.pop("alone") else list(RIVALS)
    names = options.pop("sections") or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"no section named {', '.join(unknown)}")
    exam = Exam(**options)
    exam.out.mkdir(parents=True, exist_ok=True)

    def sit(exam):
        return [figure for name in names for figure in SECTIONS[name](exam)]

    with redirect_stdout(io.StringIO()):  # first, so that the plot that stays is the network's
        theirs = [sit(replace(exam, scorer=RIVALS[name](exam.out))) for name in rivals]
    figures = sit(exam)
    header = ["figure", "data", "network", *rivals, "paper's lines", "target", "met"]
    print(f"## Summary (seed {exam.seed})\n")
    by_name = [{figure.name: figure.result for figure in each} for each in theirs]
    print(
        markdown_table(header, [ours.row(*(each.get(ours.name, "") for each in by_name)) for ours in figures])
    )
    for figure in figures:
        aim(f"{figure.name}: {figure.target}", figure.met is None or figure.met)


if __name__ == "__main__":
    main()
    finish()
