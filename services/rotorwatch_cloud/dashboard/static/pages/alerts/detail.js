// One alert: what is wrong, what to do, the evidence, who was told, and its audit trail.

import { evidenceTable, levelAgainstLimit, rate, timeToLimit } from "../../parts/diagnosis.js";
import { facts } from "../../parts/layout.js";
import { alertMark, gradeMark } from "../../parts/marks.js";
import { span, time } from "../../parts/times.js";
import { trail } from "../../parts/trail.js";
import { label, plain } from "../../parts/words.js";
import { all, get, items } from "../../shell/api.js";
import { h } from "../../shell/dom.js";
import { link } from "../../shell/place.js";
import { actionButtons } from "./actions.js";

const POINTS_SHOWN = 4;

export async function loadDetail(id) {
  const [alert, entries, sent] = await Promise.all([
    get(`alerts/${id}`),
    all(`alerts/${id}/audit`),
    items("notifications", { alert_id: id }),
  ]);
  const checks = alert.site_id ? await items(`sites/${alert.site_id}/checks`) : [];
  return {
    alert,
    entries,
    sent,
    check: checks.find(({ condition }) => condition === (alert.fault ?? alert.condition))?.text,
  };
}

export function alertDetail({ alert, entries, sent, check }) {
  const { diagnosis, peak, trend } = alert;
  const peaked = peak && peak.grade > diagnosis?.grade && peak.evidence[0];
  const lead = diagnosis?.evidence[0];
  const subject = alert.machine_id
    ? h("a", { href: link("machines", alert.machine_id) }, `Open ${alert.machine}`)
    : alert.edge_id && h("a", { href: link("edges", alert.edge_id) }, `Open ${alert.edge}`);
  return h(
    "section.panel.detail",
    { "aria-label": "Alert", "data-key": alert.id },
    h(
      "header",
      gradeMark(alert.grade, diagnosis),
      alertMark(alert),
      h("div.grow"),
      subject,
    ),
    h("h2.title", alert.title),
    actionButtons(alert),
    facts({
      News: alert.news,
      "Check now": alert.active && check,
      Advice: alert.advice,
      Level: lead && `${lead.point} ${levelAgainstLimit(lead)}`,
      Seen: lead?.note,
      Peak:
        peaked && `Grade ${peak.grade}: ${peaked.point} ${levelAgainstLimit(peaked)}, ${time(peaked.seen_at)}`,
      Trend: trend && [
        rate(trend),
        trend.time_to_limit && h("small", `As of ${time(trend.at)}: ${timeToLimit(trend)}`),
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
    trail(
      "Audit trail",
      entries.toReversed(),
      (entry) => HAPPENINGS[entry.action]?.(entry) ?? label(entry.action),
    ),
  );
}

const findingWords = ({ finding, actual_fault }) =>
  label(finding) + (finding === "wrong_type" ? `: it was ${plain(actual_fault)}` : "");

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
  closed: ({ detail }) => `Closed. ${findingWords(detail)}`,
};
