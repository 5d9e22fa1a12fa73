// A machine's starts and stops, for the alert's page and the machine's.

import { figureOf } from "../../charts/figure.js";
import { empty, panel, picker } from "../../parts/layout.js";
import { time } from "../../parts/times.js";
import { chosenUnit, speed } from "../../parts/units.js";
import { label } from "../../parts/words.js";
import { getOnce, items } from "../../shell/api.js";
import { h } from "../../shell/dom.js";

/** A trip may come a little after a fault was last seen, and a fault a little after a start. */
const NEAR_MS = 3_600_000;

/** For an alert, the latest of its time. The reference is the last of the same kind before it. */
export async function loadRuns(machineId, point, { options }, alert) {
  const listed = await items(`machines/${machineId}/runs`);
  const near = (run) =>
    Date.parse(run.ended_at) > Date.parse(alert.onset_at) - NEAR_MS &&
    Date.parse(run.began_at) < Date.parse(alert.last_seen_at) + NEAR_MS;
  const named = (id) => listed.find((each) => String(each.id) === id);
  const shown = alert ? listed.filter(near) : listed;
  const run = named(options.run) ?? (alert && shown.find(({ kind }) => kind === "stop")) ?? shown[0];
  if (!run) return null;
  const earlier = listed.find((each) => each.id < run.id && each.kind === run.kind);
  const reference = options.reference ? named(options.reference) : earlier;
  const asked = { point_id: point.id, reference_id: reference?.id, unit: chosenUnit() || null };
  const plots = await getOnce(
    `machines/${machineId}/runs/${run.id}/plots`,
    asked,
    `${run.ended_at} ${reference?.ended_at}`,
  );
  return { listed, run, reference, plots, point };
}

const option = (run) => [
  run.id,
  `${label(run.kind)}, ${time(run.began_at)}: ${speed(run.from_rpm)} to ${speed(run.to_rpm)}`,
];

export function runsPanel({ listed, run, reference, plots, point }, place) {
  const others = [["none", "No reference"], ...listed.filter((each) => each !== run).map(option)];
  const drawn = (plot) => figureOf(plot, point.name, { view: run.id });
  return panel(
    "Starts and stops",
    h("strong", point.name),
    h(
      "div.controls",
      picker("Run", listed.map(option), run.id, place, "run", { reference: null }),
      others.length > 1 && [
        "over",
        picker("Reference run", others, reference?.id ?? "none", place, "reference", { run: run.id }),
      ],
    ),
    plots.items.length
      ? h("div.figures", plots.items.map(drawn))
      : empty(`This run has no vectors of ${point.name}.`),
  );
}
