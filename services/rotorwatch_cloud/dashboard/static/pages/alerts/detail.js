// One alert: what is wrong, what to do, the evidence, who was told, and its audit trail.

import {
  evidenceTable,
  levelAgainstLimit,
  outlookOf,
  proposalWords,
  rate,
  timeToLimit,
} from "../../parts/diagnosis.js";
import { facts, picker } from "../../parts/layout.js";
import { alertMark, gradeMark } from "../../parts/marks.js";
import { span, time } from "../../parts/times.js";
import { trail } from "../../parts/trail.js";
import { label, plain } from "../../parts/words.js";
import { all, get, items } from "../../shell/api.js";
import { h } from "../../shell/dom.js";
import { link } from "../../shell/place.js";
import { loadRuns, runsPanel } from "../plots/runs.js";
import { loadSnapshots, snapshotPanel } from "../plots/snapshots.js";
import { actionButtons } from "./actions.js";

const POINTS_SHOWN = 4;

async function loadPlots(alert, place) {
  const [machine, points] = await Promise.all([
    get(`machines/${alert.machine_id}`),
    all("points", { machine_id: alert.machine_id }),
  ]);
  const wanted = [
    Number(place.options.point),
    alert.diagnosis?.evidence[0].point_id,
    alert.subject === "point" && alert.subject_id,
  ];
  const point = wanted.map((id) => points.find((each) => each.id === id)).find(Boolean) ?? points[0];
  if (!point || alert.subject === "edge") return { machine, points };
  const [snapshots, runs] = await Promise.all([
    loadSnapshots(machine.id, { alert_id: alert.id }, point, place),
    loadRuns(machine.id, point, place, alert),
  ]);
  return { machine, points, point, snapshots, runs };
}

export async function loadDetail(place) {
  const { id } = place;
  const [alert, entries, sent] = await Promise.all([
    get(`alerts/${id}`),
    all(`alerts/${id}/audit`),
    items("notifications", { alert_id: id }),
  ]);
  const [checks, plots] = await Promise.all([
    alert.site_id ? items(`sites/${alert.site_id}/checks`) : [],
    alert.machine_id && loadPlots(alert, place),
  ]);
  const check = checks.find(({ condition }) => condition === (alert.fault ?? alert.condition))?.text;
  return { alert, entries, sent, check, ...plots };
}

/** Why an alert's values may not be the machine's present ones. */
function oldWords(alert, machine, points) {
  const lead = points?.find(({ id }) => id === alert.diagnosis?.evidence[0].point_id);
  const why = {
    stale: "No data comes",
    stopped: "The machine is stopped",
    bad_signal: "Its probe gives a bad signal",
  }[lead?.state];
  return alert.active && why && `${why}. These values are old: they are as of ${time(alert.last_seen_at)}.`;
}

export function alertDetail({ alert, entries, sent, check, machine, points, point, snapshots, runs }, place) {
  const old = oldWords(alert, machine, points);
  const { diagnosis, peak, trend } = alert;
  const peaked = peak && peak.grade > diagnosis?.grade && peak.evidence[0];
  const lead = diagnosis?.evidence[0];
  const subject = alert.machine_id
    ? h("a", { href: link("machines", alert.machine_id) }, `Open ${alert.machine}`)
    : alert.edge_id && h("a", { href: link("edges", alert.edge_id) }, `Open ${alert.edge}`);
  return h(
    "section.panel.detail",
    { "aria-label": "Alert", "data-key": alert.id },
    h("header", gradeMark(alert.grade, diagnosis), alertMark(alert), h("div.grow"), subject),
    h("h2.title", alert.title),
    actionButtons(alert),
    old && h("p.caution", old),
    facts({
      Follows:
        alert.follows &&
        h(
          "a",
          { href: link("alerts", alert.follows) },
          `Alert ${alert.follows}, which was closed while this went on`,
        ),
      News: alert.news,
      "Check now": alert.active && check,
      Advice: alert.advice,
      Level: lead && `${lead.point} ${levelAgainstLimit(lead)}`,
      Seen: lead?.note,
      Peak:
        peaked &&
        `Grade ${peak.grade}: ${peaked.point} ${levelAgainstLimit(peaked)}, ${time(peaked.seen_at)}`,
      Trend: trend && [
        rate(trend),
        alert.active &&
          !old &&
          outlookOf(machine, points) &&
          h("small", `As of ${time(machine.trend.at)}: ${timeToLimit(machine.trend)}`),
      ],
      Points: alert.points.join(", "),
      "Not watched": alert.machines.join(", "),
      Began: time(alert.onset_at),
      "Last seen": time(alert.last_seen_at),
      "Shelved until": alert.shelved_until && time(alert.shelved_until),
      "Assigned to": alert.assignee,
      Finding: alert.finding && findingWords(alert),
      Notified: sent.length > 0 && sent.map((each) => h("div", `${each.route}: `, outcome(each))),
    }),
    peaked && [h("h3", "At its peak"), evidenceTable(peak.evidence.slice(0, POINTS_SHOWN))],
    diagnosis && [h("h3", "Evidence"), evidenceTable(diagnosis.evidence.slice(0, POINTS_SHOWN))],
    point && [
      h(
        "div.controls",
        "Plots of",
        picker(
          "Point",
          points.map(({ id, name }) => [id, name]),
          point.id,
          place,
          "point",
        ),
      ),
      snapshotPanel(snapshots, place, alert.onset_at),
      runs && runsPanel(runs, place),
    ],
    trail(
      "Audit trail",
      entries.toReversed(),
      (entry) => HAPPENINGS[entry.action]?.(entry) ?? label(entry.action),
    ),
  );
}

const findingWords = ({ finding, actual_fault, actual_text }) =>
  label(finding) + (finding === "wrong_type" ? `: it was ${actual_text ?? plain(actual_fault)}` : "");

export function outcome(sent) {
  if (sent.state === "sent") return `sent ${time(sent.sent_at)}${sent.reason ? `, but ${sent.reason}` : ""}`;
  if (sent.state === "dropped") return `not sent, since ${sent.reason}`;
  if (sent.reason)
    return [h("span.state.bad_signal", sent.state === "failed" ? "Failed" : "Retrying"), ` ${sent.reason}`];
  return sent.escalation && !sent.attempts ? `due ${time(sent.due_at)} unless acknowledged` : "sending";
}

const HAPPENINGS = {
  opened: (entry) => `Opened at grade ${entry.grade}`,
  escalated: (entry) => `Rose to grade ${entry.grade}`,
  rediagnosed: ({ detail }) => `Now diagnosed as ${plain(detail.fault ?? "unknown")}`,
  renewed: ({ detail }) => `Alarmed again. ${detail.news}`,
  persisted: () => "Still present",
  returned: () => "Returned to normal",
  recurred: () => "Came back",
  recurred_unseen: () => "Came and went before it was heard of",
  shelved: ({ detail }) => `Shelved for ${span(detail.duration_s)}`,
  assigned: ({ detail }) => `Assigned to ${detail.assignee ?? "nobody"}`,
  proposed_normal: ({ detail }) => `Proposed as normal: ${proposalWords(detail)}`,
  corrected: ({ detail }) => `Corrected the finding. ${findingWords(detail)}`,
  closed: ({ detail }) => `Closed. ${findingWords(detail)}`,
};
