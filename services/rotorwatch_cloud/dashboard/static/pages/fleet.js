// The fleet: what needs attention, worst first, then everything else in small tiles.

import { levelAgainstLimit, limitName, outlookOf, rate } from "../parts/diagnosis.js";
import { empty, panel, picker, rowLink, table } from "../parts/layout.js";
import { alertMark, gauge, gradeMark, gradeShape, stateMark, unwatched } from "../parts/marks.js";
import { ago, span, time } from "../parts/times.js";
import { speed } from "../parts/units.js";
import { GRADES, OPEN_STATES, byName, plain, unacknowledged } from "../parts/words.js";
import { all } from "../shell/api.js";
import { h, redraw } from "../shell/dom.js";
import { link } from "../shell/place.js";

const HEADINGS = ["Condition", "Machine", "Finding", "Level", "Trend", "Health#", "Alert"];
const BANNERS = 3;
const BLINDING = ["edge_offline", "silent", "ingest_down"];
let search = "";

export const fleetPage = {
  async load() {
    const [machines, active] = await Promise.all([all("machines"), all("alerts", { active: true })]);
    return { machines, active };
  },
  draw,
  leave: () => (search = ""),
};

function draw({ machines, active, open, place }) {
  if (machines.length === 0) {
    const how = [
      "Machines appear here when an edge first connects. Start one with ",
      h("code", "rotorwatch edge run CONFIG"),
      ".",
    ];
    return [h("div.heading", h("h1", "Fleet")), panel("No machines yet", null, empty(how))];
  }
  const sites = new Map(machines.map((machine) => [String(machine.site_id), machine.site]));
  const site = sites.has(place.options.site) ? Number(place.options.site) : null;
  const here = (item) => site == null || item.site_id == null || item.site_id === site;
  const onSite = machines.filter(here);
  const standing = new Map([...open, ...active].map((alert) => [alert.id, alert]));
  // An answer does not bring a machine back into sight, so these stay for as long as they are true.
  const shown = (alert) => OPEN_STATES.includes(alert.state) || BLINDING.includes(alert.condition);
  const platform = [...standing.values()].filter(
    (alert) => alert.machine_id == null && alert.active && shown(alert) && here(alert),
  );
  const alerts = Map.groupBy(standing.values(), (alert) => alert.machine_id);
  const own = (machine) => alerts.get(machine.id) ?? [];

  const groups = Object.groupBy(onSite.filter(matchesSearch), (machine) => groupOf(machine, own(machine)));
  const { troubled = [], silent = [], other = [] } = groups;
  const rows = troubled.map((machine) => row(machine, own(machine), sites.size > 1));
  const none = search
    ? "No machine that matches."
    : silent.length
      ? "No fault is known, but some machines send no data."
      : "Nothing needs attention.";
  const tiles = (title, note, list) =>
    list.length > 0 && panel(title, h("span.faint", note), h("ul.tiles", list.toSorted(byName).map(tile)));
  return [
    h(
      "div.heading",
      h("h1", "Fleet"),
      h("div.grow"),
      sites.size > 1 && picker("Site", [["", "All sites"], ...sites], site, place, "site"),
      searchBox(),
    ),
    platform.length > 0 && banners(platform),
    tally(onSite),
    panel(
      "Needs attention",
      h("span.faint", "worst first"),
      rows.length ? h("div.fleet", table(HEADINGS, rows)) : empty(none),
    ),
    tiles("No data", `${silent.length}, whose condition is not known`, silent),
    tiles("Other machines", `${other.length}, with their health index`, other),
  ];
}

/** People type "k101" or "K 101" for K-101. */
const squashed = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

function matchesSearch({ name, description, diagnosis }) {
  const text = [name, description, diagnosis?.summary ?? ""].map(squashed).join(" ");
  return search.split(/\s+/).every((word) => text.includes(squashed(word)));
}

/** Silent machines are tiles, so that a dead edge's do not bury the faults. */
function groupOf(machine, alerts) {
  if (machine.grade > 0 || machine.state === "bad_signal" || alerts.some(unacknowledged)) return "troubled";
  if (machine.state === "stale") return "silent";
  return machine.advice ? "troubled" : "other";
}

function searchBox() {
  function oninput(event) {
    search = event.target.value;
    redraw();
  }
  return h("input", {
    type: "search",
    value: search,
    placeholder: "Find a machine",
    "aria-label": "Find a machine",
    "aria-keyshortcuts": "/",
    oninput,
  });
}

/** A network outage is an alert for every edge, and must not push the machines off the screen. */
function banners(alerts) {
  const worst = alerts.toSorted((a, b) => b.grade - a.grade).slice(0, BANNERS);
  const more = alerts.length - worst.length;
  return [
    h("ul.banners", worst.map(banner)),
    more > 0 && h("a", { href: link("alerts") }, `${more} more about edges or the cloud`),
  ];
}

const banner = (alert) =>
  h(
    "li",
    { class: `grade-${alert.grade}`, "data-key": alert.id },
    gradeShape(alert.grade),
    rowLink(link("alerts", alert.id), alert.title),
    h("span.faint", alert.advice),
  );

/** A machine that has a grade and has also gone silent counts under both. */
function tally(machines) {
  const kind = (machine) =>
    machine.grade || (unwatched(machine) ? "unwatched" : machine.state === "stopped" ? "stopped" : "normal");
  const groups = { ...Object.groupBy(machines, kind), unwatched: machines.filter(unwatched) };
  const cell = (key, text, mark) => {
    const count = groups[key]?.length ?? 0;
    return h(
      "li",
      { class: count ? (mark ? `grade-${key}` : key) : "none" },
      h("span.mark", mark, text),
      h("b", count),
    );
  };
  return h(
    "ul.tally",
    { "aria-label": "Machines by condition" },
    [4, 3, 2, 1].map((grade) => cell(grade, GRADES[grade], gradeShape(grade))),
    cell("unwatched", "Not watched"),
    cell("stopped", "Stopped"),
    cell("normal", "No fault"),
  );
}

function finding(machine, alerts) {
  const { diagnosis } = machine;
  const lastData = machine.measured_at
    ? `Last data ${time(machine.measured_at)}, ${ago(machine.measured_at)}`
    : "It has not reported yet";
  const stale = machine.state === "stale";
  if (diagnosis) {
    const notes = [
      `Began ${ago(diagnosis.onset_at)}`,
      diagnosis.recovering && "no longer seen",
      diagnosis.also.length > 0 && `also ${diagnosis.also.map(plain).join(", ")}`,
    ];
    return [h("strong", diagnosis.summary), h("small", stale ? lastData : notes.filter(Boolean).join(" · "))];
  }
  const title = alerts[0]?.title.replace(`${machine.name}: `, "");
  if (stale) return ["Its condition is not known", h("small", lastData)];
  if (machine.state === "bad_signal") return title ?? "A sensor gives a bad signal";
  return machine.advice ?? [title, h("small", `Last seen ${ago(alerts[0].last_seen_at)}`)];
}

function row(machine, alerts, manySites) {
  const lead = machine.diagnosis?.evidence[0];
  const outlook = outlookOf(machine);
  const alert = alerts.find(unacknowledged) ?? alerts[0];
  const stale = machine.state === "stale";
  return h(
    "tr.linked",
    { "data-key": machine.id, class: `grade-${machine.grade} ${stale ? "stale" : ""}` },
    h(
      "td.edge-mark",
      machine.grade > 0 && gradeMark(machine.grade, machine.diagnosis),
      machine.state !== "fault" && stateMark(machine.state),
    ),
    h(
      "td",
      rowLink(link("machines", machine.id), machine.name),
      h("small", [manySites && machine.site, machine.description].filter(Boolean).join(" · ")),
    ),
    h("td.wide", finding(machine, alerts)),
    h(
      "td.ages.level",
      lead && [
        gauge(lead.level, lead.alert_limit, lead.danger_limit, machine.grade),
        h("small", `${lead.point} ${levelAgainstLimit(lead)}`),
      ],
    ),
    h(
      "td.ages.tight",
      machine.trend ? rate(machine.trend) : lead && h("span.faint", "No trend"),
      outlook &&
        h(
          "small",
          `${limitName(outlook, machine.trend)} level in ${span(outlook.earliest_s)} at the earliest`,
        ),
    ),
    h("td.ages.number", h("b", machine.index == null ? "–" : Math.round(machine.index))),
    h("td", alert && alertMark(alert, link("alerts", alert.id))),
  );
}

function tile(machine) {
  const healthy = machine.state === "healthy";
  const stale = machine.state === "stale";
  const silence = machine.measured_at ? `Last data ${ago(machine.measured_at)}` : "Never reported";
  return h(
    "li.linked",
    { "data-key": machine.id, class: stale && "stale", title: `${machine.site}: ${machine.description}` },
    rowLink(link("machines", machine.id), machine.name),
    healthy && machine.index != null && h("span", { title: "Health index" }, Math.round(machine.index)),
    h("small", stale ? silence : healthy ? speed(machine.rpm) : stateMark(machine.state)),
  );
}
