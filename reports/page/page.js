"use strict";

const byId = (id) => document.getElementById(id);

// printable spells out the characters that would hide or reorder text.
const printable = (text) =>
  String(text).replace(/[\n\t]/g, " ").replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (c) => "\\u" + c.codePointAt(0).toString(16).padStart(4, "0"));

// element is the only way that the script makes content, and it takes strings as text.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.map((child) => (child instanceof Node ? child : printable(child))));
  return made;
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
// The choice is kept with the page's place in the history, which outlives a reload and needs no storage.
const followSystem = () => setTheme(history.state?.theme ?? (systemIsDark.matches ? "dark" : "light"));
followSystem();
systemIsDark.addEventListener("change", followSystem);
byId("theme").addEventListener("click", () => {
  history.replaceState({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }, "");
  followSystem();
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const source = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(source.textContent);
    target.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 1500);
});
