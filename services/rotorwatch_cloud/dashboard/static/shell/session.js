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

export function keepToken(token) {
  localStorage.removeItem(FROM_LINK);
  localStorage.setItem(KEY, (session.token = token));
}

export function beginSession(token) {
  keepToken(token);
  location.reload();
}

/** It needs no server: the page is emptied, and asks for a sign-in with the reason. */
export function endSession(reason) {
  if (localStorage.getItem(KEY) === session.token) localStorage.removeItem(KEY);
  session.token = session.user = null;
  dispatchEvent(new CustomEvent("signed-out", { detail: reason }));
}

/** The token no longer works, or another tab has dropped it. */
export const loseSession = () => dispatchEvent(new Event("session-lost"));

addEventListener("storage", (event) => {
  if (event.key !== KEY) return;
  if (!document.querySelector("dialog")) location.reload();
  else if (event.newValue) session.token = event.newValue;
  else loseSession();
});
