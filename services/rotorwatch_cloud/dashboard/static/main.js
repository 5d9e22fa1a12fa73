// Starts the dashboard, and keeps the page that the address names up to date.

import { plotly } from "./charts/plot.js";
import { alertsPage } from "./pages/alerts/queue.js";
import { edgesPage } from "./pages/edges.js";
import { fleetPage } from "./pages/fleet.js";
import { machinePage } from "./pages/machine/page.js";
import { notificationsPage } from "./pages/notifications.js";
import { signInPage, whenSessionIsLost } from "./pages/sign-in.js";
import { usersPage } from "./pages/users.js";
import { OPEN_STATES } from "./parts/words.js";
import { all, get } from "./shell/api.js";
import { drawBar, drawConnection } from "./shell/bar.js";
import { h, patch } from "./shell/dom.js";
import { listenForKeys } from "./shell/keys.js";
import { keepFresh, refresh, stopRefreshing } from "./shell/live.js";
import { currentPlace, link } from "./shell/place.js";
import { may, session, takeTokenFromLink } from "./shell/session.js";

/** A page has `load(place)`, which fetches, and `draw(data)`, which builds its nodes and fetches nothing.
 * It may have `leave()`, to forget what was typed into it. */
const PAGES = {
  fleet: fleetPage,
  machines: machinePage,
  alerts: alertsPage,
  edges: edgesPage,
  notifications: notificationsPage,
  users: usersPage,
};
/** Plotly is most of the first machine page's time, so it is loaded while the fleet is being read. */
const PRELOAD_AFTER_MS = 3000;
const main = document.getElementById("page");
let shown = null;

async function load() {
  const address = location.hash;
  const place = currentPlace();
  const page = Object.hasOwn(PAGES, place.page) ? PAGES[place.page] : fleetPage;
  const [user, routing, open, data] = await Promise.all([
    get("me"),
    get("notification-status"),
    all("alerts", { state: OPEN_STATES, order: "priority" }),
    page.load(place).catch((error) => {
      if (![403, 404, 422].includes(error.status)) throw error;
      return { refusal: error.message };
    }),
  ]);
  if (address !== location.hash || !session.token) return;
  session.user = user;
  const key = page === machinePage ? `${place.page}/${place.id}` : place.page;
  const arrived = key !== shown?.key;
  const picked = place.id != null && place.id !== shown?.data.place.id;
  if (arrived) shown?.page.leave?.();
  shown = { key, page, data: { ...data, open, place, unrouted: routing.routes_on === 0 } };
  if (arrived) main.replaceChildren();
  draw();
  if (arrived) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  if (picked) showDetail();
}

/** On a narrow screen what was picked lies above its list, and may be out of sight. */
function showDetail() {
  const detail = main.querySelector(".detail");
  if (detail && getComputedStyle(detail).position === "static") scrollTo(0, 0);
}

function draw() {
  if (!shown) return;
  const { page, data } = shown;
  drawBar(data);
  const refused = () => h("p.empty", `This page cannot be shown: ${data.refusal}.`);
  patch(main, [data.unrouted && nobodyIsTold(), data.refusal ? refused() : page.draw(data)]);
}

const nobodyIsTold = () =>
  h(
    "p.caution",
    { role: "status", "data-key": "unrouted" },
    "No notification route is on, so alerts reach nobody who is not looking here. ",
    may("admin") ? h("a", { href: link("notifications") }, "Set one up.") : "An admin can set one up.",
  );

function follow() {
  if (takeTokenFromLink()) return location.reload();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  refresh();
}

function askForSignIn(reason) {
  stopRefreshing();
  shown = null;
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  for (const id of ["bar", "connection", "notice"]) document.getElementById(id).replaceChildren();
  document.body.className = "";
  main.replaceChildren(signInPage(reason));
  main.querySelector("input").focus();
}

takeTokenFromLink();
addEventListener("signed-out", (event) => askForSignIn(event.detail));
addEventListener("session-lost", whenSessionIsLost);
addEventListener("hashchange", follow);
addEventListener("redraw", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
if (session.token) {
  listenForKeys();
  keepFresh(load, drawConnection);
  setTimeout(plotly, PRELOAD_AFTER_MS);
} else {
  askForSignIn();
}
