// The bar at the top of every page, and the warning when the server is lost.

import { clock, time, zone } from "../parts/times.js";
import { chooseUnit, chosenUnit } from "../parts/units.js";
import { unacknowledged } from "../parts/words.js";
import { revoke, send } from "./api.js";
import { ask, field } from "./dialog.js";
import { h, patch } from "./dom.js";
import { link } from "./place.js";
import { beginSession, cameByLink, endSession, may, session } from "./session.js";

const bar = document.getElementById("bar");
const freshness = h("span.freshness");
const UNITS = { "": "Rack units", um: "µm", mil: "mil" };

export function drawBar({ open, place }) {
  const waiting = open.filter(unacknowledged);
  const worst = Math.max(0, ...waiting.map((alert) => alert.grade));
  const here = place.page === "machines" ? "fleet" : place.page;
  const tab = (page, label, more) =>
    h(
      "a",
      { href: link(page), "aria-current": here === page ? "page" : null, "aria-keyshortcuts": page[0] },
      label,
      more,
    );
  const count = h("span.count", { class: `grade-${worst}` }, `${waiting.length} new`);
  const unitOption = ([value, label]) => h("option", { value, selected: value === chosenUnit() }, label);
  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}Rotorwatch`;
  patch(bar, [
    h("span.brand", h("img", { src: "static/icon.svg", alt: "" }), h("span", "Rotorwatch")),
    h(
      "nav",
      { "aria-label": "Pages" },
      tab("fleet", "Fleet"),
      tab("alerts", "Alerts", waiting.length > 0 && count),
      tab("edges", "Edges"),
      may("admin") && [tab("notifications", "Notifications"), tab("users", "Users")],
    ),
    h("div.grow", { "data-painted": true, paint: (slot) => slot.append(freshness) }),
    h(
      "select",
      { "aria-label": "Displacement unit", onchange: (event) => chooseUnit(event.target.value) },
      Object.entries(UNITS).map(unitOption),
    ),
    cameByLink()
      ? h("span.user", session.user.name)
      : h("button.user", { title: "Change password", onclick: changePassword }, session.user.name),
    h("button", { onclick: signOut }, "Sign out"),
  ]);
}

function changePassword() {
  const secret = (name, autocomplete) => h("input", { name, autocomplete, type: "password", required: true });
  ask({
    title: "Change password",
    about: `${session.user.name}, ${session.user.role}. Your other sign-ins and tokens will end.`,
    fields: [
      field("Current password", secret("password", "current-password")),
      field("New password", secret("new_password", "new-password"), "At least 12 characters."),
    ],
    verb: "Change",
    submit: async (values) => beginSession((await send("me/password", values)).token),
    confirmation: "Changed.",
  });
}

function signOut() {
  if (!cameByLink()) revoke(session.token);
  endSession();
}

export function drawConnection({ lost, loadedAt }) {
  document.body.classList.toggle("lost", Boolean(lost));
  freshness.textContent = lost ? "Not live" : `Live · ${clock(loadedAt)} ${zone()}`;
  if (lost) document.title = "Not live · Rotorwatch";
  const age = loadedAt ? `This page shows the plant as it was at ${time(loadedAt)}.` : "";
  patch(
    document.getElementById("connection"),
    lost && h("p", h("strong", "Not live: "), `${lost}. ${age} Trying again.`),
  );
}
