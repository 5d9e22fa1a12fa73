"""python -m tests.benchmarks.rotor_accuracy [SECTION ...]"""

import argparse
from pathlib import Path

from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.rotor_accuracy import invariance, operation, recorded, synthetic
from tests.benchmarks.rotor_accuracy.exam import Exam
from tests.conftest import RECORDINGS

SECTIONS = {
    "real": recorded.real,
    "faults": synthetic.faults,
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
    parser.add_argument("--data", type=Path, default=RECORDINGS)
    parser.add_argument("--out", type=Path, default=Path("results/rotor-accuracy"))
    parser.add_argument("--misses", action="store_true", help="list each simulated case that was got wrong")
    options = vars(parser.parse_args(arguments))
    names = options.pop("sections") or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"no section named {', '.join(unknown)}")
    exam = Exam(**options)
    exam.out.mkdir(parents=True, exist_ok=True)
    figures = [figure for name in names for figure in SECTIONS[name](exam)]
    print(f"## Summary (seed {exam.seed})\n")
    print(
        markdown_table(["figure", "data", "result", "baseline", "target", "met"], [f.row() for f in figures])
    )


if __name__ == "__main__":
    main()
