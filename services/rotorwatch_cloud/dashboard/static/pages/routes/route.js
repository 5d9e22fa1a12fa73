// A notification route: its row, and its form.

import { button } from "../../parts/layout.js";
import { span, time } from "../../parts/times.js";
import { GRADES, label } from "../../parts/words.js";
import { send } from "../../shell/api.js";
import { ask, attempt, choice, field } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";

const DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const fromGrade = (grade) => `${grade} ${GRADES[grade]}${grade < 4 ? " and above" : ""}`;
const onTheHour = (hour) => `${String(hour).padStart(2, "0")}:00`;

function described(route, sites) {
  const when = route.escalate_after_s ? `if unacknowledged for ${span(route.escalate_after_s)}` : "at once";
  return [
    route.service,
    sites.find(({ id }) => id === route.site_id)?.name ?? "All sites",
    route.alerts ? `${fromGrade(route.min_grade)}, ${when}${route.updates ? ", with updates" : ""}` : "No alerts",
    route.summary_day && `Summary on ${label(route.summary_day)}s at ${onTheHour(route.summary_hour)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function state(route) {
  if (!route.enabled) return h("span.state.stale", "Off");
  return route.error && h("span.state.bad_signal", route.refused?.length ? "Not reaching everyone" : "Failing");
}

/** One cell, in which the buttons wrap under the words on a phone. */
export function routeRow(route, sites) {
  const path = `notification-routes/${route.id}`;
  const remove = () =>
    ask({
      title: "Remove this route?",
      about: `${route.name} will be told nothing more, not even what is waiting to be sent.`,
      verb: "Remove",
      submit: () => send(`${path}/remove`),
      confirmation: "Removed.",
    });
  const newSecret = () =>
    ask({
      title: "Replace the signing secret?",
      about: `${route.name} can verify no message until it is given the new one.`,
      verb: "Replace",
      submit: async () => showSecret(await send(`${path}/signing-secret`)),
      confirmation: "Replaced.",
    });
  const words = h(
    "div.words",
    h("strong", route.name),
    state(route) && [" ", state(route)],
    h("small", described(route, sites)),
    route.enabled && route.error && h("p", `Since ${time(route.failing_since)}: ${route.error}`),
  );
  const buttons = h(
    "div.heading",
    button("Test", () => attempt(() => send(`${path}/test`), "A test message is on its way.")),
    route.enabled &&
      route.summary_day &&
      button("Send summary", () => attempt(() => send(`${path}/summary`), "A summary is on its way.")),
    route.service === "Signed webhook" && button("New secret", newSecret),
    button("Edit", () => editRoute(route, sites)),
    button("Remove", remove),
  );
  return h("tr", { "data-key": route.id }, h("td", h("div.heading", words, h("span.grow"), buttons)));
}

function showSecret({ name, signing_secret }) {
  if (!signing_secret) return;
  const dialog = h(
    "dialog",
    { "aria-label": "Signing secret", onclose: () => dialog.remove() },
    h(
      "form",
      { method: "dialog" },
      h("h2.words", `Signing secret of ${name}`),
      field(
        "Secret",
        h("input", { value: signing_secret, readonly: true, onfocus: (event) => event.target.select() }),
        "Copy it now: it is never shown again. The receiver verifies with any Standard Webhooks library.",
      ),
      h("div.actions", h("button.primary", "Done")),
    ),
  );
  // After the form that asked for it has closed, and given the focus back.
  setTimeout(() => document.body.appendChild(dialog).showModal());
}

export function editRoute(route, sites) {
  const zone = route?.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const minutes = (route?.escalate_after_s ?? 0) / 60;
  const told = route?.alerts === false ? "none" : route?.updates ? "updates" : "alerts";
  async function submit(values) {
    if (values.told === "none" && !values.day) throw Object.assign(new Error("choose a day for the summary"), { status: 422 });
    const body = {
      name: values.name,
      url: values.url || undefined,
      site_id: Number(values.site) || null,
      alerts: values.told !== "none",
      updates: values.told === "updates",
      min_grade: Number(values.grade),
      escalate_after_s: 60 * values.minutes,
      summary_day: values.day || null,
      summary_hour: Number(values.hour),
      time_zone: values.zone,
      enabled: values.enabled === "true",
    };
    const path = route ? `notification-routes/${route.id}` : "notification-routes";
    showSecret(await send(path, body, route ? "PATCH" : "POST"));
  }
  const pick = (title, name, options, chosen) => field(title, choice(name, options, chosen));
  ask({
    title: route ? "Edit route" : "Add a route",
    fields: [
      field("Name", h("input", { name: "name", value: route?.name, required: true, maxlength: 120 })),
      field(
        "Address",
        h("input", {
          name: "url",
          required: !route,
          autocomplete: "off",
          spellcheck: "false",
          placeholder: route && "Unchanged",
        }),
        "Mail addresses, a Teams or Slack address, any https:// address for signed JSON, or an Apprise URL. " +
          "It is never shown again.",
      ),
      pick("Site", "site", [["", "All sites"], ...sites.map(({ id, name }) => [id, name])], route?.site_id ?? ""),
      pick(
        "Told of",
        "told",
        Object.entries({ alerts: "Alerts", updates: "Alerts, and what becomes of them", none: "The summary only" }),
        told,
      ),
      pick(
        "Grades",
        "grade",
        [1, 2, 3, 4].map((grade) => [grade, fromGrade(grade)]),
        route?.min_grade ?? 2,
      ),
      field(
        "Escalate after, in minutes",
        h("input", {
          name: "minutes",
          type: "number",
          min: 0,
          max: 1440,
          step: "any",
          value: minutes,
          required: true,
        }),
        "0 is told at once. Otherwise it is told only of alerts left unacknowledged this long.",
      ),
      pick("Weekly summary", "day", [["", "None"], ...DAYS.map((day) => [day, label(day)])], route?.summary_day ?? ""),
      pick(
        "Summary at",
        "hour",
        Array.from({ length: 24 }, (_, hour) => [hour, onTheHour(hour)]),
        route?.summary_hour ?? 7,
      ),
      field("Time zone", h("input", { name: "zone", value: zone, required: true })),
      pick("State", "enabled", Object.entries({ true: "On", false: "Off" }), route?.enabled ?? true),
    ],
    verb: "Save",
    submit,
    confirmation: "Saved.",
  });
}
