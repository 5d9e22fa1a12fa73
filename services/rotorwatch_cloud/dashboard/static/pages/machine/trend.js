// The chosen point's trend, with speed, gap and process values under it. A zoom is kept in the address.

import { atOnsets, contextChart, trendChart } from "../../charts/trend.js";
import { button, empty, note, panel, tabs } from "../../parts/layout.js";
import { secondsSince } from "../../parts/times.js";
import { speed } from "../../parts/units.js";
import { plain, processName } from "../../parts/words.js";
import { download, get, getOnce, items, now } from "../../shell/api.js";
import { attempt } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { linkWith } from "../../shell/place.js";

const DAY_S = 86_400;
const PERIODS = new Map([
  ["1h", 3600],
  ["24h", DAY_S],
  ["7d", 7 * DAY_S],
  ["30d", 30 * DAY_S],
  ["1y", 365 * DAY_S],
]);
const WHOLE = { from: null, to: null };
const CONTEXT_BUCKETS = 4;
const MOST_PROCESS_VALUES = 6;

const covering = (seconds) => [...PERIODS.keys()].find((key) => PERIODS.get(key) >= seconds) ?? "1y";
const stamp = (ms) => new Date(ms).toISOString().replace(".000", "");

/** A period runs to the present, so that data which has stopped is seen to have stopped. */
async function over(point, period, zoom) {
  const [from, to] = zoom ?? [now() - 1000 * PERIODS.get(period), Math.ceil(now() / 10_000) * 10_000];
  const bounds = { since: stamp(from), until: stamp(to) };
  return { period, zoom, from, to, bounds, trend: await get(`points/${point.id}/trend`, bounds) };
}

/** Unless one is chosen: long enough to show a fault's onset, and no longer than there is data. */
async function loadLevels(machine, point, options) {
  const zoom = [options.from, options.to].map(Date.parse);
  if (zoom[0] < zoom[1]) return over(point, null, zoom);
  if (PERIODS.has(options.period)) return over(point, options.period);
  const began = machine.diagnosis?.onset_at ?? point.latest?.measured_at ?? now();
  const first = await over(
    point,
    covering(Math.max(1.5 * secondsSince(began), machine.diagnosis ? 0 : DAY_S)),
  );
  const needed = first.trend.items.length ? covering(secondsSince(first.trend.items[0].at)) : first.period;
  return PERIODS.get(needed) < PERIODS.get(first.period) ? over(point, needed) : first;
}

export async function loadTrend(machine, point, options) {
  const levels = await loadLevels(machine, point, options);
  const { trend, zoom, to } = levels;
  const from = zoom || !trend.items.length ? levels.from : Math.min(Date.parse(trend.items[0].at), to - 1000);
  // Over weeks this reads many rows, so it is fetched again only as the view moves on by a step.
  const step = 1000 * Math.max(trend.bucket_s * CONTEXT_BUCKETS, 10);
  const steady = { since: stamp(Math.floor(from / step) * step), until: stamp(Math.ceil(to / step) * step) };
  const [events, context] = await Promise.all([
    items("events", { point_id: point.id, ...levels.bounds, limit: 1000 }),
    getOnce(`points/${point.id}/context`, steady, trend.items.length < 100 && trend.items.length),
  ]);
  const faults = events.filter(({ condition }) => !["bad_signal", "silent"].includes(condition));
  return { ...levels, from, buckets: atOnsets(trend, faults), context: context.items };
}

function contextCharts(context, view, on) {
  const names = [...new Set(context.flatMap(({ process }) => Object.keys(process)))].slice(
    0,
    MOST_PROCESS_VALUES,
  );
  const series = [
    ["Speed, rpm", (sample) => sample.rpm],
    ["Gap, V", (sample) => sample.gap_v],
    ...names.map((name) => [processName(name), (sample) => sample.process[name]]),
  ];
  return series.map(([name, valueOf]) => {
    const samples = context
      .map((sample) => ({ at: sample.at, value: valueOf(sample) }))
      .filter(({ value }) => value != null);
    return (
      samples.length > 0 &&
      h("figure", { "data-key": name }, h("small", name), contextChart(name, samples, view, on))
    );
  });
}

export function trendPanel(point, { period, zoom, from, to, bounds, buckets, context }, overhauls, place) {
  const periods = [...PERIODS.keys()].map((key) => [
    key,
    linkWith(place, { ...WHOLE, period: key }),
    key === period,
  ]);
  const exportReadings = () => attempt(() => download("readings.csv", { point_id: point.id, ...bounds }));
  const measured = buckets.filter((bucket) => bucket.high != null);
  const view = { range: [from, to], key: `${point.id} ${zoom ?? period}` };
  const on = {
    zoom(left, right) {
      const seconds = {
        from: stamp(Math.floor(left / 1000) * 1000),
        to: stamp(Math.ceil(right / 1000) * 1000),
      };
      location.hash = linkWith(place, seconds);
    },
    reset: () => (location.hash = linkWith(place, WHOLE)),
  };
  const running = ["healthy", "fault", "transient"].includes(point.state);
  return panel(
    "Trend",
    [
      h("strong", point.name),
      note(
        [point.casing, point.location, running && point.latest.rpm && speed(point.latest.rpm)]
          .filter(Boolean)
          .join(", "),
      ),
      h("div.grow"),
      zoom && h("a", { href: linkWith(place, WHOLE) }, "Undo the zoom"),
      tabs("Period", periods),
      button("CSV", exportReadings),
    ],
    point.state === "bad_signal" && h("p.caution", `Bad signal: ${plain(point.latest.reason ?? "unknown")}.`),
    measured.length
      ? [trendChart(point, measured, overhauls, view, on), contextCharts(context, view, on)]
      : empty("No level was measured in this period."),
  );
}
