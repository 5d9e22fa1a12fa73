"""How each of a point's records is judged: against its baseline, or by absolute rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

from rotorwatch.monitor.analyser import Findings
from rotorwatch.monitor.guards.limits import Guard
from rotorwatch.monitor.measure.batch import Batch, Row
from rotorwatch.monitor.measure.channel import Channel, Regime
from rotorwatch.monitor.measure.measurement import window_shape
from rotorwatch.monitor.rotor import tuning
from rotorwatch.monitor.rotor.absolute import Rules
from rotorwatch.monitor.rotor.baseline import RotorBaseline
from rotorwatch.monitor.rotor.reference import Sensor, baseline_reference, blank_references
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.verdicts.catalogue import FAULTS, NEED_A_BASELINE, FaultType

_LOW_ORDERS = ("surge", "oil_whirl", "oil_whip")


@dataclass(frozen=True, slots=True)
class Plan:
    unjudged: Findings | None = None
    reference: bytes = blank_references(1, Sensor(casing=False, acceleration=False), REVOLUTIONS).tobytes()
    baseline: RotorBaseline | None = None
    rules: Rules | None = None
    """These make the reference where there is no baseline."""


class Plans(dict[tuple[Regime | None, int | None, int], Plan]):
    """One point's, by regime, band of speed and revolutions. Each is made when it is first needed."""

    def __init__(self, channel: Channel, baselines: Sequence[RotorBaseline]) -> None:
        machine, point = channel.machine, channel.point
        self.channel, self.baselines, self.guard = channel, baselines, Guard(channel)
        self.excluded = {
            name: why for name, kind in FAULTS.items() if (why := kind.ruled_out(machine, point))
        }
        others = [
            (s, machine.speed_ratio(s, channel.shaft)) for s in machine.shafts if s is not channel.shaft
        ]
        self.geared_orders = {shaft.name: ratio for shaft, ratio in others if ratio}
        """The speeds of the shafts geared to this one, as its orders."""
        self._free_shafts = [shaft for shaft, ratio in others if not ratio]

    def other_shafts(self, batch: Batch, row: Row) -> dict[str, float]:
        """By gear ratio where they are geared to this shaft, and else by their keyphasors or rated speeds."""
        orders = self.geared_orders
        for shaft in self._free_shafts:
            capture = batch.captures[row.capture_index]
            channels = batch.machines[capture.machine]
            speeds = (each.rpm for each in capture.waveforms if channels[each.point].shaft is shaft)
            if other_rpm := next(speeds, None) or row.channel.machine.rated_rpm(shaft):
                orders = orders | {shaft.name: other_rpm / (row.rpm or nan)}
        return orders

    def __missing__(self, key: tuple[Regime | None, int | None, int]) -> Plan:
        regime, band, revolutions = key
        served = revolutions if revolutions <= 64 else 1 << (revolutions.bit_length() - 1)  # few serve all
        self[key] = self._plan(*key) if served == revolutions else self[regime, band, served]
        return self[key]

    def _plan(self, regime: Regime | None, band: int | None, revolutions: int) -> Plan:
        channel, sensor = self.channel, Sensor.of(self.channel)
        if channel.axial or regime in (None, "stopped"):
            return Plan()
        if regime == "slow_roll":
            return Plan(
                self._unjudged(
                    [*NEED_A_BASELINE, *_LOW_ORDERS, "rub"], "At slow roll a probe reads runout alone."
                )
            )
        unresolved = _LOW_ORDERS[
            : 3 if revolutions < tuning.WHIRL_REVOLUTIONS else revolutions < tuning.SURGE_REVOLUTIONS
        ]
        short = self._unjudged(unresolved, f"{revolutions} revolutions do not resolve the lowest orders.")
        if band is not None:
            baseline, geared = self.baselines[band], self.geared_orders.values()
            reference = baseline_reference(
                channel.bands[band], baseline, sensor, revolutions, channel.runout or 0j, geared
            )
            return Plan(short, reference.tobytes(), baseline)
        fluid_film = not sensor.casing or channel.machine.bearing_type_of(channel.point) in (
            "plain",
            "tilting_pad",
        )
        unjudged = [*unresolved, *NEED_A_BASELINE, *["surge"] * (regime == "transient")]
        unjudged += () if fluid_film else ("oil_whirl", "oil_whip", "surge", "rub")
        note = "The speed is changing." if regime == "transient" else "There is no baseline at this speed."
        rules = Rules(sensor, window_shape(revolutions)[0], fluid_film)
        return Plan(self._unjudged(unjudged, f"{short.note} {note}" if short else note), rules=rules)

    def _unjudged(self, faults: Sequence[FaultType], note: str) -> Findings | None:
        possible = tuple(fault for fault in dict.fromkeys(faults) if fault not in self.excluded)
        return Findings((), possible, note) if possible else None
