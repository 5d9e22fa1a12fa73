// A time axis that runs evenly in milliseconds, and is labelled in local time. Plotly's own date axis knows no
// zones, so its lines would double back where the clocks go back.

import { wallTime, zone } from "../parts/times.js";
import { axis } from "./plot.js";

const [MINUTE, DAY] = [60_000, 86_400_000];
const STEPS_MS = [1 / 60, 1 / 12, 1 / 4, 1, 2, 5, 15, 30, 60, 180, 360, 720].map(
  (minutes) => minutes * MINUTE,
);
const MOST_TICKS = 7;
const format = (options) => new Intl.DateTimeFormat("en-GB", options).format;
const [DATE, MONTH] = [
  format({ day: "numeric", month: "short" }),
  format({ month: "short", year: "numeric" }),
];

function ticks(from, to) {
  const least = (to - from) / MOST_TICKS;
  const step = STEPS_MS.find((each) => each >= least);
  const found = [];
  if (step) {
    // Every zone is a whole number of quarter hours from UTC.
    const fine = Math.min(step, 15 * MINUTE);
    for (let at = Math.ceil(from / fine) * fine; at <= to; at += fine) {
      const wall = wallTime(at);
      const clock = wall.slice(11, step < MINUTE ? 19 : 16);
      if (Date.parse(`${wall}Z`) % step === 0)
        found.push([at, found.length && clock !== "00:00" ? clock : `${clock}<br>${DATE(at)}`]);
    }
    return found;
  }
  const monthly = least > 14 * DAY;
  const day = new Date(from);
  day.setHours(0, 0, 0, 0);
  if (monthly) day.setDate(1);
  while (day <= to) {
    if (day >= from) found.push([Number(day), (monthly ? MONTH : DATE)(day)]);
    if (monthly) day.setMonth(day.getMonth() + Math.ceil(least / 30 / DAY));
    else day.setDate(day.getDate() + Math.ceil(least / DAY));
  }
  return found;
}

export function timeAxis(from, to, more) {
  const marks = ticks(from, to);
  return axis(`Time, ${[...new Set([zone(from), zone(to)])].join(" then ")}`, {
    type: "linear",
    range: [from, to],
    tickvals: marks.map(([at]) => at),
    ticktext: marks.map(([, text]) => text),
    ...more,
  });
}
