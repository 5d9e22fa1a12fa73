// Keyboard shortcuts. None of them changes anything, so a stray key is harmless.

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    const typing = event.target.closest?.("input, select, textarea, dialog");
    if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
    const target = targetOf(event.key);
    if (!target) return;
    event.preventDefault();
    if (target.matches("nav a")) target.click();
    else target.focus();
  });
}

function targetOf(key) {
  const step = { j: 1, k: -1 }[key];
  if (!step) return document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  const rows = [...document.querySelectorAll("main [data-row]")];
  return rows[rows.indexOf(document.activeElement) + step];
}
