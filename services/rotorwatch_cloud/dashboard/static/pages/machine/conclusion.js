// What is wrong with a machine, what else it could be, and how healthy it is.

import { outlookOf, rate, timeToLimit } from "../../parts/diagnosis.js";
import { facts, panel } from "../../parts/layout.js";
import { alertMark, gradeMark } from "../../parts/marks.js";
import { ago, span, time } from "../../parts/times.js";
import { figure } from "../../parts/units.js";
import { counted, plain, processName } from "../../parts/words.js";
import { h } from "../../shell/dom.js";
import { link } from "../../shell/place.js";
import { actionButtons } from "../alerts/actions.js";

const WITHOUT_A_FAULT = {
  healthy: "No fault is diagnosed.",
  fault: "A fault has just been seen, and waits to be seen again.",
  stopped: "The machine is stopped.",
  transient: "The machine is starting or stopping, so it is not judged against its baseline.",
  bad_signal: "A sensor gives a bad signal, so the machine is not fully watched.",
  stale: "Its condition is not known.",
};
const BASES = {
  learning: "Its baseline is still being learned",
  absolute: "It has no baseline",
  outside_baseline: "It runs outside the speeds of its baseline",
};

/** What could not be judged, so that "no fault" is not read as more than it is. */
function blindSpots(points) {
  const running = points
    .map((point) => point.latest)
    .filter((latest) => ["healthy", "fault"].includes(latest?.state));
  const basis = running.map((latest) => BASES[latest.basis]).find(Boolean);
  const nowhere = (running[0]?.not_assessed ?? []).filter((fault) =>
    running.every((latest) => latest.not_assessed.includes(fault)),
  );
  return [
    basis && h("p.faint", `${basis}, so it is judged by absolute rules alone.`),
    nowhere.length > 0 && h("p.faint", `Not assessed: ${nowhere.map(plain).join(", ")}.`),
  ];
}

export function conclusionPanel(machine, points, alerts) {
  const { diagnosis } = machine;
  if (!diagnosis) {
    return panel(
      "Conclusion",
      null,
      h("p.title", WITHOUT_A_FAULT[machine.state]),
      machine.advice && h("p", machine.advice),
      blindSpots(points),
    );
  }
  const alert = alerts.find((each) => each.condition === "fault" && each.active);
  const agreeing = diagnosis.evidence.filter((seen) => seen.fault === diagnosis.fault);
  const notes = [
    `Began ${time(diagnosis.onset_at)}`,
    `seen at ${counted(agreeing.length, "point")}`,
    diagnosis.evidence[0].found_by === "model" && `confidence ${Math.round(100 * diagnosis.confidence)} %`,
    diagnosis.also.length > 0 && `also ${diagnosis.also.map(plain).join(", ")}`,
    diagnosis.recovering && `last seen ${ago(diagnosis.last_seen_at)}`,
  ];
  return h(
    "section.panel.conclusion",
    { "aria-label": "Conclusion", class: `grade-${diagnosis.grade}` },
    h(
      "div",
      h("header", gradeMark(diagnosis.grade, diagnosis), alert && alertMark(alert, link("alerts", alert.id))),
      h("h2.title", diagnosis.summary),
      h("p.faint", notes.filter(Boolean).join(" · ")),
      h("p", machine.advice),
      blindSpots(points),
      alert && actionButtons(alert),
    ),
    h(
      "div",
      h("h3", "It could also be"),
      h(
        "ul.rivals",
        diagnosis.rivals.map((rival) => h("li", h("strong", rival.explanation), h("small", rival.check))),
      ),
    ),
  );
}

export function healthPanel(machine, points) {
  const { trend } = machine;
  const outlook = outlookOf(machine, points);
  return panel(
    "Health",
    null,
    h("p.index", h("b", machine.index != null ? Math.round(machine.index) : "–"), h("span.faint", " of 100")),
    facts({
      Trend: trend ? [rate(trend), h("small", `${trend.point}, over ${span(trend.window_s)}`)] : "No trend",
      Outlook: outlook && [timeToLimit(trend), h("small", "If it goes on as it has. Faults can jump.")],
    }),
    facts(
      Object.fromEntries(
        Object.entries(machine.process).map(([name, value]) => [processName(name), figure(value)]),
      ),
    ),
  );
}
