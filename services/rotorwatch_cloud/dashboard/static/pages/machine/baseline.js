// A machine's baselines: recording an overhaul, judging the candidate that follows it, and going back.

import { button, panel, table } from "../../parts/layout.js";
import { time } from "../../parts/times.js";
import { trail } from "../../parts/trail.js";
import { scale, speed } from "../../parts/units.js";
import { proposalWords } from "../../parts/diagnosis.js";
import { label } from "../../parts/words.js";
import { get, items, now, send } from "../../shell/api.js";
import { ask, commentField, timeField } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";
import { may } from "../../shell/session.js";

const ORIGINS = {
  file: "From the edge's config",
  learned: "Learned in place",
  overhaul: "Learned after an overhaul",
  proposal: "Widened to take in what is normal",
};
const STATUSES = { active: "In use", candidate: "Candidate", past: "Past" };
const DECISIONS = {
  overhaul: (decision) => `Recorded an overhaul that ended ${time(decision.overhauled_at)}`,
  withdraw: () => "Withdrew an overhaul",
  approve: (decision) => `Approved baseline ${decision.profile}`,
  restore: (decision) => `Restored baseline ${decision.profile}`,
  propose: ({ detail }) => `Proposed as normal: ${proposalWords(detail.proposal)}`,
  retract: () => "Withdrew a proposal",
  recover: () => "Took back from the edge what a restored database lacked",
};

export async function loadBaseline(id) {
  const [baseline, decisions, changes] = await Promise.all([
    get(`machines/${id}/baseline`),
    items(`machines/${id}/decisions`, { limit: 20 }),
    items(`machines/${id}/changes`, { limit: 20 }),
  ]);
  return { ...baseline, decisions, changes };
}

function decide(machine, path, form, bodyOf = () => ({})) {
  const submit = (values) =>
    send(`machines/${machine.id}/${path}`, { comment: values.comment.trim() || null, ...bodyOf(values) });
  ask({ fields: commentField(), submit, confirmation: "Recorded, and on its way to the edge.", ...form });
}

function recordOverhaul(machine) {
  const form = {
    title: `Record an overhaul of ${machine.name}`,
    about:
      "Trends restart, and slow-roll and phase references are void. Once the machine is warm, the edge learns a candidate baseline for you to approve. A baseline that is younger than this date stands.",
    fields: [timeField("The work ended", "ended", now()), commentField()],
    verb: "Record overhaul",
  };
  decide(machine, "overhauls", form, (values) => ({ ended_at: new Date(values.ended).toISOString() }));
}

function withdraw(machine, endedAt) {
  const about = `For one recorded by mistake. The overhaul of ${time(endedAt)} is taken back, and the trends and the baseline from before it return.`;
  const form = { title: "Withdraw the overhaul", about, verb: "Withdraw" };
  decide(machine, "overhauls/withdraw", form, () => ({ ended_at: endedAt }));
}

const withdrawProposal = (machine) =>
  may("operator") &&
  button("Withdraw proposal", () =>
    decide(machine, "proposal/withdraw", {
      title: "Withdraw the proposal",
      about: "The baseline stays as it is.",
      verb: "Withdraw",
    }),
  );

function approve(machine, candidate) {
  const doubted = candidate.doubts.length > 0;
  decide(machine, `profiles/${encodeURIComponent(candidate.id)}/approve`, {
    title: `Approve the new baseline of ${machine.name}`,
    about: `What it holds counts as healthy from now on.${doubted ? " Say why, in spite of these warnings." : ""}`,
    fields: [candidate.doubts.map((doubt) => h("p.caution", doubt)), commentField(doubted)],
    verb: "Approve",
  });
}

/** One that was never approved is shown as a candidate is, and needs the same answer. */
function restore(machine, profile, unapproved) {
  decide(machine, `profiles/${encodeURIComponent(profile.id)}/restore`, {
    title: "Restore a baseline",
    about: `${machine.name} will be judged against the baseline of ${time(profile.created_at)}.`,
    fields: [unapproved && compared(unapproved), commentField(Boolean(unapproved))],
    verb: "Restore",
  });
}

export function baselinePanel(machine, baseline) {
  const { overhauls, pending, learning, profiles, unapproved, decisions, changes } = baseline;
  const comparisons = new Map(unapproved.map((each) => [each.id, each]));
  const last = overhauls.at(-1);
  const row = (profile) =>
    h(
      "tr",
      { "data-key": profile.id },
      h(
        "td",
        h(
          profile.status === "active" ? "strong" : "span",
          comparisons.has(profile.id) ? "Never approved" : STATUSES[profile.status],
        ),
      ),
      h("td", time(profile.created_at)),
      h(
        "td",
        ORIGINS[profile.origin],
        profile.status !== "candidate" && profile.warnings.map((warning) => h("small", warning)),
      ),
      h("td.faint", profile.id),
      h(
        "td.tools",
        may("operator") &&
          profile.status === "past" &&
          button("Restore", () => restore(machine, profile, comparisons.get(profile.id))),
      ),
    );
  const tools = may("operator") && [
    last && button("Withdraw overhaul", () => withdraw(machine, last)),
    button("Record an overhaul", () => recordOverhaul(machine)),
  ];
  return panel(
    "Baseline",
    [last && h("span.faint", `last overhauled ${time(last)}`), h("div.grow"), tools],
    pending && h("p.caution", "The edge has not yet taken in the latest decision."),
    baseline.outlasts_overhaul &&
      h(
        "p.caution",
        `The baseline in use is younger than the overhaul of ${time(last)}, so it stands and no candidate follows.`,
      ),
    learning != null && h("p", `The edge is learning a baseline: ${Math.round(100 * learning)} % done.`),
    profiles.length
      ? table(["Status", "Made", "Origin", "Id", ""], profiles.map(row))
      : h("p.faint", "The edge holds no baseline yet."),
    decisions.length > 0 &&
      trail(
        "Decisions",
        decisions,
        (decision) => DECISIONS[decision.action]?.(decision) ?? label(decision.action),
      ),
    changes.length > 0 && trail("Changes to the plant file", changes, (change) => change.summary),
  );
}

/** It waits for a person, so it stands near the top of the page. */
export function candidatePanel(machine, { candidate, pending, proposal }) {
  const proposed = proposal && h("p", `Proposed as normal: ${proposalWords(proposal)}. No limit changes.`);
  if (!candidate) {
    const why = proposal?.refusal
      ? `The edge can make no candidate of it: ${proposal.refusal}.`
      : "It waits for the edge.";
    return proposal && panel("Proposal", withdrawProposal(machine), proposed, h("p.caution", why));
  }
  const { previous, candidate: learned } = candidate.points[0] ?? {};
  return panel(
    "Candidate baseline",
    [
      h(
        "span.faint",
        learned?.rpm && `learned at ${speed(learned.rpm)}; the previous at ${speed(previous.rpm)}`,
      ),
      h("div.grow"),
      proposal && withdrawProposal(machine),
      may("operator") &&
        !pending &&
        button("Approve", () => approve(machine, candidate), candidate.doubts.length === 0),
    ],
    proposed,
    h("p", "Compare it before approving: a fault that is learned as healthy raises no alert."),
    compared(candidate),
  );
}

function compared(candidate) {
  const headings = [
    "Point",
    "Previous overall#",
    "Candidate overall#",
    "Change#",
    "Previous 1X#",
    "Candidate 1X#",
    "1X vector moved#",
  ];
  const changedMost = candidate.points.toSorted((a, b) => (b.overall_change ?? 0) - (a.overall_change ?? 0));
  const isThrust = ({ candidate: levels }) => levels.overall == null && levels.position != null;
  const { false: vibration, true: thrust } = Object.groupBy(changedMost, isThrust);
  return [
    candidate.doubts.map((doubt) => h("p.caution", doubt)),
    vibration && table(headings, vibration.map(comparison)),
    thrust &&
      table(["Thrust probe", "Previous position#", "Candidate position#", "Moved#"], thrust.map(positions)),
  ];
}

function positions({ point, unit, previous, candidate }) {
  const moved = previous.position == null ? null : candidate.position - previous.position;
  const cells = [previous.position, candidate.position, moved].map(scale(unit ?? "").text);
  return h(
    "tr",
    h("td", point),
    cells.map((cell) => h("td.number", cell)),
  );
}

function comparison({ point, unit, previous, candidate, overall_change: change, one_x_change: moved }) {
  const units = scale(unit ?? "");
  const vector = ({ one_x: oneX }) =>
    units.text(oneX?.amplitude) + (oneX?.phase_deg == null ? "" : ` at ${Math.round(oneX.phase_deg)}°`);
  const percent = change == null ? "–" : `${change < 0 ? "−" : "+"}${Math.round(100 * Math.abs(change))} %`;
  const cells = [
    units.text(previous.overall),
    units.text(candidate.overall),
    h("strong", percent),
    vector(previous),
    vector(candidate),
    h("strong", units.text(moved)),
  ];
  return h(
    "tr",
    h("td", point),
    cells.map((cell) => h("td.number", cell)),
  );
}
