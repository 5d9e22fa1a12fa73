// Signing in: on a page of its own or, so that nothing typed is lost, over an open form.

import { send } from "../shell/api.js";
import { ask, field } from "../shell/dialog.js";
import { h, whileBusy } from "../shell/dom.js";
import { beginSession, endSession, keepToken, session } from "../shell/session.js";

const ENDED = "Your session has ended.";

const credentials = (name) => [
  field(
    "Name",
    h("input", {
      name: "name",
      value: name,
      autocomplete: "username",
      autocapitalize: "none",
      required: true,
    }),
  ),
  field(
    "Password",
    h("input", { name: "password", type: "password", autocomplete: "current-password", required: true }),
  ),
];

export function signInPage(reason) {
  const problem = h("p.failure", { role: "alert" }, reason);
  const go = h("button.primary", "Sign in");
  async function signIn(form) {
    try {
      beginSession((await send("login", Object.fromEntries(new FormData(form)))).token);
    } catch (error) {
      problem.textContent = `Not signed in: ${error.message}.`;
    }
  }
  function onsubmit(event) {
    event.preventDefault();
    whileBusy(go, () => signIn(event.target));
  }
  document.title = "Sign in · Rotorwatch";
  return h(
    "form.sign-in.panel",
    { onsubmit },
    h("h1.brand", h("img", { src: "static/icon.svg", alt: "" }), "Rotorwatch"),
    h("p.faint", "No machine is shown here until you sign in."),
    credentials(),
    problem,
    go,
    h(
      "small",
      "The first admin is added with ",
      h("code", "rotorwatch admin add-user"),
      ", and adds the others.",
    ),
  );
}

export function whenSessionIsLost() {
  const { classList } = document.body;
  if (classList.contains("locked")) return;
  if (!document.querySelector("dialog")) return endSession(ENDED);
  const lost = session.token;
  classList.add("locked");
  ask({
    title: "Sign in again",
    about: `${ENDED} What you typed is kept: sign in, then send it again.`,
    fields: credentials(session.user?.name),
    verb: "Sign in",
    submit: async (values) => keepToken((await send("login", values)).token),
    onclose() {
      classList.remove("locked");
      if (session.token === lost) endSession(ENDED);
    },
  });
}
