// What a machine's page and its alert both say of a diagnosis.

import { h } from "../shell/dom.js";
import { table } from "./layout.js";
import { span, time } from "./times.js";
import { figure, scale } from "./units.js";
import { label } from "./words.js";

export function rate(trend) {
  const perHour = trend.window_s < 2 * 86_400;
  const change = Math.abs(trend.rate_per_hour) * (perHour ? 1 : 24);
  return `${trend.direction === "rising" ? "↗ +" : "↘ −"}${scale(trend.unit).text(change)}/${perHour ? "h" : "day"}`;
}

/** A forecast from data that has stopped, or of a machine or probe that has, would mislead. */
export function outlookOf(machine, points = []) {
  const states = [machine.state, points.find(({ id }) => id === machine.trend?.point_id)?.state];
  return states.some((state) => ["stale", "stopped", "bad_signal"].includes(state))
    ? null
    : machine.trend?.time_to_limit;
}

/** An ISO zone stands in for missing setpoints, and trips nothing. */
export const limitNames = ({ limits_from: source }) =>
  source === "iso" ? { alert: "ISO zone C", danger: "ISO zone D" } : { alert: "Alert", danger: "Trip" };

export const limitName = (outlook, trend) => limitNames(trend)[outlook.limit];

export function timeToLimit(trend) {
  const outlook = trend.time_to_limit;
  return `${limitName(outlook, trend)} level in ${span(outlook.earliest_s)} at the earliest (${span(outlook.expected_s)} at this rate)`;
}

export function levelAgainstLimit(seen) {
  const units = scale(seen.unit);
  const name = limitNames(seen).danger.replace("Trip", "trip");
  return `${units.text(seen.level)}${seen.danger_limit ? `, ${name} ${units.figure(seen.danger_limit)}` : ""}`;
}

const WHOLE_SIGNAL = { overall: "Overall", position: "Position", trend: "Swing" };

export function lineName({ spectrum, order, hz }) {
  if (spectrum === "overall" && hz) return `Noise near ${figure(hz)} Hz`;
  if (spectrum === "trend" && (order === 1 || order === 2)) return `${order}X drift`;
  return WHOLE_SIGNAL[spectrum] ?? `${figure(order)}X${spectrum === "envelope" ? " envelope" : ""}`;
}

export const proposalWords = ({ order, since, until }) =>
  `${order ? `the line at ${figure(order)}X` : "the running"} from ${time(since)} to ${time(until)}`;

/** The lines behind a verdict, each beside its baseline. */
export function evidenceTable(findings) {
  const row = (seen, line) => {
    const units = scale(seen.unit);
    const grown = line.baseline > 0 && line.spectrum !== "position" ? line.amplitude / line.baseline : null;
    return h(
      "tr",
      h("td", seen.point, h("small", label(seen.fault))),
      h("td", lineName(line), line.hz > 0 && h("small", `${figure(line.hz)} Hz ${line.precession ?? ""}`)),
      h("td.number", h("strong", units.text(line.amplitude))),
      h("td.number", units.text(line.baseline)),
      h("td.number", grown == null ? "–" : `× ${figure(Number(grown.toPrecision(2)))}`),
    );
  };
  const rows = findings.flatMap((seen) => seen.lines.map((line) => row(seen, line)));
  return table(["Point", "Line", "Level#", "Baseline#", "Ratio#"], rows);
}
