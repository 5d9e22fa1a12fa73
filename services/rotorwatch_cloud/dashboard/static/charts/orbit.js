// The shaft's path in its bearing, seen from the driver, rebuilt from two probes' 1X and 2X vectors.

import { scale } from "../parts/units.js";
import { axis, chart, colour } from "./plot.js";

const RADIANS = Math.PI / 180;
const STEPS = 96;
/** The path stops short of the keyphasor dot, so that the gap shows which way it runs. */
const BLANKED = 4;

/** The direction of a probe whose angle is counter-clockwise from top dead centre, as [right, up]. */
const towards = (angleDeg) => [-Math.sin(angleDeg * RADIANS), Math.cos(angleDeg * RADIANS)];

/**
 * One revolution from the keyphasor mark, as { x: right, y: up }. Each of the two probes has `angleDeg` and
 * `vectors`: 1X, 2X and so on, peak-to-peak, with their lag in degrees of their own cycle.
 */
export function orbitPath(probes) {
  const [[a, b], [c, d]] = probes.map((probe) => towards(probe.angleDeg));
  const path = { x: [], y: [] };
  for (let step = 0; step <= STEPS - BLANKED; step++) {
    const turned = (2 * Math.PI * step) / STEPS;
    const wave = (vector, index) =>
      (vector.amplitude / 2) * Math.cos((index + 1) * turned - vector.phase_deg * RADIANS);
    const [first, second] = probes.map((probe) => probe.vectors.map(wave).reduce((sum, part) => sum + part));
    path.x.push((d * first - b * second) / (a * d - b * c));
    path.y.push((a * second - c * first) / (a * d - b * c));
  }
  return path;
}

/** `pair` is the X and Y probes, each { point, reading }, from one report. */
export function orbitChart(pair) {
  const units = scale(pair[0].point.unit);
  const angles = pair.map(({ point }, index) => point.angle_deg ?? (index ? 45 : -45));
  function trace(name, vectorsOf, line) {
    const vectors = pair.map(vectorsOf);
    if (vectors.flat().some((vector) => vector?.phase_deg == null)) return null;
    const probes = vectors.map((own, index) => ({
      angleDeg: angles[index],
      vectors: own.map((vector) => ({
        ...vector,
        amplitude: scale(pair[index].point.unit, units.unit).convert(vector.amplitude),
      })),
    }));
    return { name, mode: "lines", line, hoverinfo: "skip", ...orbitPath(probes) };
  }
  const first = trace("1X", ({ reading }) => [reading.one_x], { color: colour("ink"), width: 2 });
  const traces = [
    trace("Baseline 1X", ({ point }) => [point.levels.one_x], {
      color: colour("faint"),
      width: 1,
      dash: "dot",
    }),
    trace("1X + 2X", ({ reading }) => [reading.one_x, reading.two_x], { color: colour("faint"), width: 1 }),
    first,
  ].filter(Boolean);
  const reach =
    1.3 * Math.max(...traces.flatMap(({ x, y }) => x.map((right, index) => Math.hypot(right, y[index]))));
  const dot = {
    x: [first.x[0]],
    y: [first.y[0]],
    mode: "markers",
    showlegend: false,
    hoverinfo: "skip",
    marker: { color: colour("ink"), size: 8 },
  };
  const square = {
    range: [-reach, reach],
    fixedrange: true,
    zeroline: true,
    zerolinecolor: colour("rule"),
    constrain: "domain",
    nticks: 5,
  };
  return chart(
    "orbit",
    `Filtered orbit of ${pair[0].point.name} and ${pair[1].point.name}`,
    [...traces, dot],
    {
      xaxis: axis(units.symbol, square),
      yaxis: axis("", { ...square, scaleanchor: "x" }),
      annotations: angles.map(towards).map(([x, y], index) => ({
        x: 0.92 * x * reach,
        y: 0.92 * y * reach,
        text: "XY"[index],
        showarrow: false,
      })),
    },
  );
}
