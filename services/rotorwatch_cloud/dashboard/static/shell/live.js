// Keeping the page fresh. The stream says when a verdict or alert changes; levels and staleness send no
// event, so the page is also fetched on a timer, which is how a server that has gone silent is noticed.

import { address, now, send } from "./api.js";

const POLL_MS = 10_000;
const RETRY_MS = 3_000;
/** A flood of events costs one load in this time. */
const SETTLE_MS = 1_000;

let load, report, timer, stream;
let loadedAt = null;
let finishedAt = 0;
let loading = false;
let again = false;

/** `onConnection` gets { lost: why or null, loadedAt } after every attempt to load. */
export function keepFresh(loadPage, onConnection) {
  [load, report] = [loadPage, onConnection];
  document.addEventListener("visibilitychange", refresh);
  addEventListener("online", refresh);
  addEventListener("offline", refresh);
  refresh();
}

export function stopRefreshing() {
  load = null;
  hangUp();
}

export async function refresh() {
  if (!load) return;
  if (loading) return void (again = true);
  clearTimeout(timer);
  [loading, again] = [true, false];
  let lost = null;
  try {
    await Promise.all([load(), listen()]);
    loadedAt = now();
  } catch (error) {
    lost = error.message;
    if (error.constructor !== Error) reportError(error);
  }
  [loading, finishedAt] = [false, performance.now()];
  if (!load) return;
  report({ lost, loadedAt });
  timer = setTimeout(refresh, again ? 0 : lost ? RETRY_MS : POLL_MS);
}

let soon = null;
function refreshSoon() {
  soon ??= setTimeout(
    () => {
      soon = null;
      refresh();
    },
    loading ? SETTLE_MS : finishedAt + SETTLE_MS - performance.now(),
  );
}

/** A browser allows six connections to a server, so a hidden tab gives up its stream and only polls. */
async function listen() {
  if (document.hidden) return hangUp();
  if (stream) return;
  const { ticket } = await send("stream/ticket");
  hangUp();
  if (!load) return;
  stream = new EventSource(address("stream", { ticket }));
  // `ready` covers whatever changed between the last load and the stream opening.
  for (const event of ["ready", "alert", "machine", "edge"]) stream.addEventListener(event, refreshSoon);
  stream.onerror = () => {
    hangUp();
    refreshSoon();
  };
}

function hangUp() {
  stream?.close();
  stream = null;
}
