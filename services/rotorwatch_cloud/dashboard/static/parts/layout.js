// Pieces that every page is laid out with.

import { h, whileBusy } from "../shell/dom.js";
import { linkWith } from "../shell/place.js";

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
    {
      onclick: (event) => event.detail > 1 || whileBusy(event.currentTarget, press),
      class: primary && "primary",
      "data-key": text,
    },
    text,
  );

export const note = (...text) => h("span.faint", text);

/** A choice that is kept in the address. `resets` are the options that no longer hold after it. */
export const picker = (name, options, chosen, place, option, resets = {}) =>
  h(
    "select",
    {
      "aria-label": name,
      "data-key": name,
      onchange: (event) => (location.hash = linkWith(place, { ...resets, [option]: event.target.value })),
    },
    options.map(([value, text]) =>
      h("option", { value, selected: String(value) === String(chosen ?? "") }, text),
    ),
  );
