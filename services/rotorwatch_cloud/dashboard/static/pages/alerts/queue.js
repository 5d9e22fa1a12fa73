// The alert queue, with the chosen alert beside it.

import { button, empty, panel, rowLink, table, tabs } from "../../parts/layout.js";
import { alertMark, gradeShape } from "../../parts/marks.js";
import { ago, time } from "../../parts/times.js";
import { OPEN_STATES, label, plain, unacknowledged } from "../../parts/words.js";
import { download, get, items } from "../../shell/api.js";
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

export const alertsPage = {
  async load(place) {
    const view = viewOf(place);
    const [listed, detail, precision] = await Promise.all([
      view === "open" ? null : get("alerts", { state: VIEWS[view].state, cursor: place.options.cursor }),
      place.id && loadDetail(place.id),
      view === "past" ? items("findings/precision") : [],
    ]);
    return { listed, detail, precision };
  },
  draw({ open, listed, detail, precision, place }) {
    const view = viewOf(place);
    const alerts = listed?.items ?? open;
    const row = (alert) => alertRow(alert, link("alerts", alert.id, place.options), alert.id === place.id);
    const list = panel(
      VIEWS[view].name,
      h("span.faint", view === "open" ? "unacknowledged first, then by grade" : "newest first"),
      alerts.length ? table(["", "Alert", "State", ""], alerts.map(row)) : empty(VIEWS[view].none),
      listed?.next && h("p", h("a", { href: linkWith(place, { cursor: listed.next }) }, "Older alerts")),
    );
    return [
      h(
        "div.heading",
        h("h1", "Alerts"),
        tabs(
          "Which alerts",
          Object.entries(VIEWS).map(([key, { name }]) => [
            name,
            link("alerts", null, { view: key }),
            key === view,
          ]),
        ),
        h("div.grow"),
        button("Export CSV", () => attempt(() => download("alerts.csv", { state: VIEWS[view].state }))),
      ),
      h("div.split", { class: !detail && "alone" }, list, detail && alertDetail(detail)),
      precision.length > 0 && precisionPanel(precision),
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
