// For admins: who may sign in and as what, and the tokens that programs and screens hold.

import { button, empty, note, panel, table } from "../parts/layout.js";
import { secondsSince, span, time } from "../parts/times.js";
import { label } from "../parts/words.js";
import { all, send } from "../shell/api.js";
import { ask, attempt, choice, field } from "../shell/dialog.js";
import { h } from "../shell/dom.js";
import { session } from "../shell/session.js";

const ROLES = ["viewer", "operator", "admin"].map((role) => [role, label(role)]);
const LIFETIMES = [
  ...[1, 30, 365].map((days) => [days * 86_400, span(days * 86_400)]),
  ["", "Until it is revoked"],
];

export const usersPage = {
  async load() {
    const [users, tokens] = await Promise.all([all("users"), all("tokens")]);
    return {
      users,
      tokens: tokens.filter(
        (each) => !each.revoked && !(each.expires_at && secondsSince(each.expires_at) > 0),
      ),
    };
  },
  draw({ users, tokens }) {
    const names = new Map(users.map((user) => [user.id, user.name]));
    const rows = tokens.toReversed().map((token) => tokenRow(token, names.get(token.user_id)));
    return [
      h("div.heading", h("h1", "Users")),
      panel(
        "All users",
        button("Add a user", addUser, true),
        table(["Name", "Role", "State", ""], users.map(userRow)),
      ),
      panel(
        "Tokens",
        note("those that still work, and so every sign-in"),
        rows.length ? table(["Token", "User", "Made", "Ends", ""], rows) : empty("Nobody holds a token."),
      ),
    ];
  },
};

const roleField = (role) =>
  field(
    "Role",
    choice("role", ROLES, role),
    "A viewer reads, an operator also acts, and an admin also sets up.",
  );
const passwordField = (required, hint) =>
  field(
    "Password",
    h("input", { name: "password", type: "password", autocomplete: "new-password", minlength: 12, required }),
    hint,
  );

function addUser() {
  ask({
    title: "Add a user",
    fields: [
      field("Name", h("input", { name: "name", required: true, maxlength: 120, autocomplete: "off" })),
      roleField("viewer"),
      passwordField(false, "At least 12 characters. Leave it empty for a program, which only holds tokens."),
    ],
    verb: "Add",
    submit: (values) => send("users", { ...values, password: values.password || null }),
    confirmation: "Added.",
  });
}

function userRow(user) {
  const change = (values) => send(`users/${user.id}`, values, "PATCH");
  const form = (title, verb, more) => () =>
    ask({ title, verb, submit: change, confirmation: "Changed.", ...more });
  const ends = `Every sign-in and token of ${user.name} ends.`;
  const other = user.id !== session.user.id;
  return h(
    "tr",
    { "data-key": user.id },
    h("td", h("strong", user.name), !other && h("small", "you")),
    h("td", label(user.role)),
    h("td", user.disabled ? "Disabled" : "Enabled"),
    h(
      "td.tools",
      other && [
        button("Change role", form(`Role of ${user.name}`, "Change", { fields: roleField(user.role) })),
        button(
          "Set password",
          form("Set a password", "Set", {
            about: ends,
            fields: passwordField(true, "At least 12 characters."),
          }),
        ),
        user.disabled
          ? button("Enable", () => attempt(() => change({ disabled: false }), "Enabled."))
          : button(
              "Disable",
              form("Disable this user?", "Disable", {
                about: ends,
                submit: () => change({ disabled: true }),
              }),
            ),
      ],
      !user.disabled && button("New token", () => issueToken(user)),
    ),
  );
}

function issueToken(user) {
  async function submit({ name, lifetime }) {
    const { token } = await send("tokens", { user_id: user.id, name, lifetime_s: Number(lifetime) || null });
    const copy = h("input", { readonly: true, value: token, onfocus: (event) => event.target.select() });
    ask({
      title: "Copy the token now",
      fields: field("Token", copy, "It is never shown again."),
      verb: "Done",
    });
  }
  ask({
    title: `New token for ${user.name}`,
    about: `It can do all that a${user.role === "viewer" ? "" : "n"} ${user.role} can.`,
    fields: [
      field("What it is for", h("input", { name: "name", required: true, maxlength: 120 })),
      field("It lasts", choice("lifetime", LIFETIMES, 365 * 86_400)),
    ],
    verb: "Make token",
    submit,
  });
}

function tokenRow(token, holder) {
  const revoke = () =>
    ask({
      title: "Revoke this token?",
      about: `${token.name}, of ${holder}, stops working at once.`,
      verb: "Revoke",
      submit: () => send(`tokens/${token.id}/revoke`),
      confirmation: "Revoked.",
    });
  return h(
    "tr",
    { "data-key": token.id },
    [token.name, holder, time(token.created_at), token.expires_at ? time(token.expires_at) : "Never"].map(
      (text) => h("td", text),
    ),
    h("td.tools", button("Revoke", revoke)),
  );
}
