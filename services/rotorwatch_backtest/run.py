"""Captures through an edge's pipeline and into the cloud, with no broker, server or thread."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from rotorwatch.errors import InputError
from rotorwatch.monitor.measure.batch import batches
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.waveform import Capture
from rotorwatch_backtest.cloud import PastAlert, SteppedCloud
from rotorwatch_backtest.settings import BacktestSettings
from rotorwatch_backtest.timeline import LONGEST_STEP_S, MAX_STEPS, Timelines
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.diagnosis.pipeline import Pipeline
from rotorwatch_edge.host.clock import EARLIEST, Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import SourceBatch
from rotorwatch_edge.sources.feed import within

SOURCE = "archive"


class Outcome(NamedTuple):
    alerts: list[PastAlert]
    problems: list[str]
    """What the edge would have listed at the end, and the baselines that it had not finished learning."""
    timelines: Timelines

    @property
    def notified(self) -> int:
        return sum(alert.first_notified_at is not None for alert in self.alerts)

    def a_machine_month(self, count: int) -> float | None:
        return count / months if (months := self.timelines.machine_months) else None


class _ArchiveClock(Clock):
    at = EARLIEST.timestamp()

    def timestamp(self) -> float:
        return self.at


def backtest(
    plant: Plant,
    captures: Iterable[Capture],
    profiles: Mapping[str, Path] | None = None,
    settings: BacktestSettings | None = None,
    span_s: float = 0.0,
) -> Outcome:
    """What a plant would have been told. Captures come in order, with zoned times.

    A calm machine is summarised only as often as its timeline shows, which `span_s` tells from the start.
    """
    settings = settings or BacktestSettings()
    with TemporaryDirectory(prefix="rotorwatch-backtest-") as scratch:
        config = EdgeConfig.model_validate(
            {
                "name": "backtest",
                "time_zone": "UTC",
                "broker": {"url": "mqtt://127.0.0.1"},  # neither this nor the source is ever started
                "sources": [{"type": "folder", "name": SOURCE, "path": scratch}],
                "plant": settings.plant or plant,
                **{key: getattr(settings, key) for key in ("models", "reporting", "commissioning")},
                "data_dir": scratch,
                "profiles": {machine: path.absolute() for machine, path in (profiles or {}).items()},
                "recorder": {"max_mb": 0},
            }
        )
        stepped, clock, notices = SteppedCloud(Path(scratch), settings), _ArchiveClock(), Notices()
        with stepped.cloud:
            pipeline, heard = Pipeline(config, stepped, clock, notices), set()
            if notices.shows("model"):  # an edge goes on with the shipped ones, which would mislead here
                raise InputError(
                    next(each for each in notices.current() if "model" in each).rpartition(". ")[0]
                )
            for batch in batches(captures):
                clock.at = batch[-1].measured_at.timestamp() if batch[-1].measured_at else clock.at
                heard |= (in_batch := {capture.machine for capture in batch})
                pipeline.step(
                    [SourceBatch(SOURCE, within(settings.plant, batch) if settings.plant else batch, {})]
                )
                stepped.tend(clock.at)
                for machine in stepped.calm & in_batch:
                    step_s = min(max(stepped.timelines[machine].step_s, span_s / MAX_STEPS), LONGEST_STEP_S)
                    pipeline.reporter.relaxed_s[machine] = max(step_s, settings.reporting.summary_interval_s)
            pipeline.step([], final=True)
            pipeline.tend()
            stepped.settle()
            unlearned = [
                f"{name}: no baseline of {', '.join(sorted(keeper.learner.points)):.200} was learned, "
                "so only limits and absolute rules applied."
                for name, keeper in pipeline.diagnosis.baselines.items()
                if keeper.learner and name in heard
            ]
            return Outcome(stepped.alerts(), notices.current() + unlearned, stepped.timelines)
