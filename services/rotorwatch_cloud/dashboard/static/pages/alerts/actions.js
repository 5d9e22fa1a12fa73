// Acting on an alert. An action names the version that was on screen, so nobody silences what they have not
// seen, and nobody overwrites a colleague unawares.

import { button } from "../../parts/layout.js";
import { span } from "../../parts/times.js";
import { label, unacknowledged } from "../../parts/words.js";
import { get, items, send } from "../../shell/api.js";
import { ask, attempt, choice, commentField, field } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { may, session } from "../../shell/session.js";

const SHELVES_S = [3600, 4 * 3600, 8 * 3600, 86_400, 7 * 86_400, 30 * 86_400];

/** Versions that this person's own actions made, which count as seen before the page has caught up. */
const own = new Set();

async function act(alert, action, body) {
  let { version } = alert;
  while (own.has(`${alert.id} ${version + 1}`)) version++;
  const after = await send(`alerts/${alert.id}/${action}`, { version, ...body });
  if (after.version === version + 1) own.add(`${alert.id} ${after.version}`);
}

/** An answered alert moves in the queue, so a press this soon after is not meant for the one in its place. */
const SETTLE_MS = 600;
let pressed = { id: null, at: -Infinity };

const atOnce = (alert, action, confirmation) => () => {
  if (pressed.id !== alert.id && performance.now() - pressed.at < SETTLE_MS) return;
  pressed = { id: alert.id, at: performance.now() };
  attempt(() => act(alert, action), confirmation);
};

/** After a refusal the person has been told what changed, so a second try goes by the newer version. */
function withForm(alert, action, form, bodyOf = () => ({})) {
  let seen = alert;
  async function submit(values) {
    try {
      await act(seen, action, { comment: values.comment?.trim() || null, ...bodyOf(values) });
    } catch (error) {
      if (error.status === 409) seen = await get(`alerts/${alert.id}`);
      throw error;
    }
  }
  ask({ about: alert.title, submit, ...form });
}

function shelve(alert) {
  const durations = choice(
    "duration",
    SHELVES_S.map((seconds) => [seconds, span(seconds)]),
    8 * 3600,
  );
  const fields = [
    field("For", durations, "It alarms again when the time is up, or sooner if there is news."),
    commentField(),
  ];
  withForm(
    alert,
    "shelve",
    { title: "Shelve", fields, verb: "Shelve", confirmation: "Shelved." },
    (values) => ({
      duration_s: Number(values.duration),
    }),
  );
}

function takeOutOfService(alert) {
  const fields = [
    h("p.caution", "It stays silent at any grade until someone returns it to service."),
    commentField(),
  ];
  withForm(alert, "out-of-service", {
    title: "Take out of service",
    fields,
    verb: "Take out of service",
    confirmation: "Taken out of service.",
  });
}

async function assign(alert) {
  const names = (await items("assignees")).map((name) => [name, name]);
  const fields = [
    field("To", choice("assignee", [["", "Nobody"], ...names], alert.assignee ?? session.user.name)),
    commentField(),
  ];
  withForm(
    alert,
    "assign",
    { title: "Assign", fields, verb: "Assign", confirmation: "Assigned." },
    (values) => ({
      assignee: values.assignee || null,
    }),
  );
}

function comment(alert) {
  const form = {
    title: "Comment",
    fields: commentField(true),
    verb: "Add comment",
    confirmation: "Comment added.",
  };
  withForm(alert, "comment", form, () => ({ version: null }));
}

async function close(alert) {
  const types = (await items("fault-types")).map(({ type }) => type);
  const others = types.filter((type) => type !== alert.fault).map((type) => [type, label(type)]);
  const actual = field("It really was", choice("actual", others));
  actual.hidden = true;
  const findings = [
    ["", "Choose"],
    ["confirmed", "Confirmed"],
    alert.fault && ["wrong_type", "A fault, but of another type"],
    ["false_alarm", "False alarm"],
  ];
  const onchange = (event) => (actual.hidden = event.target.value !== "wrong_type");
  const finding = choice("finding", findings.filter(Boolean), "", { required: true, onchange });
  const fields = [field("Finding", finding, "Closing is final."), actual, commentField()];
  withForm(
    alert,
    "close",
    { title: "Close", fields, verb: "Close alert", confirmation: "Closed." },
    (values) => ({
      finding: values.finding,
      actual_fault: values.finding === "wrong_type" ? values.actual : null,
    }),
  );
}

export const acknowledgeButton = (alert, primary = false) =>
  may("operator") &&
  unacknowledged(alert) &&
  button("Acknowledge", atOnce(alert, "acknowledge", "Acknowledged."), primary);

/** Those that the alert's state and the user's role allow. */
export function actionButtons(alert) {
  if (!may("operator")) return null;
  const { state } = alert;
  const live = state !== "closed";
  const inService = live && state !== "out_of_service";
  return h(
    "div.actions",
    acknowledgeButton(alert, true),
    state === "shelved"
      ? button("Unshelve", atOnce(alert, "unshelve", "Unshelved."))
      : inService && button("Shelve", () => shelve(alert)),
    live && button("Assign", () => attempt(() => assign(alert))),
    button("Comment", () => comment(alert)),
    inService
      ? button("Out of service", () => takeOutOfService(alert))
      : live && button("Return to service", atOnce(alert, "return-to-service", "Returned to service.")),
    live && button("Close", () => attempt(() => close(alert))),
  );
}
