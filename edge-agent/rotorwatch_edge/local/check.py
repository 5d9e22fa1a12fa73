"""`edge check`: tries everything a config names, for a few seconds, and changes nothing."""

import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from rich.console import Group
from rich.text import Text

from rotorwatch.errors import InputError
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.monitor.profile import Profile
from rotorwatch.operation.folder_lock import is_held
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.topics import Topic
from rotorwatch.signals.waveform import ChannelStatus
from rotorwatch.verdicts import wording
from rotorwatch.verdicts.reading import Reading
from rotorwatch_edge.baselines.store import ProfileStore
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.diagnosis.diagnoser import assumed_detectors
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.storage import takes_writes
from rotorwatch_edge.intake.queue import Intake
from rotorwatch_edge.intake.rack_status import RackStatus
from rotorwatch_edge.local.address import fetch_view
from rotorwatch_edge.local.view import level_text, number, plain_table, verdict_words
from rotorwatch_edge.supervisor import Supervisor, supervise

_GRACE_S = 1.0
"""Once everything has answered, how long to wait for points that have not."""


@dataclass(slots=True)
class Live:
    axial: bool
    reading: Reading | None = None
    rack: ChannelStatus | None = None
    rpm: float | None = None


@dataclass(slots=True)
class Checked:
    config: EdgeConfig
    live: dict[tuple[str, str], Live]
    """By machine and point."""
    outcomes: dict[str, str | None] = field(default_factory=dict)
    """What was tried, and why it failed, or None."""

    @property
    def passed(self) -> bool:
        return not any(self.outcomes.values())


def check_edge(config: EdgeConfig, wait_s: float) -> Checked:
    """Raises InputError for a profile, model or certificate that cannot be used."""
    rotor, bearing = config.models.rotor, config.models.bearing
    monitor = Monitor(
        config.plant, _profiles(config), learning=True, rotor_model=rotor, bearing_model=bearing
    )
    points = {(m.name, p.name): Live(p.acts_as == "axial") for m in config.plant.machines for p in m.points}
    result = Checked(config, points)
    clock, intake, rack = Clock(), Intake(), RackStatus(config.plant)
    sources = supervise(config, intake, rack, clock, marks=lambda name: {}, checking=True)
    receipts = str(Topic(config.name, "receipts"))
    client = MqttClient(config.broker, client_id=f"{config.name}-check", subscriptions=[receipts])
    running = is_held(config.data_dir)  # a broker may allow one connection a certificate
    with nullcontext() if running else client:
        for source in sources:
            source.start()
        deadline = time.monotonic() + wait_s
        while time.monotonic() < deadline:
            answered = (running or client.tried) and all(
                s.feed.heard_at or s.failure or s.ended for s in sources
            )
            _diagnose(intake, monitor, result)
            if answered:
                heard_all = all(live.reading for live in result.live.values())
                deadline = min(deadline, time.monotonic() + (0 if heard_all else _GRACE_S))
        if problem := assumed_detectors(config.plant):
            result.outcomes["setpoints"] = problem
        if not takes_writes(config.data_dir):
            result.outcomes["data_dir"] = f"{config.data_dir} cannot be written, so nothing would be learned"
        result.outcomes["clock"] = clock.problem
        result.outcomes[f"broker {config.broker.url}"] = (
            fetch_view(config).uplink_problem if running else client.problem
        )
        for source in sources:
            result.outcomes[f"source {source.feed.name}"] = _trouble(source)
            source.feed.stopping.set()
        intake.close()
    for source in sources:
        source.join(_GRACE_S)
    for (machine, point), live in result.live.items():
        status, live.rpm = rack.latest(machine, point)
        live.rack = live.rack or status
    return result


def _profiles(config: EdgeConfig) -> dict[str, Profile]:
    """Those that the agent would use."""
    profiles = {}
    for machine in config.plant.machines:
        store = ProfileStore(config.data_dir, machine)
        with suppress(InputError):  # the agent, too, goes on without a damaged one
            store.load()
        profile = store.in_use(datetime.now(UTC))
        if (path := config.profiles.get(machine.name)) and store.is_new_in_config(
            named := Profile.load(path)
        ):
            profile = named
        if profile:
            profiles[machine.name] = profile
    return profiles


def _diagnose(intake: Intake, monitor: Monitor, result: Checked) -> None:
    for batch in intake.take(0.1):
        for capture in batch.captures:
            for point, status in capture.status.items():
                result.live[capture.machine, point].rack = status
        for reading in monitor.diagnose(batch.captures) if batch.captures else ():
            result.live[reading.machine, reading.point].reading = reading
        if batch.durable:
            batch.durable.set()


def _trouble(source: Supervisor) -> str | None:
    silence = None if source.feed.heard_at else "it started, but nothing has come; try a longer --wait"
    return source.failure or source.feed.problem or source.feed.clock_problem or silence


def render(result: Checked) -> Group:
    machines = len(result.config.plant.machines)
    lines = [
        Text.assemble(("ok    ", "green"), f"config: {len(result.live)} points on {machines} machine(s)")
    ]
    for subject, failure in result.outcomes.items():
        verdict = ("FAIL  ", "red") if failure else ("ok    ", "green")
        lines.append(Text.assemble(verdict, subject, f": {failure}" if failure else ""))
    table = plain_table("machine", "point", "rpm", "gap V", "amplitude", "rack direct", "1X", "verdict")
    for (machine, point), live in result.live.items():
        reading, rack = live.reading, live.rack or ChannelStatus()
        table.add_row(
            Text(machine),
            Text(point),
            number(live.rpm if reading is None or reading.rpm is None else reading.rpm, ".0f"),
            number(reading.gap_v if reading and reading.gap_v is not None else rack.gap_v, ".2f"),
            level_text(reading, axial=live.axial) if reading else "",
            number(rack.direct, ".4g"),
            wording.one_x(reading) if reading else "",
            verdict_words(reading) if reading else "no waveform" + ("" if rack.ok else ", rack not OK"),
        )
    return Group(*lines, Text(), table)
