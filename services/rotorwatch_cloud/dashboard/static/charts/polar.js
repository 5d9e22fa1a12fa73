// The 1X vector over time. As is usual, 0° lies at the probe and lag runs against the shaft's rotation.

import { time } from "../parts/times.js";
import { scale, speed } from "../parts/units.js";
import { chart, colour } from "./plot.js";

/** `readings` have a 1X phase, and the newest comes first. */
export function polarChart(point, readings, rotation, current) {
  const units = scale(point.unit);
  const dots = (name, vectors, marker, text) => ({
    type: "scatterpolar",
    mode: "markers",
    name,
    marker,
    text,
    r: vectors.map((vector) => units.convert(vector.amplitude)),
    theta: vectors.map((vector) => vector.phase_deg),
    hovertemplate: `%{r:.3~r} ${units.symbol} at %{theta:.0f}°${text ? ", %{text}" : ""}<extra></extra>`,
  });
  const vectors = readings.map((reading) => reading.one_x);
  const when = readings.map((reading) => `${speed(reading.rpm)}, ${time(reading.measured_at)}`);
  const baseline = point.levels.one_x?.phase_deg == null ? [] : [point.levels.one_x];
  const reach = Math.max(...[...vectors, ...baseline].map((vector) => vector.amplitude));
  const grid = { gridcolor: colour("grid"), linecolor: colour("rule") };
  const traces = [
    dots("Earlier", vectors.slice(1), { color: colour("faint"), size: 4, opacity: 0.45 }, when.slice(1)),
    dots("Baseline", baseline, { color: colour("faint"), size: 15, symbol: "diamond-open" }),
    dots(current ? "Latest" : "Last measured", vectors.slice(0, 1), { color: colour("ink"), size: 9 }, when),
  ];
  return chart("polar", `1X polar plot of ${point.name}`, traces, {
    polar: {
      bgcolor: "transparent",
      angularaxis: {
        ...grid,
        rotation: 90 + (point.angle_deg ?? 0),
        direction: rotation === "cw" ? "counterclockwise" : "clockwise",
      },
      radialaxis: { ...grid, range: [0, units.convert(1.3 * reach)], nticks: 4, tickangle: 0 },
    },
    margin: { l: 34, r: 34, t: 46, b: 26 },
    legend: { orientation: "h", x: 0, y: 1.1, yanchor: "bottom" },
    dragmode: false,
  });
}
