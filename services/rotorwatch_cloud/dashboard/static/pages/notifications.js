// For admins: who is told of alerts, what was sent, and what operators are asked to check.

import { button, empty, panel, table } from "../parts/layout.js";
import { span, time } from "../parts/times.js";
import { GRADES, label } from "../parts/words.js";
import { all, items, send } from "../shell/api.js";
import { ask, attempt, choice, field } from "../shell/dialog.js";
import { h } from "../shell/dom.js";
import { link, linkWith } from "../shell/place.js";
import { outcome } from "./alerts/detail.js";

export const notificationsPage = {
  async load(place) {
    const [routes, sites, sent] = await Promise.all([
      all("notification-routes"),
      all("sites"),
      items("notifications", { limit: 20 }),
    ]);
    const site = sites.find(({ id }) => String(id) === place.options.site) ?? sites[0];
    return { routes, sites, sent, site, checks: site ? await items(`sites/${site.id}/checks`) : [] };
  },
  draw: ({ routes, sites, sent, site, checks, place }) => [
    h("div.heading", h("h1", "Notifications")),
    panel(
      "Routes",
      button("Add a route", () => editRoute(null, sites), true),
      routes.length
        ? table(
            ["Route", "Site", "Grades", "When", "State", ""],
            routes.map((route) => routeRow(route, sites)),
          )
        : empty("Nobody is told of alerts yet. Add a route to mail, Teams, Slack or a webhook."),
    ),
    sent.length > 0 &&
      panel("Latest messages", null, table(["Raised", "About", "Route", "Outcome"], sent.map(sentRow))),
    site &&
      panel(
        "Operator's checks",
        choice(
          "site",
          sites.map(({ id, name }) => [id, name]),
          site.id,
          {
            "aria-label": "Site",
            onchange: (event) => (location.hash = linkWith(place, { site: event.target.value })),
          },
        ),
        table(
          ["Condition", "What each message asks the operator to do", ""],
          checks.map((check) => checkRow(check, site)),
        ),
      ),
  ],
};

const fromGrade = (grade) => `${grade} ${GRADES[grade]}${grade < 4 ? " and above" : ""}`;

function routeRow(route, sites) {
  const path = `notification-routes/${route.id}`;
  const remove = () =>
    ask({
      title: "Remove this route?",
      about: `${route.name} will be told nothing more.`,
      verb: "Remove",
      submit: () => send(`${path}/remove`),
      confirmation: "Removed.",
    });
  const failing = route.error && [
    h("span.state.bad_signal", "Failing"),
    h("small", `Since ${time(route.failing_since)}: ${route.error}`),
  ];
  return h(
    "tr",
    { "data-key": route.id },
    h("td", h("strong", route.name), h("small", route.service)),
    h("td", sites.find(({ id }) => id === route.site_id)?.name ?? "All sites"),
    h("td", fromGrade(route.min_grade)),
    h("td", route.escalate_after_s ? `If unacknowledged for ${span(route.escalate_after_s)}` : "At once"),
    h("td", route.enabled ? (failing ?? "On") : "Off"),
    h(
      "td.tools",
      button("Test", () => attempt(() => send(`${path}/test`), "A test message is on its way.")),
      button("Edit", () => editRoute(route, sites)),
      button("Remove", remove),
    ),
  );
}

function editRoute(route, sites) {
  const zone = route?.time_zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  const minutes = (route?.escalate_after_s ?? 0) / 60;
  function submit(values) {
    const body = {
      name: values.name,
      url: values.url || undefined,
      site_id: Number(values.site) || null,
      min_grade: Number(values.grade),
      escalate_after_s: 60 * values.minutes,
      time_zone: values.zone,
      enabled: values.enabled === "true",
    };
    return route ? send(`notification-routes/${route.id}`, body, "PATCH") : send("notification-routes", body);
  }
  ask({
    title: route ? "Edit route" : "Add a route",
    fields: [
      field("Name", h("input", { name: "name", value: route?.name, required: true, maxlength: 120 })),
      field(
        "Apprise URL",
        h("input", {
          name: "url",
          required: !route,
          autocomplete: "off",
          spellcheck: "false",
          placeholder: route && "Unchanged",
        }),
        "Such as mailtos://user:password@mail.example.com?to=shift@example.com. It is never shown again.",
      ),
      field(
        "Site",
        choice("site", [["", "All sites"], ...sites.map(({ id, name }) => [id, name])], route?.site_id ?? ""),
      ),
      field(
        "Grades",
        choice(
          "grade",
          [1, 2, 3, 4].map((grade) => [grade, fromGrade(grade)]),
          route?.min_grade ?? 2,
        ),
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
      field("Time zone", h("input", { name: "zone", value: zone, required: true })),
      field(
        "State",
        choice(
          "enabled",
          [
            [true, "On"],
            [false, "Off"],
          ],
          route?.enabled ?? true,
        ),
      ),
    ],
    verb: "Save",
    submit,
    confirmation: "Saved.",
  });
}

const sentRow = (sent) =>
  h(
    "tr",
    { "data-key": sent.id },
    h("td", time(sent.raised_at)),
    h(
      "td",
      sent.alert_id
        ? h("a", { href: link("alerts", sent.alert_id) }, `Alert ${sent.alert_id}`)
        : "Test message",
    ),
    h("td", sent.route),
    h("td", outcome(sent)),
  );

function checkRow(check, site) {
  const edit = () =>
    ask({
      title: `${label(check.condition)} at ${site.name}`,
      fields: field(
        "Check",
        h("textarea", { name: "text", rows: 4, maxlength: 4000 }, check.text),
        "Leave it empty to bring back the default.",
      ),
      verb: "Save",
      submit: ({ text }) =>
        send(`sites/${site.id}/checks`, { condition: check.condition, text: text.trim() || null }),
      confirmation: "Saved.",
    });
  return h(
    "tr",
    h("td.tight", label(check.condition)),
    h("td.words", check.text, check.edited && h("small", "The site's own")),
    h("td.tools", button("Edit", edit)),
  );
}
