"""The edge's Prometheus metrics, read from the agent when they are scraped."""

from collections.abc import Iterator, Mapping

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from rotorwatch_edge.agent import Agent


def _family(name: str, meaning: str, values: float | Mapping[str, float], label: str = "") -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    if not isinstance(values, Mapping):
        return kind(f"rotorwatch_edge_{name}", meaning, value=values)
    family = kind(f"rotorwatch_edge_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class EdgeMetrics(Collector):
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def collect(self) -> Iterator[Metric]:
        agent, pipeline = self._agent, self._agent.pipeline
        status, made, sent = agent.status(), pipeline.counts, agent.uplink.counts
        yield _family("readings_total", "Waveforms and axial positions judged.", made["readings"])
        yield _family("failed_captures_total", "Captures not diagnosed.", pipeline.diagnosis.failed_captures)
        yield _family("reports_total", "Reports made.", {k: made[k] for k in ("change", "summary")}, "kind")
        outcomes = {outcome: sent[outcome] for outcome in ("sent", "overdue", "stored", "rejected")}
        yield _family("messages_total", "Messages on the uplink.", outcomes, "outcome")
        yield _family("connected", "1 while connected to the broker.", agent.uplink.client.connected)
        yield _family("backlog", "Messages without a receipt.", status.backlog)
        yield _family("oldest_unreceipted_seconds", "Age of the oldest.", status.oldest_unreceipted_s or 0)
        yield _family("shed_total", "Undelivered reports given up for lack of room.", status.shed)
        yield _family("outbox_bytes", "Size of the outbox.", agent.outbox.backlog().used_bytes)
        yield _family("outbox_limit_bytes", "Its limit.", agent.config.outbox.max_mb * 1e6)
        yield _family("recordings_bytes", "Size of the kept waveforms.", pipeline.recorder.bytes)
        yield _family("intake_bytes", "Samples waiting for diagnosis.", agent.intake.bytes)
        yield _family("problems", "Problems in the edge's status.", len(status.problems))
        yield _family("learning_ratio", "Commissioning progress.", status.learning, "machine")
        up = {source.feed.name: source.problem is None for source in agent.sources}
        yield _family("source_up", "1 while the source has no problem.", up, "source")
        failures = {source.feed.name: source.failures for source in agent.sources}
        yield _family("source_failures_total", "Times the source was restarted.", failures, "source")
