// Sending an action on an alert. It names what was on screen, so nobody silences what they have not seen, and
// nobody overwrites a colleague unawares. It also names itself, so that sent twice it is done once.

import { get, send } from "../../shell/api.js";
import { ask, attempt } from "../../shell/dialog.js";

/** Versions that this person's own actions made, which count as seen before the page has caught up. */
const own = new Set();

export function versionSeen({ id, version }) {
  while (own.has(`${id} ${version + 1}`)) version++;
  return version;
}

async function act(alert, action, body) {
  const version = versionSeen(alert);
  const after = await send(`alerts/${alert.id}/${action}`, { version, seen_fault: alert.fault, ...body });
  if (after.version === version + 1) own.add(`${alert.id} ${after.version}`);
}

/** An answered alert moves in the queue, so a press this soon after is not meant for the one in its place. */
const SETTLE_MS = 600;
let pressed = { id: null, at: -Infinity };

export const atOnce = (alert, action, confirmation) => () => {
  if (pressed.id !== alert.id && performance.now() - pressed.at < SETTLE_MS) return;
  pressed = { id: alert.id, at: performance.now() };
  return attempt(() => act(alert, action, { request_id: `${action} ${alert.version}` }), confirmation);
};

const freshId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

/**
 * `formOf(alert)` gives what `ask` takes. After a refusal the form shows the alert as it now is, and if its fault
 * has changed, the choices must be made again.
 */
export function withForm(alert, action, formOf, bodyOf = () => ({})) {
  let seen = alert;
  const ids = new Map();
  async function submit(values) {
    const body = { comment: values.comment?.trim() || null, ...bodyOf(values) };
    const key = JSON.stringify(body);
    if (!ids.has(key)) ids.set(key, freshId());
    try {
      await act(seen, action, { ...body, request_id: ids.get(key) });
    } catch (error) {
      if (error.status !== 409) throw error;
      const before = seen;
      seen = await get(`alerts/${alert.id}`);
      if (seen.title === before.title && seen.grade === before.grade) throw error;
      show({ about: seen.title, ...formOf(seen) });
      throw Object.assign(error, {
        message: `the alert has changed, and is now at grade ${seen.grade}: ${seen.title}`,
      });
    }
  }
  const show = ask({ about: alert.title, submit, ...formOf(alert) });
}
