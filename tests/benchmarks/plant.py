"""Importing, checking and reloading a synthetic plant, small and ten times as large."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from rotorwatch.config import load_config, read_yaml
from rotorwatch.onboarding.checking import problems_of
from rotorwatch.onboarding.importing import import_list
from rotorwatch.onboarding.plant_file import write_plant
from rotorwatch.plant.schema import Plant
from tests.benchmarks.aims import aim, finish
from tests.edge.agent_rig import PipelineRig
from tests.onboarding.lists import as_csv, copies


def cpu_s(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def timings(folder, count):
    listed, file = as_csv(copies(count), folder / "list.csv"), folder / "plant.yaml"
    times = {"import": cpu_s(lambda: write_plant(file, import_list(listed).plant, force=True))}
    times["check"] = cpu_s(lambda: problems_of(read_yaml(file)))
    plant = load_config(file, Plant).model_dump()
    wrong = {"machines": [machine | {"trip_multiply": 0} for machine in plant["machines"]]}
    for machine in wrong["machines"]:
        machine |= {key: list(machine[key]) for key in ("shafts", "casings", "points", "pairs")}
    times["find an error in every machine"] = cpu_s(lambda: problems_of(wrong))
    plant["machines"][0]["name"] = "K-1"
    rig = PipelineRig(folder, plant=plant)
    plant["machines"][0]["points"][0]["limits"]["alert"] /= 2
    changed = rig.config.model_copy(update={"plant": Plant.model_validate(plant)})
    times["diagnosis waits for a new setpoint"] = cpu_s(lambda: rig.pipeline.reconfigure(changed))
    return times


if __name__ == "__main__":
    runs = []
    for count in (1, 40, 400):  # the first only warms up
        with TemporaryDirectory() as folder:
            runs.append(timings(Path(folder), count))
    print("| CPU, s | 200 machines, 1,600 points | ten times as many | ratio |\n| --- | --- | --- | --- |")
    for what, small in runs[1].items():
        large = runs[2][what]
        print(f"| {what} | {small:.2f} | {large:.1f} | {large / small:.1f} |")
        aim(f"{what} grows no faster than the plant", large < 20 * small)
    finish()
