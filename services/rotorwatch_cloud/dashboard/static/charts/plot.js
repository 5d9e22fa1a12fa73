// Plotly, loaded apart from the page. It reads labels as markup, so no user's text goes into one.

import { h } from "../shell/dom.js";

const CONFIG = { displayModeBar: false, responsive: true, showTips: false, doubleClick: false };
/** Plotly adds a stylesheet for maps unless an element has its id. The policy would refuse it. */
const MAP_STYLE_ID = "17ae9e42e4fa3e7c06fe95ec91b1119e5a4c05dc79afabe050bbaba88da47580";
const plotted = new Set();
let loading = null;
/** Charts are drawn one a frame, so that the words are on screen first and the page answers meanwhile. */
let turn = Promise.resolve();
const afterNextFrame = () => new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));

/** Resolves to null if it cannot be fetched, and is then tried afresh at the next call. */
export function plotly() {
  loading ??= new Promise((resolve) => {
    const onerror = () => {
      loading = null;
      resolve(null);
    };
    const script = h("script", {
      src: "plotly/plotly.min.js",
      onload: () => resolve(window.Plotly),
      onerror,
    });
    document.head.append(h("meta", { id: MAP_STYLE_ID }), script);
  });
  return loading;
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const axis = (title, more) => ({
  title: { text: title, standoff: 6 },
  gridcolor: colour("grid"),
  linecolor: colour("rule"),
  zeroline: false,
  automargin: true,
  ...more,
});

/**
 * An element that shows a figure. `description` is what a screen reader says instead. A zoom lasts until that or
 * the layout's `uirevision` changes, or until a double-click. `on` may have `zoom(from, to)` for the x axis,
 * `reset()` and `pick(point)`.
 */
export function chart(kind, description, traces, layout, on = {}) {
  const whole = {
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("faint") },
    margin: { l: 44, r: 12, t: 8, b: 32 },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    ...layout,
    uirevision: `${description} ${layout.uirevision}`,
  };
  const figure = JSON.stringify([traces, whole]);
  async function paint(element) {
    element.setAttribute("aria-label", description);
    Object.assign(element, { wanted: figure, handlers: on });
    const Plotly = await plotly();
    if (document.hidden || element.drawn === figure) return; // a hidden one is drawn when it is shown
    await (turn = turn.then(afterNextFrame));
    if (!Plotly || element.wanted !== figure || element.drawn === figure || !element.isConnected) return;
    element.drawn = figure;
    forgetRemoved(Plotly);
    draw(Plotly, element);
    if (!plotted.has(element)) listen(Plotly, element);
    plotted.add(element);
  }
  return h("div.chart", { class: kind, role: "img", "data-key": kind, "data-painted": true, paint });
}

/** From a copy, since Plotly writes a zoom into the layout that it is given. */
function draw(Plotly, element) {
  const [traces, layout] = JSON.parse(element.drawn);
  Plotly.react(element, traces, { ...layout, uirevision: `${layout.uirevision} ${element.resets}` }, CONFIG);
}

/** Plotly's own double-click goes back to the axes of the first figure that an element ever showed. */
function listen(Plotly, element) {
  element.on("plotly_doubleclick", () => {
    element.resets = (element.resets ?? 0) + 1;
    draw(Plotly, element);
    element.handlers.reset?.();
  });
  element.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change)
      element.handlers.zoom?.(...element.layout.xaxis.range);
  });
  element.on("plotly_click", ({ points }) => element.handlers.pick?.(points[0]));
}

/** Plotly holds on to a chart until told otherwise, and a control room's page stays open for months. */
function forgetRemoved(Plotly) {
  for (const element of plotted) {
    if (!element.isConnected && plotted.delete(element)) Plotly.purge(element);
  }
}
