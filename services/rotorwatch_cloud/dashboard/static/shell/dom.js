// Building and updating the DOM. A string only ever becomes a text node, so users' text stays text.

const EVENTS = ["onclick", "onchange", "oninput", "onsubmit"];

/** h("td.number.faint", { title: "..." }, children...). The attributes may be left out. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);
export const svg = (selector, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);

/** For these, true and false are words. For any other attribute they are its presence and absence. */
const isText = (name) => name.startsWith("aria-") || ["value", "spellcheck"].includes(name);

function build(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  const { class: more, ...attributes } = rest[0]?.constructor === Object ? rest.shift() : {};
  const names = [...classes, more].filter(Boolean).join(" ");
  if (names) element.setAttribute("class", names);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isText(name) && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

const present = (children) => [children].flat(Infinity).filter((child) => child != null && child !== false);

/**
 * Make `parent` hold `children`, changing only what differs, so that focus, selection and scrolling survive a
 * live update. Siblings are matched by `data-key`, or else in order. An element with a `paint` function owns
 * its contents, and is handed to that function instead.
 */
export function patch(parent, children) {
  const focused = document.activeElement;
  const around = [];
  for (let node = focused; node && parent.contains(node); node = node.parentElement) around.push(node);
  patchChildren(parent, [...h("div", present(children)).childNodes]);
  if (focused !== document.activeElement)
    refocus(
      around.find((node) => node.isConnected),
      focused,
    );
  for (const element of parent.querySelectorAll("[data-painted]")) element.paint(element);
}

/** A button that has done its job may be gone. Focus then stays where it was, and on no other button. */
function refocus(nearest, focused) {
  if (!nearest) return;
  const target =
    nearest === focused ? focused : (nearest.closest("tr")?.querySelector("[data-row]") ?? nearest);
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Run one action of a control at a time, and show meanwhile that it waits. */
export async function whileBusy(control, action) {
  if (control.ariaBusy) return;
  control.ariaBusy = "true";
  try {
    await action();
  } finally {
    control.ariaBusy = null;
  }
}

/** These are set on a live element, and no page draws them. */
const KEPT = ["aria-busy", "tabindex"];
const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patchChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, keyOf);
  const nodes = wanted.map((node) => {
    const old = spare.get(keyOf(node))?.shift();
    return old ? patchNode(old, node) : node;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patchNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
  } else if (fresh.paint) {
    old.paint = fresh.paint;
  } else {
    for (const name of old.getAttributeNames()) {
      if (!fresh.hasAttribute(name) && !KEPT.includes(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    for (const name of EVENTS) if (old[name] || fresh[name]) old[name] = fresh[name];
    const { value } = fresh;
    patchChildren(old, [...fresh.childNodes]);
    // Once someone has used a control, its attributes no longer say what it shows.
    const follows = old.matches("select") || (old.matches("input") && old !== document.activeElement);
    if (follows && old.value !== value) old.value = value;
  }
  return old;
}

/** Draw the page again from the data that it already has. */
export const redraw = () => dispatchEvent(new Event("redraw"));
