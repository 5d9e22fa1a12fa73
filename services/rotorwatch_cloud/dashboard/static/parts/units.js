// Levels in the unit that this browser's user chose.

import { redraw } from "../shell/dom.js";
import { refresh } from "../shell/live.js";

const KEY = "rotorwatch.unit";
const MICROMETRES = { um: 1, mil: 25.4 };
const SYMBOLS = { um: "µm", "m/s2": "m/s²" };
const THREE_DIGITS = new Intl.NumberFormat("en-GB", { maximumSignificantDigits: 3, useGrouping: false });
const WHOLE = new Intl.NumberFormat("en-GB", { maximumFractionDigits: 0, useGrouping: false });

let chosen = localStorage.getItem(KEY) ?? "";

/** "um", "mil", or "" for each point's own. */
export const chosenUnit = () => chosen;

export function chooseUnit(unit) {
  localStorage.setItem(KEY, (chosen = unit));
  redraw();
  refresh(); // the server computes some plots
}

export const figure = (value) =>
  value == null ? "–" : (Math.abs(value) < 1000 ? THREE_DIGITS : WHOLE).format(value);
export const speed = (rpm) => (rpm == null ? "–" : `${WHOLE.format(rpm)} rpm`);

/** How to show values that are in `unit`. */
export function scale(unit, wanted = chosen) {
  const shown = unit in MICROMETRES && wanted in MICROMETRES ? wanted : unit;
  const factor = shown === unit ? 1 : MICROMETRES[unit] / MICROMETRES[shown];
  const symbol = SYMBOLS[shown] ?? shown;
  const convert = (value) => (value == null ? null : value * factor);
  return {
    unit: shown,
    symbol,
    withDetector: `${symbol} ${unit in MICROMETRES ? "pp" : "RMS"}`,
    convert,
    figure: (value) => figure(convert(value)),
    text: (value) => (value == null ? "–" : `${figure(convert(value))} ${symbol}`),
  };
}
