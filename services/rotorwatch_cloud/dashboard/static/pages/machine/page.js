// One machine: the conclusion first, then the train, then the chosen point's charts.

import { panel, table } from "../../parts/layout.js";
import { stateMark } from "../../parts/marks.js";
import { ago, time } from "../../parts/times.js";
import { speed } from "../../parts/units.js";
import { all, get, items } from "../../shell/api.js";
import { h } from "../../shell/dom.js";
import { link } from "../../shell/place.js";
import { alertRow } from "../alerts/queue.js";
import { baselinePanel, candidatePanel, loadBaseline } from "./baseline.js";
import { conclusionPanel, healthPanel } from "./conclusion.js";
import { loadPoint, pointPanels } from "./point.js";
import { trainPanel } from "./train.js";

export const machinePage = {
  async load(place) {
    const [machine, points, alerts, baseline] = await Promise.all([
      get(`machines/${place.id}`),
      all("points", { machine_id: place.id }),
      items("alerts", { machine_id: place.id, order: "priority", limit: 10 }),
      loadBaseline(place.id),
    ]);
    const wanted = [
      Number(place.options.point),
      machine.diagnosis?.evidence[0].point_id,
      machine.trend?.point_id,
    ];
    const point = wanted.map((id) => points.find((each) => each.id === id)).find(Boolean) ?? points[0];
    return {
      machine,
      points,
      alerts,
      baseline,
      chosen: point && (await loadPoint(machine, points, point, place)),
    };
  },
  draw({ machine, points, alerts, baseline, chosen, place }) {
    const stale = machine.state === "stale";
    return [
      h(
        "div.heading",
        h("h1", machine.name),
        h("span.faint", [machine.description, machine.site].filter(Boolean).join(" · ")),
        h("div.grow"),
        machine.state !== "fault" && stateMark(machine.state),
        !stale && speeds(machine, points),
        machine.measured_at && h("span.faint", `Data ${ago(machine.measured_at)}`),
        h("a", { href: link("edges", machine.edge_id) }, machine.edge),
      ),
      machine.retired && h("p.caution", "This machine is retired: its edge no longer declares it."),
      stale && !machine.retired && h("p.caution", staleWords(machine, points)),
      h(
        "div.stack",
        { class: stale && "old" },
        h("div.split.summary", conclusionPanel(machine, points, alerts), healthPanel(machine, points)),
        candidatePanel(machine, baseline),
        chosen && [
          trainPanel(machine, points, chosen.point, place),
          pointPanels(machine, chosen, baseline.overhauls, place),
        ],
      ),
      alerts.length > 0 &&
        panel(
          "Alerts",
          null,
          table(
            ["", "Alert", "State", ""],
            alerts.map((alert) => alertRow(alert, link("alerts", alert.id))),
          ),
        ),
      baselinePanel(machine, baseline),
    ];
  },
};

/** Each shaft's, where gears give them different ones. */
function speeds(machine, points) {
  const known = points.filter((point) => point.state !== "stale" && point.latest?.rpm != null);
  const byShaft = new Map(known.map((point) => [point.shaft, point.latest.rpm]));
  const named = machine.shafts.length > 1;
  return [...byShaft].map(([shaft, rpm]) => h("span", named && h("span.faint", `${shaft} `), speed(rpm)));
}

function staleWords(machine, points) {
  if (!machine.measured_at) return "No data has come from this machine yet.";
  if (points.some((point) => point.state !== "stale"))
    return "Some of its points have stopped reporting, so its condition is not fully known.";
  return `No data since ${time(machine.measured_at)}. What follows is how it was then.`;
}
