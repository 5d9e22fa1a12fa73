// Harmonic and sideband cursors on spectra. They are kept in orders, so they hold on either axis.

import { h, redraw } from "../shell/dom.js";
import { colour } from "./plot.js";

const [HARMONICS, SIDEBANDS] = [12, 4];
const SNAP_LINES = 3;
let cursors = {};

/** They are dropped when the spectra are of something else. */
export function cursorsFor(subject) {
  if (cursors.subject !== subject) cursors = { subject, at: null, spacing: null };
  return cursors;
}

/** The peak nearest to a click, placed between its lines so that its harmonics fall true. */
function peakNear({ data: { x, y, mode }, pointIndex }) {
  let top = pointIndex;
  if (mode !== "lines") return x[top];
  for (let step = 0; step < SNAP_LINES; step++)
    top = y[top + 1] > y[top] ? top + 1 : y[top - 1] > y[top] ? top - 1 : top;
  const [below, at, above] = [-1, 0, 1].map((side) => Math.log(y[top + side]));
  const offset = (above - below) / (2 * (2 * at - below - above));
  return x[top] + (Math.abs(offset) <= 0.5 ? (offset * (x[top + 1] - x[top - 1])) / 2 : 0);
}

/** What a spectrum needs to show them and to move them. One order is `perOrder` on its axis. */
export function withCursors(perOrder) {
  const { at, spacing } = cursors;
  const line = (name, order, dash) => ({
    name,
    type: "line",
    x0: order * perOrder,
    x1: order * perOrder,
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { color: colour("sensor"), width: 1, dash },
  });
  const counting = (count) => Array.from({ length: count }, (_, index) => index + 1);
  const sidebands = spacing ? counting(SIDEBANDS).flatMap((n) => [at - n * spacing, at + n * spacing]) : [];
  const shapes = at
    ? [
        ...counting(spacing ? 1 : HARMONICS).map((n) => line("harmonic", n * at, n > 1 ? "dash" : "solid")),
        ...sidebands.filter((order) => order > 0).map((order) => line("sideband", order, "dash")),
      ]
    : [];
  function pick(point) {
    cursors.at = peakNear(point) / perOrder;
    redraw();
  }
  return { shapes, on: { pick } };
}

export function cursorControls(perOrder, unit) {
  const control = (text, name, placeholder) =>
    h(
      "label",
      `${text} `,
      h("input.short", {
        type: "number",
        min: 0,
        step: "any",
        placeholder,
        value: cursors[name] ? Number((cursors[name] * perOrder).toPrecision(4)) : "",
        oninput(event) {
          cursors[name] = event.target.value / perOrder;
          redraw();
        },
      }),
      ` ${unit}`,
    );
  return [control("Harmonics of", "at", "click a peak"), control("or its sidebands every", "spacing")];
}
