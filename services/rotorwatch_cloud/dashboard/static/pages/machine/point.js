// The chosen point: its trend, its evidence, its 1X vector and its pair's orbit.

import { evidenceChart } from "../../charts/evidence.js";
import { orbitChart } from "../../charts/orbit.js";
import { polarChart } from "../../charts/polar.js";
import { evidenceTable } from "../../parts/diagnosis.js";
import { empty, note, panel } from "../../parts/layout.js";
import { time } from "../../parts/times.js";
import { scale, speed } from "../../parts/units.js";
import { items } from "../../shell/api.js";
import { h } from "../../shell/dom.js";
import { loadRuns, runsPanel } from "../plots/runs.js";
import { loadSnapshots, snapshotPanel } from "../plots/snapshots.js";
import { loadTrend, trendPanel } from "./trend.js";

const POLAR_READINGS = 120;

export async function loadPoint(machine, points, point, place) {
  const names = machine.pairs.map(({ x, y }) => [x, y]).find((pair) => pair.includes(point.name)) ?? [];
  const probes = names.map((name) => points.find((each) => each.name === name));
  const [trend, snapshots, runs, readings, ...summaries] = await Promise.all([
    loadTrend(machine, point, place.options),
    loadSnapshots(machine.id, { machine_id: machine.id }, point, place),
    loadRuns(machine.id, point, place),
    items("readings", { point_id: point.id, limit: POLAR_READINGS }),
    ...probes.map((probe) => items("readings", { point_id: probe.id, kind: "summary", limit: 1 })),
  ]);
  return {
    point,
    trend,
    snapshots,
    runs,
    readings,
    pair: probes.map((probe, index) => ({ point: probe, reading: summaries[index][0] })),
  };
}

const phased = (reading) => reading?.one_x?.phase_deg != null;

/** Whether a reading says how a point is now. */
const isCurrent = (point, reading) =>
  ["healthy", "fault", "transient"].includes(point.state) && phased(point.latest) && phased(reading);

export function pointPanels(machine, chosen, overhauls, place) {
  const { point } = chosen;
  const rotation = machine.shafts.find((shaft) => shaft.name === point.shaft)?.rotation;
  return [
    h(
      "div.charts",
      trendPanel(point, chosen.trend, overhauls, place),
      evidencePanel(machine, point),
      (point.role === "radial" || chosen.readings.some(phased)) && polarPanel(chosen, rotation),
      chosen.pair.length > 0 && orbitPanel(chosen.pair, rotation),
    ),
    snapshotPanel(chosen.snapshots, place, machine.diagnosis?.onset_at),
    chosen.runs && runsPanel(chosen.runs, place),
  ];
}

const oldNote = (reading) => h("p.caution", `Old: last measured ${time(reading.measured_at)}.`);

function evidencePanel(machine, point) {
  const findings = machine.diagnosis?.evidence.filter((seen) => seen.point_id === point.id) ?? [];
  if (!findings.length) return panel("Evidence", null, empty(`No fault is diagnosed at ${point.name}.`));
  return panel(
    "Evidence",
    note(`against baseline, ${time(findings[0].seen_at)}`),
    evidenceChart(findings),
    evidenceTable(findings),
    findings.map((seen) => seen.note && h("p.faint", seen.note)),
  );
}

function polarPanel({ point, readings }, rotation) {
  const usable = readings.filter(phased);
  if (!usable.length)
    return panel("1X polar plot", null, empty("It needs a phase: a keyphasor, and a running machine."));
  const units = scale(point.unit);
  const current = isCurrent(point, usable[0]);
  const { amplitude, phase_deg } = usable[0].one_x;
  return panel(
    "1X polar plot",
    note(
      `${units.figure(amplitude)} ${units.withDetector} at ${Math.round(phase_deg)}° lag, ${speed(usable[0].rpm)}`,
    ),
    !current && oldNote(usable[0]),
    polarChart(point, usable, rotation, current),
    h("small", `Since ${time(usable.at(-1).measured_at)}. Runout is not subtracted.`),
  );
}

function orbitPanel(pair, rotation) {
  const [x, y] = pair.map(({ reading }) => reading);
  if (!phased(x) || !phased(y) || x.report_id !== y.report_id) {
    return panel("Filtered orbit", null, empty("It needs a phase from both probes at one time."));
  }
  const precession = (x.orbit ?? y.orbit)?.precession;
  const turning = rotation ? `, turning ${rotation === "cw" ? "clockwise" : "counter-clockwise"}` : "";
  return panel(
    "Filtered orbit",
    precession && note(`1X precession is ${precession}`),
    !pair.every(({ point, reading }) => isCurrent(point, reading)) && oldNote(x),
    orbitChart(pair),
    h("small", `Seen from the driver${turning}. It starts at the dot. Lines below 1X are filtered out.`),
  );
}
