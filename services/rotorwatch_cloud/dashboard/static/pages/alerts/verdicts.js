// Answering a diagnosis: closing with a finding, correcting one, and "this is normal".

import { lineName } from "../../parts/diagnosis.js";
import { label, plain } from "../../parts/words.js";
import { items, now, send } from "../../shell/api.js";
import { ask, choice, commentField, field, timeField } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { link } from "../../shell/place.js";
import { versionSeen, withForm } from "./acting.js";

const OTHER = "other";

/** Show a field, and ask for it, only while it applies. */
function offer(form, name, applies) {
  form.elements[name].disabled = form.elements[name].closest("label").hidden = !applies;
}

function findingFields(alert, types) {
  function onchange({ target: { form } }) {
    const wrong = form.elements.finding.value === "wrong_type";
    offer(form, "actual", wrong);
    offer(form, "words", wrong && form.elements.actual.value === OTHER);
  }
  const findings = [
    ["", "Choose"],
    ["confirmed", alert.fault ? `Confirmed: ${plain(alert.fault)}` : "Confirmed"],
    alert.fault && ["wrong_type", "A fault, but of another type"],
    ["false_alarm", "False alarm"],
  ];
  const others = types
    .filter(({ type }) => ![alert.fault, "unknown"].includes(type))
    .map(({ type }) => [type, label(type)]);
  const actual = [
    ["", "Choose"],
    ...others.toSorted((a, b) => a[1].localeCompare(b[1])),
    [OTHER, "Something else"],
  ];
  const later = (text, control) => Object.assign(field(text, control), { hidden: true });
  return [
    field(
      "Finding",
      choice("finding", findings.filter(Boolean), "", { required: true, onchange }),
      "It can be corrected later.",
    ),
    later("It really was", choice("actual", actual, "", { required: true, disabled: true, onchange })),
    later("In your words", h("input", { name: "words", required: true, disabled: true, maxlength: 120 })),
    commentField(),
  ];
}

const findingOf = ({ finding, actual, words }) => ({
  finding,
  actual_fault: actual === OTHER ? null : actual,
  actual_text: words,
});

function stillThere({ active, diagnosis, trend }) {
  if (!active || diagnosis?.recovering) return null;
  const state = trend?.direction === "rising" ? "still present, and growing" : "still present";
  return `It is ${state}. Closing silences it until it worsens or outlasts a repair; a new alert then links back to this one.`;
}

export async function close(alert) {
  const types = await items("fault-types");
  const formOf = (seen) => ({
    title: "Close",
    fields: [stillThere(seen) && h("p.caution", stillThere(seen)), findingFields(seen, types)],
    verb: "Close alert",
    confirmation: "Closed.",
  });
  withForm(alert, "close", formOf, findingOf);
}

export async function correctFinding(alert) {
  const fields = findingFields(alert, await items("fault-types"));
  const form = { title: "Correct the finding", fields, verb: "Correct", confirmation: "Corrected." };
  withForm(alert, "finding", () => form, findingOf);
}

export function proposeNormal(alert) {
  const { evidence } = alert.diagnosis;
  // An order is of one shaft, so only the leading point's lines are offered.
  const own = evidence.filter((seen) => seen.point === evidence[0].point).flatMap((seen) => seen.lines);
  const lines = new Map(
    own.filter((line) => line.spectrum === "direct").map((line) => [lineName(line), line.order]),
  );
  const choices = [...lines].map(([name, order]) => [order, `Only the line at ${name}`]);
  async function submit({ what, since, until, comment }) {
    const period = { since: new Date(since).toISOString(), until: new Date(until).toISOString() };
    await send(`alerts/${alert.id}/normal`, {
      ...period,
      comment,
      order: Number(what) || null,
      version: versionSeen(alert),
    });
    location.hash = link("machines", alert.machine_id);
  }
  const until = 1000 + (alert.active ? now() : Date.parse(alert.last_seen_at));
  ask({
    title: "This is normal",
    about: `${alert.title}. The edge makes a candidate baseline from its recordings, to be compared and approved. No limit changes, and it can be undone.`,
    fields: [
      field(
        "What is normal",
        choice("what", [["", "Choose"], ...choices, ["period", "All that this period shows"]], "", {
          required: true,
        }),
      ),
      timeField("From", "since", alert.onset_at, 1),
      timeField("To", "until", until, 1),
      commentField(true),
    ],
    verb: "Propose",
    submit,
    confirmation: "Proposed. It waits for approval on the machine's page.",
  });
}
