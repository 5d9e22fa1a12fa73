// Times, in the browser's zone and always on a 24-hour clock.

import { now } from "../shell/api.js";

const format = (options) => new Intl.DateTimeFormat("en-GB", options);
const CLOCK = format({ timeStyle: "medium" });
const MINUTE = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit" };
const [THIS_YEAR, ANY_YEAR] = [format(MINUTE), format({ ...MINUTE, year: "numeric" })];
const ZONE = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });

export const clock = (at) => CLOCK.format(new Date(at));
export const zone = (at = now()) =>
  ZONE.formatToParts(new Date(at)).find((part) => part.type === "timeZoneName").value;

export function time(at) {
  const date = new Date(at);
  const thisYear = date.getFullYear() === new Date(now()).getFullYear();
  return `${(thisYear ? THIS_YEAR : ANY_YEAR).format(date)} ${zone(at)}`;
}

/** "2026-03-14T09:26:53" in local time, as charts and date inputs take it. */
export function wallTime(at) {
  const date = new Date(at);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

export function span(seconds) {
  for (const [unit, size] of [
    ["days", 86_400],
    ["h", 3600],
    ["min", 60],
  ]) {
    if (seconds >= 2 * size || seconds === size)
      return `${Math.round(seconds / size)} ${unit}`.replace(/^1 days/, "1 day");
  }
  return `${Math.max(Math.round(seconds), 0)} s`;
}

export const secondsSince = (at) => (now() - new Date(at)) / 1000;
export const ago = (at) => `${span(secondsSince(at))} ago`;
