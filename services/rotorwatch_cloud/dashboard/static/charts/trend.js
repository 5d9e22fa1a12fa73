// A point's level over time, on its zones.

import { limitNames } from "../parts/diagnosis.js";
import { time } from "../parts/times.js";
import { scale } from "../parts/units.js";
import { axis, chart, colour } from "./plot.js";
import { timeAxis } from "./timeline.js";

/** A silence of this many usual intervals breaks the line. */
const GAP_INTERVALS = 4;
/** Wide enough for any label, so that the charts under a trend line up with it. */
const TIMELINE_MARGIN = { l: 60, r: 12, t: 8, b: 32 };

function withGaps(buckets) {
  const times = buckets.map((bucket) => Date.parse(bucket.at));
  const steps = times.slice(1).map((at, index) => at - times[index]);
  const usual = steps.toSorted((a, b) => a - b)[Math.floor(0.75 * steps.length)];
  return buckets.flatMap((bucket, index) =>
    steps[index - 1] > GAP_INTERVALS * usual ? [{ at: bucket.at }, bucket] : [bucket],
  );
}

function rule(y, text, tint, dash) {
  const label = {
    text,
    textposition: "start",
    yanchor: y < 0 ? "top" : "bottom",
    font: { size: 11, color: colour("faint") },
  };
  return {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: y,
    y1: y,
    line: { color: colour(tint), width: 1, dash },
    label,
  };
}

function zones(point, units, top) {
  const band = (y0, y1, tint) => ({
    type: "rect",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0,
    y1,
    layer: "below",
    line: { width: 0 },
    fillcolor: colour(tint),
    opacity: 0.09,
  });
  const axial = point.role === "axial";
  const baseline = axial ? null : point.levels.overall;
  const shapes = baseline ? [rule(units.convert(baseline), "", "faint", "dot")] : [];
  if (!point.limits) return shapes;
  const [alert, danger] = [point.limits.alert, point.limits.danger].map(units.convert);
  const names = Object.values(limitNames(point.levels));
  for (const side of axial ? [1, -1] : [1]) {
    shapes.push(
      band(side * alert, side * danger, "grade-3"),
      band(side * danger, side * top, "grade-4"),
      rule(side * alert, ` ${names[0]} ${units.figure(side * point.limits.alert)}`, "grade-3", "dash"),
      rule(side * danger, ` ${names[1]} ${units.figure(side * point.limits.danger)}`, "grade-4", "solid"),
    );
  }
  return shapes;
}

const overhaulMark = (at) => ({
  type: "line",
  yref: "paper",
  y0: 0,
  y1: 1,
  x0: Date.parse(at),
  x1: Date.parse(at),
  line: { color: colour("ink"), width: 1, dash: "dash" },
  label: { text: "Overhaul", textposition: "end", font: { size: 11, color: colour("ink") }, yanchor: "top" },
});

/** A bucket may be half a day wide. One in which a fault began is drawn where it began. */
export function atOnsets({ items, bucket_s }, events) {
  const spans = events.map((event) => [Date.parse(event.started_at), Date.parse(event.last_seen_at)]);
  return items.map((bucket) => {
    const start = Date.parse(bucket.at);
    const within =
      bucket.grade > 0 ? spans.filter(([from, to]) => from < start + 1000 * bucket_s && to >= start) : [];
    const began = Math.min(...within.map(([from]) => from));
    return within.length && began > start ? { ...bucket, at: new Date(began).toISOString() } : bucket;
  });
}

/** `view` has a `range` in milliseconds, and a `key` that changes only when someone changes the view. */
export function trendChart(point, buckets, overhauls, view, on) {
  const units = scale(point.unit);
  const axial = point.role === "axial";
  const rows = withGaps(buckets);
  const x = rows.map((row) => Date.parse(row.at));
  const text = x.map(time);
  const line = (name, key, style, more) => ({
    name,
    x,
    text,
    y: rows.map((row) => units.convert(row[key])),
    mode: rows.length > 30 ? "lines" : "lines+markers",
    line: style,
    marker: { size: 3 },
    hovertemplate: `%{y:.3~r} ${units.symbol}, %{text}`,
    ...more,
  });
  const faulty = rows.filter((row) => row.grade > 0);
  const traces = [
    line(axial ? "Position, highest" : "Overall, highest", "high", { color: colour("ink"), width: 1.8 }),
    axial
      ? line("Lowest", "low", { color: colour("faint"), width: 1 })
      : ["one_x", "two_x"].map((key, index) =>
          line(`${index + 1}X`, key, {
            color: colour("faint"),
            width: 1.2,
            dash: index ? "dashdot" : "solid",
          }),
        ),
    !axial &&
      point.levels.overall && {
        name: `Baseline ${units.figure(point.levels.overall)}`,
        x: [null],
        y: [null],
        mode: "lines",
        line: { color: colour("faint"), width: 1, dash: "dot" },
      },
    faulty.length > 0 && {
      name: "Fault diagnosed",
      yaxis: "y2",
      mode: "markers",
      hovertemplate: "%{text}",
      x: faulty.map((row) => Date.parse(row.at)),
      y: faulty.map(() => 0),
      text: faulty.map((row) => `Grade ${row.grade}, ${time(row.at)}`),
      marker: {
        symbol: "square",
        size: faulty.map((row) => 3 + 2 * row.grade),
        color: faulty.map((row) => colour(`grade-${row.grade}`)),
        opacity: 1,
        line: { width: 0 },
      },
    },
  ];
  const peak = Math.max(
    point.limits?.danger ?? 0,
    ...buckets.flatMap((row) => [Math.abs(row.high), Math.abs(row.low)]),
  );
  const top = units.convert((axial ? 1.35 : 1.18) * peak);
  const layout = {
    xaxis: timeAxis(...view.range, { anchor: "y2" }),
    yaxis: axis(axial ? units.symbol : units.withDetector, {
      range: [axial ? -top : 0, top],
      domain: [0.06, 1],
      fixedrange: true,
    }),
    yaxis2: { domain: [0, 0.05], visible: false, fixedrange: true },
    shapes: [...zones(point, units, top), ...overhauls.map(overhaulMark)],
    margin: TIMELINE_MARGIN,
    hoverdistance: 60,
    uirevision: `${view.key} ${units.symbol}`,
  };
  return chart("trend", `Trend of ${point.name}`, traces.flat().filter(Boolean), layout, on);
}

/** One of speed, gap or a process value, on the trend's own time axis. */
export function contextChart(name, samples, view, on) {
  const rows = withGaps(samples);
  const trace = {
    x: rows.map((row) => Date.parse(row.at)),
    y: rows.map((row) => row.value ?? null),
    text: rows.map((row) => time(row.at)),
    mode: rows.length > 30 ? "lines" : "lines+markers",
    line: { color: colour("ink"), width: 1.2 },
    marker: { size: 3 },
    hovertemplate: "%{y:.4~r}, %{text}<extra></extra>",
  };
  const layout = {
    xaxis: timeAxis(...view.range, { title: null, showticklabels: false }),
    yaxis: axis("", { fixedrange: true, nticks: 3 }),
    margin: { ...TIMELINE_MARGIN, t: 2, b: 4 },
    uirevision: view.key,
  };
  return chart("context", name, [trace], layout, on);
}
