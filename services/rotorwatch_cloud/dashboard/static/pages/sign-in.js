import { send } from "../shell/api.js";
import { field } from "../shell/dialog.js";
import { h } from "../shell/dom.js";
import { beginSession } from "../shell/session.js";

export function signInPage() {
  const problem = h("p.failure", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      beginSession((await send("login", Object.fromEntries(new FormData(event.target)))).token);
    } catch (error) {
      problem.textContent = `Not signed in: ${error.message}.`;
    }
  }
  document.title = "Sign in · Rotorwatch";
  return h(
    "form.sign-in.panel",
    { onsubmit },
    h("h1.brand", h("img", { src: "static/icon.svg", alt: "" }), "Rotorwatch"),
    h("p.faint", "No machine is shown here until you sign in."),
    field(
      "Name",
      h("input", { name: "name", autocomplete: "username", autocapitalize: "none", required: true }),
    ),
    field(
      "Password",
      h("input", { name: "password", type: "password", autocomplete: "current-password", required: true }),
    ),
    problem,
    h("button.primary", "Sign in"),
    h("small", "An administrator adds users with ", h("code", "rotorwatch admin add-user"), "."),
  );
}
