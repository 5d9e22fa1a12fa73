// Asking for something, and saying how it went.

import { time, wallTime, zone } from "../parts/times.js";
import { plain } from "../parts/words.js";
import { h, patch, whileBusy } from "./dom.js";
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

const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/** With no answer, the server may or may not have done it. Its times and field names become people's. */
export function failure({ status, message }) {
  const words = message
    .replace(TIME, time)
    .replace(/^[a-z]+(_[a-z]+)+\b/, (name) => plain(name.replace(/_(s|id)$/, "")));
  return `${status ? "Not done" : "Not confirmed"}: ${words.replace(/\.$/, "")}.`;
}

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

/**
 * A modal form. If `submit(values)` fails, the form stays open with the reason and all that was typed.
 * Gives a function that puts another `about` and other `fields` in it.
 */
export function ask({ title, about, fields = [], verb, submit, confirmation, onclose }) {
  const problem = h("p.failure", { role: "alert" });
  const go = h("button.primary", verb);
  const body = h("div.fields");
  const show = (form) => patch(body, [form.about && h("p.faint", form.about), form.fields]);
  async function run(form) {
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
      if (confirmation) tell(confirmation);
    } catch (error) {
      problem.textContent = failure(error);
    }
    refresh();
  }
  function onsubmit(event) {
    event.preventDefault();
    whileBusy(go, () => run(event.target));
  }
  function closed() {
    dialog.remove();
    if (document.activeElement === document.body)
      document.getElementById("page").focus({ preventScroll: true });
    onclose?.();
  }
  const cancel = submit && h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  submit ??= () => {};
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: closed },
    h("form", { onsubmit }, h("h2", title), body, problem, h("div.actions", go, cancel)),
  );
  show({ about, fields });
  document.body.append(dialog);
  dialog.showModal();
  return show;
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

/** In the browser's zone. Its value is read back with `new Date`. */
export const timeField = (text, name, at, step = 60) =>
  field(
    `${text} (${zone(at)})`,
    h("input", {
      name,
      step,
      type: "datetime-local",
      value: wallTime(at).slice(0, step < 60 ? 19 : 16),
      required: true,
    }),
  );

export const commentField = (required = false) =>
  field(
    required ? "Comment" : "Comment (optional)",
    h("textarea", { name: "comment", rows: 3, maxlength: 4000, required }),
  );
