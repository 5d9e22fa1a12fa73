// The buttons of an alert.

import { button } from "../../parts/layout.js";
import { span } from "../../parts/times.js";
import { unacknowledged } from "../../parts/words.js";
import { items } from "../../shell/api.js";
import { attempt, choice, commentField, field } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { may, session } from "../../shell/session.js";
import { atOnce, withForm } from "./acting.js";
import { close, correctFinding, proposeNormal } from "./verdicts.js";

const SHELVES_S = [3600, 4 * 3600, 8 * 3600, 86_400, 7 * 86_400, 30 * 86_400];

const form = (title, confirmation, fieldsOf) => () => ({
  title,
  verb: title,
  confirmation,
  fields: fieldsOf(),
});

function shelve(alert) {
  const durations = SHELVES_S.map((seconds) => [seconds, span(seconds)]);
  const fields = () => [
    field(
      "For",
      choice("duration", durations, 8 * 3600),
      "It alarms again when the time is up, or sooner if there is news.",
    ),
    commentField(),
  ];
  withForm(alert, "shelve", form("Shelve", "Shelved.", fields), (values) => ({
    duration_s: Number(values.duration),
  }));
}

function takeOutOfService(alert) {
  const fields = () => [
    h("p.caution", "It stays silent at any grade until someone returns it to service."),
    commentField(),
  ];
  withForm(alert, "out-of-service", form("Take out of service", "Taken out of service.", fields));
}

async function assign(alert) {
  const names = (await items("assignees")).map((name) => [name, name]);
  const fields = () => [
    field("To", choice("assignee", [["", "Nobody"], ...names], alert.assignee ?? session.user.name)),
    commentField(),
  ];
  withForm(alert, "assign", form("Assign", "Assigned.", fields), (values) => ({
    assignee: values.assignee || null,
  }));
}

function comment(alert) {
  const formOf = () => ({
    title: "Comment",
    fields: commentField(true),
    verb: "Add comment",
    confirmation: "Comment added.",
  });
  withForm(alert, "comment", formOf, () => ({ version: null, seen_fault: null }));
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
    alert.diagnosis && button("This is normal", () => proposeNormal(alert)),
    live
      ? button("Close", () => attempt(() => close(alert)))
      : button("Correct the finding", () => attempt(() => correctFinding(alert))),
  );
}
