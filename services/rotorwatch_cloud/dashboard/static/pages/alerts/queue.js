// The alert queue, with the chosen alert beside it.

import { button, empty, panel, picker, rowLink, table, tabs } from "../../parts/layout.js";
import { alertMark, gradeShape } from "../../parts/marks.js";
import { ago, time } from "../../parts/times.js";
import { OPEN_STATES, byName, label, plain, unacknowledged } from "../../parts/words.js";
import { all, download, get, items } from "../../shell/api.js";
import { attempt } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { link, linkWith } from "../../shell/place.js";
import { acknowledgeButton } from "./actions.js";
import { alertDetail, loadDetail } from "./detail.js";

const VIEWS = {
  open: { name: "Open", state: OPEN_STATES, none: "No alert is open." },
  parked: {
    name: "Shelved or out of service",
    state: ["shelved", "out_of_service"],
    none: "No alert is shelved or out of service.",
  },
  past: { name: "Past", state: ["normal", "closed"], none: "No alert has ended yet." },
};
const viewOf = (place) => (Object.hasOwn(VIEWS, place.options.view) ? place.options.view : "open");

const FINDINGS = [
  ["", "Any finding"],
  ...["confirmed", "wrong_type", "false_alarm"].map((each) => [each, label(each)]),
];
const GRADES = [
  ["", "Any grade"],
  ...[2, 3, 4].map((grade) => [grade, `Grade ${grade}${grade < 4 ? " and above" : ""}`]),
];
const TYPING_MS = 300;
let typing;

/** Of the past, which is the only long list. */
function filtersOf(place) {
  const { search, machine_id, fault, finding, min_peak_grade } =
    viewOf(place) === "past" ? place.options : {};
  return { search: search?.trim() || null, machine_id, fault, finding, min_peak_grade };
}

function filterControls(place, machines, types) {
  const pick = (name, options, option) =>
    picker(name, options, place.options[option], place, option, { cursor: null });
  function oninput(event) {
    clearTimeout(typing);
    typing = setTimeout(
      () => location.replace(linkWith(place, { search: event.target.value, cursor: null })),
      TYPING_MS,
    );
  }
  const value = place.options.search ?? "";
  return h(
    "div.controls",
    h("input", {
      type: "search",
      value,
      oninput,
      maxlength: 120,
      placeholder: "Find an alert",
      "aria-label": "Find an alert",
      "aria-keyshortcuts": "/",
    }),
    pick(
      "Machine",
      [["", "Any machine"], ...machines.toSorted(byName).map(({ id, name }) => [id, name])],
      "machine_id",
    ),
    pick("Fault", [["", "Any fault"], ...types.map(({ type }) => [type, label(type)])], "fault"),
    pick("Finding", FINDINGS, "finding"),
    pick("Highest grade", GRADES, "min_peak_grade"),
  );
}

export const alertsPage = {
  async load(place) {
    const view = viewOf(place);
    const filters = filtersOf(place);
    const [listed, detail, ...past] = await Promise.all([
      view === "open"
        ? null
        : get("alerts", { state: VIEWS[view].state, cursor: place.options.cursor, ...filters }),
      place.id && loadDetail(place),
      ...(view === "past"
        ? [items("findings/precision", { ...filters, finding: null }), all("machines"), items("fault-types")]
        : []),
    ]);
    const [precision = [], machines, types] = past;
    return { listed, detail, precision, machines, types };
  },
  leave: () => clearTimeout(typing),
  draw({ open, listed, detail, precision, machines, types, place }) {
    const view = viewOf(place);
    const filters = filtersOf(place);
    const alerts = listed?.items ?? open;
    const kept = { view: place.options.view, cursor: place.options.cursor, ...filters };
    const row = (alert) => alertRow(alert, link("alerts", alert.id, kept), alert.id === place.id);
    const none = Object.values(filters).some(Boolean) ? "No alert matches." : VIEWS[view].none;
    const list = panel(
      VIEWS[view].name,
      h("span.faint", view === "open" ? "unacknowledged first, then by grade" : "newest first"),
      machines && filterControls(place, machines, types),
      alerts.length ? table(["", "Alert", "State", ""], alerts.map(row)) : empty(none),
      listed?.next && h("p", h("a", { href: linkWith(place, { cursor: listed.next }) }, "Older alerts")),
    );
    const views = Object.entries(VIEWS).map(([key, { name }]) => [
      name,
      link("alerts", null, { view: key }),
      key === view,
    ]);
    return [
      h(
        "div.heading",
        h("h1", "Alerts"),
        tabs("Which alerts", views),
        h("div.grow"),
        button("Export CSV", () =>
          attempt(() => download("alerts.csv", { state: VIEWS[view].state, ...filters })),
        ),
      ),
      h(
        "div.split",
        { class: detail ? "queue" : "alone" },
        h("div.stack", precision.length > 0 && precisionPanel(precision), list),
        detail && alertDetail(detail, place),
      ),
    ];
  },
};

export function alertRow(alert, href, selected = false) {
  const notes = [
    alert.shelved_until && `until ${time(alert.shelved_until)}`,
    alert.finding && plain(alert.finding),
    alert.assignee && `with ${alert.assignee}`,
  ];
  return h(
    "tr.linked",
    {
      "data-key": alert.id,
      class: `${selected ? "selected" : ""} ${alert.active && !alert.closed_at ? "" : "over"}`,
    },
    h("td.icon", gradeShape(["normal", "closed"].includes(alert.state) ? alert.peak_grade : alert.grade)),
    h(
      "td.wide",
      { class: !unacknowledged(alert) && "seen" },
      rowLink(href, alert.title),
      unacknowledged(alert) && alert.news && h("small", alert.news),
      h("small", `Began ${time(alert.onset_at)}, ${ago(alert.onset_at)}`),
    ),
    h("td", alertMark(alert), h("small", notes.filter(Boolean).join(" · "))),
    h("td.tools", acknowledgeButton(alert)),
  );
}

function precisionPanel(precision) {
  const row = (each) =>
    h(
      "tr",
      h("td", label(each.fault)),
      [each.confirmed, each.wrong_type, each.false_alarm, `${Math.round(100 * each.precision)} %`].map(
        (value) => h("td.number", value),
      ),
    );
  return panel(
    "How closed alerts turned out",
    button("Export labels", () => attempt(() => download("findings/labels.csv"))),
    table(["Fault", "Confirmed#", "Wrong type#", "False alarm#", "Precision#"], precision.map(row)),
  );
}
