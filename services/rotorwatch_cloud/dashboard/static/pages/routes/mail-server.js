// The mail server through which routes that are plain mail addresses go.

import { button, panel } from "../../parts/layout.js";
import { send } from "../../shell/api.js";
import { ask, choice, field } from "../../shell/dialog.js";
import { h } from "../../shell/dom.js";

const SECURITY = { starttls: "STARTTLS", tls: "TLS", none: "No TLS" };

export const mailPanel = (server) =>
  panel(
    "Mail server",
    button(server ? "Change" : "Set", () => edit(server ?? {})),
    server
      ? h("p.words", `${server.host} (${SECURITY[server.security]}), as ${server.sender}`)
      : h("p.faint", "None. Routes that are plain mail addresses need one."),
  );

function edit(server) {
  const input = (name, attributes) => h("input", { name, value: server[name], autocomplete: "off", ...attributes });
  ask({
    title: "Mail server",
    fields: [
      field("Server", input("host", { required: true, placeholder: "mail.example.com" })),
      field("Security", choice("security", Object.entries(SECURITY), server.security ?? "starttls")),
      field("Port", input("port", { type: "number", min: 1, max: 65535 }), "Empty is 587, 465 for TLS, or 25 without."),
      field("User", input("user"), "Empty, if it asks for no sign-in."),
      field(
        "Password",
        input("password", { type: "password", autocomplete: "new-password" }),
        server.user && "Empty keeps it, while the fields above stay the same.",
      ),
      field("Sender", input("sender", { type: "email", required: true, placeholder: "rotorwatch@example.com" })),
    ],
    verb: "Save",
    submit: ({ port, user, password, ...values }) =>
      send("mail-server", {
        ...values,
        port: Number(port) || null,
        user: user.trim() || null,
        password: password || null,
      }),
    confirmation: "Saved.",
  });
}
