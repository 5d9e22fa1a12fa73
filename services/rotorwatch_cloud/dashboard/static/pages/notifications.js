// For admins: who is told of alerts, what was sent, and what operators are asked to check.

import { button, empty, panel, table } from "../parts/layout.js";
import { time } from "../parts/times.js";
import { label } from "../parts/words.js";
import { all, get, items, send } from "../shell/api.js";
import { ask, choice, field } from "../shell/dialog.js";
import { h } from "../shell/dom.js";
import { link, linkWith } from "../shell/place.js";
import { outcome } from "./alerts/detail.js";
import { mailPanel } from "./routes/mail-server.js";
import { editRoute, routeRow } from "./routes/route.js";

export const notificationsPage = {
  async load(place) {
    const [routes, mail, sites, sent] = await Promise.all([
      all("notification-routes"),
      get("mail-server"),
      all("sites"),
      items("notifications", { limit: 20 }),
    ]);
    const site = sites.find(({ id }) => String(id) === place.options.site) ?? sites[0];
    const checks = site ? await items(`sites/${site.id}/checks`) : [];
    return { routes, mail: mail.server, sites, sent, site, checks };
  },
  draw: ({ routes, mail, sites, sent, site, checks, place }) => [
    h("div.heading", h("h1", "Notifications")),
    panel(
      "Routes",
      button("Add a route", () => editRoute(null, sites), true),
      routes.some((route) => !route.encrypted) &&
        h("p.caution", "Some addresses are not encrypted yet. On Postgres that needs ROTORWATCH_SECRET_KEY."),
      routes.length
        ? h(
            "table",
            h(
              "tbody",
              routes.map((route) => routeRow(route, sites)),
            ),
          )
        : empty("Nobody is told of alerts yet. Add a route to mail, Teams, Slack or a webhook."),
    ),
    mailPanel(mail),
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

const ABOUT = { test: "Test message", summary: "Weekly summary", alert: "Alert", update: "Update on alert" };

const sentRow = (sent) =>
  h(
    "tr",
    { "data-key": sent.id },
    h("td", time(sent.raised_at)),
    h(
      "td",
      sent.alert_id
        ? h("a", { href: link("alerts", sent.alert_id) }, `${ABOUT[sent.kind]} ${sent.alert_id}`)
        : ABOUT[sent.kind],
    ),
    h("td", sent.route),
    h("td.words", outcome(sent)),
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
    h("td", label(check.condition)),
    h("td.words", check.text, check.edited && h("small", "The site's own")),
    h("td.tools", button("Edit", edit)),
  );
}
