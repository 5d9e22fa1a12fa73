// Who is signed in.

const KEY = "rotorwatch.token";
const FROM_LINK = "rotorwatch.token-from-link";
const ROLES = ["viewer", "operator", "admin"];

export const session = { token: localStorage.getItem(KEY), user: null };
export const may = (role) => ROLES.indexOf(session.user?.role) >= ROLES.indexOf(role);

/** A link's `#token=` never reaches the server. It is taken out of the address and the back button's list. */
export function takeTokenFromLink() {
  const token = location.hash.match(/^#token=([\w-]+)/)?.[1];
  if (!token) return false;
  localStorage.setItem(KEY, (session.token = token));
  localStorage.setItem(FROM_LINK, "true");
  history.replaceState(null, "", "#/fleet");
  return true;
}

/** A link's token may also serve other screens and programs, so signing out forgets it and revokes nothing. */
export const cameByLink = () => localStorage.getItem(FROM_LINK) !== null;

export function beginSession(token) {
  localStorage.removeItem(FROM_LINK);
  localStorage.setItem(KEY, token);
  location.reload();
}

/** Reloading leaves nothing of the plant on screen or in memory. */
export function endSession() {
  if (localStorage.getItem(KEY) === session.token) localStorage.removeItem(KEY);
  location.reload();
}

addEventListener("storage", (event) => event.key === KEY && location.reload());
