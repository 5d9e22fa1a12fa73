// Edges: link, backlog, model and signal quality.

import { empty, facts, panel, rowLink, table } from "../parts/layout.js";
import { ago, span, time } from "../parts/times.js";
import { counted, label } from "../parts/words.js";
import { all, get } from "../shell/api.js";
import { h } from "../shell/dom.js";
import { link } from "../shell/place.js";

const trouble = (edge) => 2 * !edge.online + (edge.problems.length + edge.dead_letters + edge.shed > 0);

export const edgesPage = {
  async load(place) {
    const [edges, active, machines] = await Promise.all([
      all("edges"),
      all("alerts", { active: true }),
      all("machines"),
    ]);
    edges.sort((a, b) => trouble(b) - trouble(a));
    const id = place.id ?? edges[0]?.id;
    return {
      edges,
      active,
      machines: Map.groupBy(machines, (each) => each.edge_id),
      edge: id && (await get(`edges/${id}`)),
    };
  },
  draw({ edges, edge, machines, active }) {
    const alerts = Map.groupBy(active, (alert) => alert.edge_id);
    const rows = edges.map((each) =>
      row(each, each.id === edge.id, alerts.get(each.id) ?? [], machines.get(each.id) ?? []),
    );
    return [
      h("div.heading", h("h1", "Edges")),
      edge
        ? h(
            "div.split",
            panel(
              "All edges",
              h("span.faint", edges.length),
              table(["Edge", "Link", "Backlog#", "Model", "Signals", "Problems"], rows),
            ),
            detail(edge, machines.get(edge.id) ?? []),
          )
        : panel(
            "No edges yet",
            null,
            empty(
              "An edge appears here when it first connects. Try one with ",
              h("code", "rotorwatch edge check CONFIG"),
              ".",
            ),
          ),
    ];
  },
};

const linkMark = (edge) =>
  h("span.state", { class: !edge.online && "stale" }, edge.retired ? "Retired" : label(edge.link));

const silentOf = (machines) => machines.filter(({ state }) => state === "stale");

function signals(edge, machines, count) {
  if (!edge.online) return h("span.faint", "Not known");
  const silent = silentOf(machines).length;
  if (silent === machines.length) return h("span.state.stale", "No data");
  if (silent && !count) return h("span.state.stale", `No data from ${counted(silent, "machine")}`);
  return count ? h("span.state.bad_signal", `${count} bad or silent`) : "Good";
}

function row(edge, selected, alerts, machines) {
  const problems = edge.problems.length + (edge.dead_letters > 0) + (edge.shed > 0);
  return h(
    "tr.linked",
    { "data-key": edge.id, class: `${selected ? "selected" : ""} ${edge.online ? "" : "stale"}` },
    h("td", rowLink(link("edges", edge.id), edge.name), h("small", counted(edge.machines, "machine"))),
    h("td", linkMark(edge), h("small", `Heard ${ago(edge.heard_at)}`)),
    h("td.number.ages", edge.backlog),
    h("td.faint", edge.model ?? "–"),
    h(
      "td",
      signals(
        edge,
        machines,
        new Set(alerts.flatMap((alert) => alert.points.map((point) => `${alert.machine_id} ${point}`))).size,
      ),
    ),
    h(
      "td",
      problems
        ? h("span.state.bad_signal", counted(problems, "problem"))
        : h("span.faint", edge.online ? "None" : "Not known"),
    ),
  );
}

function detail(edge, machines) {
  const problems = [
    ...edge.problems,
    edge.shed > 0 && `Its outbox was full, and dropped ${counted(edge.shed, "report")}.`,
    edge.dead_letters > 0 &&
      `The cloud set aside ${counted(edge.dead_letters, "message")} from it as dead letters.`,
  ].filter(Boolean);
  const sensor = (problem) =>
    h(
      "tr",
      h(
        "td",
        h(
          "a",
          { href: link("machines", problem.machine_id, { point: problem.point_id }) },
          `${problem.machine} ${problem.point}`,
        ),
      ),
      h("td", h("span.state.bad_signal", label(problem.reason ?? problem.condition))),
      h("td", time(problem.onset_at)),
    );
  const learning = Object.entries(edge.learning).map(([name, done]) => `${name} ${Math.round(100 * done)} %`);
  return h(
    "section.panel.detail",
    { "aria-label": "Edge" },
    h("header", h("h2.title", edge.name), linkMark(edge)),
    edge.retired && h("p.caution", "This edge is retired. Nothing is expected of it or of its machines."),
    !edge.online &&
      !edge.retired &&
      h("p.caution", `Its machines are not watched from here. What follows is as of ${time(edge.heard_at)}.`),
    problems.map((problem) => h("p.caution", problem)),
    facts({
      Link: `${label(edge.link)} since ${time(edge.link === "silent" ? edge.heard_at : edge.link_changed_at)}`,
      Backlog: edge.backlog
        ? `${counted(edge.backlog, "report")}, the oldest for ${span(edge.oldest_unreceipted_s ?? 0)}`
        : "None",
      Model: edge.model,
      Version: edge.version,
      "Learning baselines": learning.join(", "),
      Machines:
        machines.length > 0 &&
        h(
          "span.names",
          machines
            .toSorted((a, b) => a.id - b.id)
            .map((machine) => h("a", { href: link("machines", machine.id) }, machine.name)),
        ),
    }),
    h("h3", "Signal quality"),
    edge.sensor_problems.length
      ? table(["Point", "Problem", "Since"], edge.sensor_problems.map(sensor))
      : h("p.faint", signalWords(edge, machines)),
  );
}

function signalWords(edge, machines) {
  const silent = silentOf(machines).map(({ name }) => name);
  if (!edge.online || edge.retired) return "Not known while the edge is away.";
  if (silent.length || !machines.length) return `Not known: no data comes from ${silent.join(", ") || "it"}.`;
  return "No point has a bad signal or is silent.";
}
