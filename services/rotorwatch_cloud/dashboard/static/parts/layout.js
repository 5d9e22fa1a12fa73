// Pieces that every page is laid out with.

import { h } from "../shell/dom.js";

/** A titled section. `tools` sit beside the title. */
export const panel = (title, tools, ...body) =>
  h("section.panel", { "aria-label": title, "data-key": title }, h("header", h("h2", title), tools), body);

/** Headings that end in "#" are of numbers. */
export function table(headings, rows) {
  const heading = (text) =>
    h("th", { scope: "col", class: text.endsWith("#") && "number" }, text.replace(/#$/, ""));
  return h("div.scrolls", h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows)));
}

/** Terms and their values. One without a value is left out. */
export const facts = (pairs) =>
  h(
    "dl",
    Object.entries(pairs).map(([term, value]) => (value || value === 0) && [h("dt", term), h("dd", value)]),
  );

export const empty = (...text) => h("p.empty", text);

/** The link that a whole row or tile stands for. */
export const rowLink = (href, ...content) => h("a.row-link", { href, "data-row": true }, content);

/** Links of which one is the current: [label, href, current]. */
export const tabs = (name, links) =>
  h(
    "div.tabs",
    { role: "group", "aria-label": name },
    links.map(([text, href, current]) => h("a", { href, "aria-current": current ? "true" : null }, text)),
  );

/** The second click of a double-click does nothing: by then another button may lie under the pointer. */
export const button = (text, press, primary = false) =>
  h(
    "button",
    { onclick: (event) => event.detail > 1 || press(event), class: primary && "primary", "data-key": text },
    text,
  );
