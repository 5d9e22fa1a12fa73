// The train: its casings in order, each above its bearings and their points.

import { panel } from "../../parts/layout.js";
import { gauge, gradeShape, stateMark, unwatched } from "../../parts/marks.js";
import { scale } from "../../parts/units.js";
import { label } from "../../parts/words.js";
import { h, svg } from "../../shell/dom.js";
import { linkWith } from "../../shell/place.js";

/** As on a flow diagram: a turbine widens and a compressor narrows. */
const OUTLINES = { turbine: "0,11 100,1 100,39 0,29", compressor: "0,1 100,11 100,29 0,39" };
const BOX = "0,3 100,3 100,37 0,37";

export function trainPanel(machine, points, chosen, place) {
  const only = machine.casings.length === 1 ? machine.casings[0].name : null;
  const byCasing = Map.groupBy(points, (point) => point.casing ?? only);
  const casings = [...machine.casings, ...(byCasing.has(null) ? [{ name: null }] : [])];
  const where = machine.diagnosis?.location;
  const blamed = (casing) => where?.casings.includes(casing?.name);
  const grade = `grade-${machine.grade}`;
  const columns = casings.map((casing, index) => {
    const bearings = Map.groupBy(byCasing.get(casing.name) ?? [], (point) => point.location ?? "");
    const coupling = where?.part === "coupling" && blamed(casing) && blamed(casings[index - 1]);
    return h(
      "div.casing",
      h(
        "div.body",
        { class: blamed(casing) && `blamed ${grade}` },
        index > 0 && casing.name && h("span.coupling", { class: coupling && "blamed", title: "Coupling" }),
        svg(
          "svg",
          { viewBox: "0 0 100 40", preserveAspectRatio: "none", "aria-hidden": true },
          svg("polygon", { points: OUTLINES[casing.type] ?? BOX }),
        ),
        h(
          "h3.mark",
          blamed(casing) && gradeShape(machine.grade),
          casing.name ?? (index ? "Other points" : machine.name),
        ),
      ),
      h(
        "div.bearings",
        [...bearings].map(([location, own]) =>
          h(
            "div.bearing",
            h("small", location),
            own.map((point) => pointLink(point, point === chosen, place)),
          ),
        ),
      ),
    );
  });
  return panel(
    "Train",
    h("span.faint", "Choose a point. Ticks mark its two limits."),
    h("div.scrolls", h("div.train", columns)),
  );
}

function pointLink(point, chosen, place) {
  const { latest, limits } = point;
  const why = point.state === "bad_signal" ? latest.reason : point.faults[0]?.type;
  return h(
    "a.point",
    {
      href: linkWith(place, { point: point.id }),
      "aria-current": chosen ? "true" : null,
      "data-row": true,
      "data-key": point.id,
      title: why && label(why),
      class: point.state === "stale" && "stale",
    },
    h("span.mark", point.grade > 0 && gradeShape(point.grade), point.name),
    unwatched(point)
      ? stateMark(point.state)
      : [
          h("b", scale(point.unit).text(latest.level)),
          gauge(latest.level, limits?.alert, limits?.danger, point.grade),
        ],
  );
}
