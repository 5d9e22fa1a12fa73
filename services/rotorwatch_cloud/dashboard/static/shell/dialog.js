// Asking for something, and saying how it went.

import { h, patch } from "./dom.js";
import { refresh } from "./live.js";

const CONFIRMATION_MS = 4000;
let fading;

/** A confirmation fades. A failure stays until it is dismissed. */
function tell(text, failed = false) {
  const notice = document.getElementById("notice");
  const clear = () => patch(notice, []);
  clearTimeout(fading);
  patch(
    notice,
    h("p", { class: failed && "failure" }, text, failed && h("button", { onclick: clear }, "Dismiss")),
  );
  if (!failed) fading = setTimeout(clear, CONFIRMATION_MS);
}

/** With no answer, the server may or may not have done it. */
const failure = (error) => `${error.status ? "Not done" : "Not confirmed"}: ${error.message}.`;

/** Do something that needs no form. */
export async function attempt(action, confirmation) {
  try {
    await action();
    if (confirmation) tell(confirmation);
  } catch (error) {
    tell(failure(error), true);
  }
  refresh();
}

/** A modal form. If `submit(values)` fails, the form stays open with the reason and all that was typed. */
export function ask({ title, about, fields = [], verb, submit, confirmation }) {
  const problem = h("p.failure", { role: "alert" });
  const go = h("button.primary", verb);
  async function onsubmit(event) {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
      tell(confirmation);
    } catch (error) {
      problem.textContent = failure(error);
    }
    go.disabled = false;
    refresh();
  }
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "form",
      { onsubmit },
      h("h2", title),
      about && h("p.faint", about),
      fields,
      problem,
      h("div.actions", go, cancel),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

/** `options` are [value, label] pairs. */
export const choice = (name, options, chosen, attributes = {}) =>
  h(
    "select",
    { name, ...attributes },
    options.map(([value, label]) =>
      h("option", { value, selected: String(value) === String(chosen) }, label),
    ),
  );

export const commentField = (required = false) =>
  field(
    required ? "Comment" : "Comment (optional)",
    h("textarea", { name: "comment", rows: 3, maxlength: 4000, required }),
  );
