// The waveforms that an edge has shared, for the alert's page and the machine's.

import { cursorControls, cursorsFor, withCursors } from "../../charts/cursors.js";
import { figureOf } from "../../charts/figure.js";
import { button, empty, note, panel, picker, tabs } from "../../parts/layout.js";
import { ago, clock, time } from "../../parts/times.js";
import { chosenUnit, speed } from "../../parts/units.js";
import { download, get, getOnce, items, send } from "../../shell/api.js";
import { attempt } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { linkWith } from "../../shell/place.js";
import { may } from "../../shell/session.js";

const KINDS = { alert: "Around a change", reference: "Healthy reference", request: "Captured on request" };
const SPECTRA = ["spectrum", "envelope", "whole_band"];

/** `filter` names an alert or a machine. The newest snapshot is shown, and a healthy one only for want of another. */
export async function loadSnapshots(machineId, filter, point, { options }) {
  const [recording, listed] = await Promise.all([
    get(`machines/${machineId}/recording`),
    items("snapshots", filter),
  ]);
  const snapshot =
    listed.find(({ id }) => String(id) === options.snapshot) ??
    listed.find(({ kind }) => kind !== "reference") ??
    listed[0];
  const asked = {
    point_id: point.id,
    capture: Number(options.capture) < snapshot?.captures ? options.capture : null,
    axis: options.axis === "hz" ? "hz" : "order",
    unit: chosenUnit() || null,
  };
  const plots = snapshot && (await getOnce(`snapshots/${snapshot.id}/plots`, asked, snapshot.received_at));
  return { machineId, recording, listed, snapshot, plots, point, inHz: asked.axis === "hz" };
}

/** `around` is the time whose recording is of interest, if there is one. */
function whereItLies({ edge, shares, folder }, around) {
  if (shares)
    return [`Edge ${edge} shares waveforms, and none has come${around ? " of this time" : ""} yet.`];
  const stamp = around && new Date(around).toISOString().replace(/[-:]|\.\d+/g, "");
  return [
    `Edge ${edge} does not share waveforms. `,
    folder
      ? ["It records them in ", h("code.words", folder)]
      : ["If it records them, they are in ", h("code", "recordings"), " of its data folder"],
    ", in this machine's folder",
    stamp && [", in files named from ", h("code", stamp), " on"],
    ". ",
    h("code", "rotorwatch diagnose FILE --report OUT.html"),
    " draws their plots.",
  ];
}

export function snapshotPanel({ machineId, recording, listed, snapshot, plots, point, inHz }, place, around) {
  async function captureNow() {
    await send(`machines/${machineId}/capture`);
    location.hash = linkWith(place, { snapshot: null, capture: null });
  }
  const capture = [
    recording.requested_at && note(`A capture was asked for ${ago(recording.requested_at)}.`),
    recording.shares &&
      may("operator") &&
      button("Capture now", () => attempt(captureNow, "Asked. It comes with the edge's next capture.")),
  ];
  if (!snapshot) return panel("Waveforms", capture, empty(whereItLies(recording, around)));

  const view = `${snapshot.id} ${point.id}`;
  const perOrder = inHz ? plots.shaft_hz : 1;
  cursorsFor(view);
  const drawn = (plot) =>
    figureOf(plot, point.name, {
      view,
      ...(SPECTRA.includes(plot.kind) &&
        plots.shaft_hz &&
        withCursors(plot.kind === "whole_band" ? plots.shaft_hz : perOrder)),
    });
  const axes = [
    ["Orders", linkWith(place, { axis: null }), !inHz],
    ["Hz", linkWith(place, { axis: "hz" }), inHz],
  ];
  const save = () =>
    attempt(() => download(`snapshots/${snapshot.id}/file`, {}, `snapshot-${snapshot.id}.rwc`));
  const choices = listed.map(({ id, kind, at }) => [id, `${KINDS[kind]}, ${time(at)}`]);
  const captures = plots.times.map((at, index) => [
    index,
    `${index + 1} of ${plots.times.length}, ${clock(at)}`,
  ]);
  return panel(
    "Waveforms",
    [
      h("strong", point.name),
      note(
        [plots.shaft_hz && speed(60 * plots.shaft_hz), ago(plots.times[plots.capture])]
          .filter(Boolean)
          .join(", "),
      ),
      h("div.grow"),
      capture,
      button("Download", save),
    ],
    around &&
      snapshot.kind === "reference" &&
      !place.options.snapshot &&
      h("p.caution", "This is healthy running. ", whereItLies(recording, around)),
    h(
      "div.controls",
      picker("Snapshot", choices, snapshot.id, place, "snapshot", { capture: null }),
      captures.length > 1 &&
        picker("Capture", captures, plots.capture, place, "capture", { snapshot: snapshot.id }),
      tabs("Axis", axes),
      plots.shaft_hz && cursorControls(perOrder, inHz ? "Hz" : "X"),
    ),
    plots.items.length
      ? h("div.figures", plots.items.map(drawn))
      : empty(`This capture has no waveform of ${point.name}.`),
  );
}
