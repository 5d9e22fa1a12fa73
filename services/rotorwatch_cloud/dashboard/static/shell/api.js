// The REST API.

import { h } from "./dom.js";
import { loseSession, session } from "./session.js";

const PATIENCE_MS = 15_000;
let serverAheadMs = 0;

/** Ages go by the server's clock, since a control room's PC may be minutes out. */
export const now = () => Date.now() + serverAheadMs;

export function address(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values]
      .flat()
      .filter((value) => value != null)
      .map((value) => [name, value]),
  );
  return `api/v1/${path}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

/** Throws an Error whose message says why; it has a `status` if the server answered. */
async function request(method, url, body, signal = AbortSignal.timeout(PATIENCE_MS)) {
  const headers = { "Content-Type": "application/json" };
  const { token } = session;
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(url, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the server does not answer");
  });
  serverAheadMs = Date.parse(response.headers.get("Date")) - Date.now() || 0;
  if (response.ok) return response;
  if (response.status === 401 && token && url !== address("login")) {
    if (token === session.token) loseSession();
    throw Object.assign(new Error("your session had ended"), { status: 401 });
  }
  const problem = await response.json().catch(() => ({}));
  const message = problem.detail ?? `the server answered ${response.status}`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = async (path, parameters) => (await request("GET", address(path, parameters))).json();
export const items = async (path, parameters) => (await get(path, parameters)).items;

export async function send(path, body, method = "POST") {
  const response = await request(method, address(path), body);
  return response.status === 204 ? null : response.json();
}

/** Every page of a list. */
export async function all(path, parameters) {
  const found = [];
  let cursor = null;
  do {
    const page = await get(path, { ...parameters, limit: 1000, cursor });
    found.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return found;
}

const RETRY_MS = 5000;

/** Have the server revoke a token, for as long as it takes while this tab is open. */
export async function revoke(token) {
  const headers = { Authorization: `Bearer ${token}` };
  const answer = await fetch(address("logout"), { method: "POST", headers, keepalive: true }).catch(
    () => null,
  );
  if (!answer || answer.status >= 500) setTimeout(revoke, RETRY_MS, token);
}

const remembered = new Map();
const MOST_REMEMBERED = 12;

/** As `get`, for what changes only with `version`. */
export async function getOnce(path, parameters, version) {
  const key = `${address(path, parameters)} ${version}`;
  const answer = remembered.get(key) ?? (await get(path, parameters));
  remembered.delete(key);
  remembered.set(key, answer);
  if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
  return answer;
}
addEventListener("signed-out", () => remembered.clear());

/** A link cannot carry the token, so the file is fetched and then handed to the browser. */
export async function download(path, parameters, name = path.split("/").at(-1)) {
  const file = await (await request("GET", address(path, parameters), undefined, null)).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
