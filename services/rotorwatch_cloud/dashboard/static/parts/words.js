// The API's values in people's words.

export const GRADES = ["Normal", "Watch", "Plan", "Act this shift", "Act now"];
export const STATES = {
  healthy: "Normal",
  fault: "Fault",
  stopped: "Stopped",
  transient: "Changing speed",
  bad_signal: "Bad signal",
  stale: "No data",
};
export const ALERT_STATES = {
  unacknowledged: "Unacknowledged",
  acknowledged: "Acknowledged",
  returned_unacknowledged: "Returned, unacknowledged",
  normal: "Returned to normal",
  shelved: "Shelved",
  out_of_service: "Out of service",
  closed: "Closed",
};
export const OPEN_STATES = ["unacknowledged", "acknowledged", "returned_unacknowledged"];

export const unacknowledged = (alert) => alert.state.endsWith("unacknowledged");

/** "oil_whirl" as "oil whirl", and as "Oil whirl". */
export const plain = (name) => name.replaceAll("_", " ");
export const label = (name) => plain(name).replace(/^./, (first) => first.toUpperCase());
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The rack's own name, with the commonest unit endings spelled out. */
export const processName = (name) =>
  label(name)
    .replace(/ percent$/, ", %")
    .replace(/(temperature) c$/i, "$1, °C");

const NAMES = new Intl.Collator(undefined, { numeric: true });
export const byName = (a, b) => NAMES.compare(a.name, b.name);
