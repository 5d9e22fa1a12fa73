// Who is signed in.

const KEY = "rotorwatch.token";
const ROLES = ["viewer", "operator", "admin"];

export const session = { token: localStorage.getItem(KEY), user: null };
export const may = (role) => ROLES.indexOf(session.user?.role) >= ROLES.indexOf(role);

/** A link's `#token=` never reaches the server. It is taken out of the address and the back button's list. */
export function takeTokenFromLink() {
  const token = location.hash.match(/^#token=([\w-]+)/)?.[1];
  if (!token) return false;
  localStorage.setItem(KEY, (session.token = token));
  history.replaceState(null, "", "#/fleet");
  return true;
}

export function beginSession(token) {
  localStorage.setItem(KEY, token);
  location.reload();
}

/** Reloading leaves nothing of the plant on screen or in memory. */
export function endSession() {
  if (localStorage.getItem(KEY) === session.token) localStorage.removeItem(KEY);
  location.reload();
}

addEventListener("storage", (event) => event.key === KEY && location.reload());
