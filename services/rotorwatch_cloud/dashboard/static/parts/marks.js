// Marks for grades, states and levels. Each differs by shape and word as well as by colour.

import { h, svg } from "../shell/dom.js";
import { ALERT_STATES, GRADES, STATES, unacknowledged } from "./words.js";

const SHAPES = {
  1: "M11 2a9 9 0 1 0 .01 0z",
  2: "M11 .5 21.5 11 11 21.5 .5 11z",
  3: "M11 .5 22 20.5H0z",
  4: "M1.5 1.5h19v19h-19z",
};

export const gradeShape = (grade) =>
  svg(
    "svg.shape",
    { class: `grade-${grade}`, viewBox: "0 0 22 22", role: "img", "aria-label": `Grade ${grade}` },
    svg("path", { d: SHAPES[grade] }),
    svg("text", { x: 11, y: grade === 3 ? 18 : 15.3 }, grade),
  );

/** What grade 2 asks for depends on the fault, so a `diagnosis` of that grade gives the word. */
export function gradeMark(grade, diagnosis) {
  const word = diagnosis?.grade === grade && diagnosis.urgency;
  return h("span.mark", gradeShape(grade), h("strong", word || GRADES[grade]));
}

/** Of a machine or a point. A bad signal or silence is marked, since neither is healthy. */
export const stateMark = (state) => h("span.state", { class: state }, STATES[state]);

/** An alert's state, which is a link if `href` is given. */
export const alertMark = (alert, href) =>
  h(
    href ? "a.alert-state" : "span.alert-state",
    { href, class: unacknowledged(alert) && "new" },
    ALERT_STATES[alert.state],
  );

export const unwatched = (item) => item.state === "stale" || item.state === "bad_signal";

/** A level on a scale that ends a little past the danger limit, with ticks at both limits. */
export function gauge(level, alert, danger, grade = 0) {
  if (level == null || !danger) return null;
  const at = (value) => `${Math.min((100 * Math.abs(value)) / (1.15 * danger), 100).toFixed(1)}%`;
  const tick = (value, name) => svg(`line.${name}`, { x1: at(value), x2: at(value), y1: 0, y2: 12 });
  return svg(
    "svg.gauge",
    {
      class: `grade-${grade}`,
      role: "img",
      "aria-label": `${Math.round((100 * Math.abs(level)) / danger)} % of the danger limit`,
    },
    svg("rect.track", { y: 3, width: "100%", height: 6 }),
    svg("rect.level", { y: 3, width: at(level), height: 6 }),
    tick(alert, "alert"),
    tick(danger, "trip"),
  );
}
