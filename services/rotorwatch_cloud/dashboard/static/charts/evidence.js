// The lines behind a verdict, each beside its baseline.

import { lineName } from "../parts/diagnosis.js";
import { scale } from "../parts/units.js";
import { axis, chart, colour } from "./plot.js";

export function evidenceChart(findings) {
  const units = scale(findings[0].unit);
  const graded = findings.flatMap((seen) =>
    seen.lines.map((line) => ({ ...line, grade: seen.grade })),
  );
  const lines = [...new Map(graded.map((line) => [lineName(line), line])).values()].sort(
    (a, b) => a.order - b.order,
  );
  const bars = (name, key, marker) => ({
    type: "bar",
    name,
    marker,
    x: lines.map(lineName),
    y: lines.map((line) => units.convert(line[key])),
    text: lines.map((line) => units.figure(line[key])),
    textposition: "outside",
    cliponaxis: false,
    hoverinfo: "skip",
  });
  const traces = [
    lines.some((line) => line.baseline != null) &&
      bars("Baseline", "baseline", {
        color: colour("rule"),
        pattern: { shape: "/", fgcolor: colour("faint"), size: 5 },
      }),
    bars("Last seen", "amplitude", { color: lines.map((line) => colour(`grade-${line.grade}`)) }),
  ].filter(Boolean);
  return chart("evidence", `Lines of ${findings[0].point} against their baseline`, traces, {
    xaxis: axis("", { type: "category", fixedrange: true }),
    yaxis: axis(units.symbol, { fixedrange: true }),
    bargap: lines.length > 2 ? 0.35 : 0.65,
  });
}
