// A figure that the library computed, in this page's colours.

import { h } from "../shell/dom.js";
import { axis, chart, colour } from "./plot.js";

const THEME = {
  "#1f5fa8": "signal",
  "#9aa5b1": "faint",
  "#c62828": "grade-4",
  "#c77700": "grade-3",
  "#111111": "ink",
};

/** `plot` is as the API gives it, and `of` names what it shows. `shapes` are drawn over its own. */
export function figureOf(plot, of, { shapes = [], view, on } = {}) {
  const themed = JSON.stringify(plot.figure).replace(/"(#\w{6})"/g, (text, hex) =>
    THEME[hex] ? `"${colour(THEME[hex])}"` : text,
  );
  const { data, layout } = JSON.parse(themed);
  for (const name of ["xaxis", "yaxis", "yaxis2"]) {
    if (layout[name]) layout[name] = { ...layout[name], ...axis(layout[name].title.text) };
  }
  if (layout.polar) {
    const grid = { gridcolor: colour("grid"), linecolor: colour("rule") };
    for (const name of ["angularaxis", "radialaxis"]) Object.assign(layout.polar[name], grid);
    layout.polar.bgcolor = "transparent";
    Object.assign(layout, {
      margin: { l: 34, r: 34, t: 46, b: 26 },
      legend: { orientation: "h", x: 0, y: 1.1, yanchor: "bottom" },
    });
  }
  const whole = {
    ...layout,
    shapes: [...(layout.shapes ?? []), ...shapes],
    uirevision: `${view} ${layout.xaxis?.title.text} ${layout.yaxis?.title.text}`,
  };
  return h(
    "figure",
    { class: `plot-${plot.kind}`, "data-key": plot.kind },
    h("figcaption", plot.title, plot.note && h("small", plot.note)),
    chart(plot.kind, `${plot.title}, ${of}`, data, whole, on),
  );
}
