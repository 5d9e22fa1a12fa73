// Who did what, and when.

import { h } from "../shell/dom.js";
import { time } from "./times.js";

/** `entries` have `id`, `at`, `actor` and `comment`; `describe` says what each was. */
export function trail(name, entries, describe) {
  const item = (entry) =>
    h(
      "li",
      { "data-key": entry.id },
      h("time", { datetime: entry.at }, time(entry.at)),
      h(
        "div",
        describe(entry),
        entry.actor && h("span.faint", ` · ${entry.actor}`),
        entry.comment && h("blockquote.words", entry.comment),
      ),
    );
  return [h("h3", name), h("ol.trail", { "aria-label": name }, entries.map(item))];
}
