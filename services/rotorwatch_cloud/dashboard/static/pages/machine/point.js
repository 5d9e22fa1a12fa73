// The chosen point: its trend, its evidence, its 1X vector and its pair's orbit.

import { evidenceChart } from "../../charts/evidence.js";
import { orbitChart } from "../../charts/orbit.js";
import { polarChart } from "../../charts/polar.js";
import { trendChart } from "../../charts/trend.js";
import { evidenceTable } from "../../parts/diagnosis.js";
import { button, empty, panel, tabs } from "../../parts/layout.js";
import { secondsSince, time } from "../../parts/times.js";
import { scale } from "../../parts/units.js";
import { plain } from "../../parts/words.js";
import { download, items, now } from "../../shell/api.js";
import { attempt } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { linkWith } from "../../shell/place.js";

const DAY_S = 86_400;
const PERIODS = new Map([
  ["1h", 3600],
  ["24h", DAY_S],
  ["7d", 7 * DAY_S],
  ["30d", 30 * DAY_S],
  ["1y", 365 * DAY_S],
]);
const POLAR_READINGS = 120;

const covering = (seconds) => [...PERIODS.keys()].find((key) => PERIODS.get(key) >= seconds) ?? "1y";
const startOf = (period) => new Date(now() - 1000 * PERIODS.get(period)).toISOString();

/** Unless one is chosen: long enough to show a fault's onset, and no longer than there is data. */
async function loadTrend(machine, point, chosen) {
  const over = async (period) => ({
    period,
    buckets: await items(`points/${point.id}/trend`, { since: startOf(period) }),
  });
  if (PERIODS.has(chosen)) return over(chosen);
  const began = machine.diagnosis?.onset_at ?? point.latest?.measured_at ?? now();
  const trend = await over(covering(Math.max(1.5 * secondsSince(began), machine.diagnosis ? 0 : DAY_S)));
  const needed = trend.buckets.length ? covering(secondsSince(trend.buckets[0].at)) : trend.period;
  return PERIODS.get(needed) < PERIODS.get(trend.period) ? over(needed) : trend;
}

export async function loadPoint(machine, points, point, period) {
  const names = machine.pairs.map(({ x, y }) => [x, y]).find((pair) => pair.includes(point.name)) ?? [];
  const probes = names.map((name) => points.find((each) => each.name === name));
  const [trend, readings, ...summaries] = await Promise.all([
    loadTrend(machine, point, period),
    items("readings", { point_id: point.id, limit: POLAR_READINGS }),
    ...probes.map((probe) => items("readings", { point_id: probe.id, kind: "summary", limit: 1 })),
  ]);
  return {
    point,
    ...trend,
    readings,
    pair: probes.map((probe, index) => ({ point: probe, reading: summaries[index][0] })),
  };
}

const phased = (reading) => reading?.one_x?.phase_deg != null;
const note = (text) => h("span.faint", text);

export function pointPanels(machine, chosen, overhauls, place) {
  const { point, period, buckets } = chosen;
  const periods = [...PERIODS.keys()].map((key) => [key, linkWith(place, { period: key }), key === period]);
  const exportReadings = () =>
    attempt(() => download("readings.csv", { point_id: point.id, since: startOf(period) }));
  const measured = buckets.filter((bucket) => bucket.high != null);
  const rotation = machine.shafts.find((shaft) => shaft.name === point.shaft)?.rotation;
  return h(
    "div.charts",
    panel(
      "Trend",
      [
        h("strong", point.name),
        note([point.casing, point.location].filter(Boolean).join(", ")),
        h("div.grow"),
        tabs("Period", periods),
        button("CSV", exportReadings),
      ],
      point.state === "bad_signal" &&
        h("p.caution", `Bad signal: ${plain(point.latest.reason ?? "unknown")}.`),
      measured.length
        ? trendChart(point, measured, overhauls, `${point.id} ${period}`)
        : empty("No level was measured in this period."),
    ),
    evidencePanel(machine, point),
    (point.role === "radial" || chosen.readings.some(phased)) && polarPanel(chosen, rotation),
    chosen.pair.length > 0 && orbitPanel(chosen.pair, rotation),
  );
}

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
  const { amplitude, phase_deg } = usable[0].one_x;
  return panel(
    "1X polar plot",
    note(`${units.figure(amplitude)} ${units.withDetector} at ${Math.round(phase_deg)}° lag`),
    polarChart(point, usable, rotation),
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
    orbitChart(pair),
    h("small", `Seen from the driver${turning}. It starts at the dot. Lines below 1X are filtered out.`),
  );
}
