// Keys and type-ahead for the review queue. Every change is a plain form.
"use strict";

const [typed, suggestions, matches] = ["typed", "suggestions", "matches"].map((id) =>
  document.getElementById(id),
);
let searching = Promise.resolve();
let sent = false;

const choices = () => [...(matches.hidden ? suggestions : matches).querySelectorAll("button")];
const marked = () => choices().find((choice) => choice.classList.contains("marked"));

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // strings become text, never markup
  return made;
}

function choice({ id, path }) {
  const above = path.slice(0, -1).flatMap((name) => [element("bdi", "", name), " › "]);
  const names = [element("span", "above", ...above), element("bdi", "own", path.at(-1))];
  const button = element("button", "", element("span", "", ...names));
  return Object.assign(button, { name: "category", value: id });
}

async function search() {
  const query = typed.value;
  let found = [];
  let otherwise = "No category matches.";
  if (query.trim()) {
    try {
      found = (await (await fetch(`/label/search?q=${encodeURIComponent(query)}`)).json()).map(choice);
    } catch {
      otherwise = "The console did not answer. Reload the page.";
    }
  }
  if (query !== typed.value) return;
  matches.replaceChildren(...(found.length ? found : [element("p", "quiet", otherwise)]));
  found[0]?.classList.add("marked");
  matches.hidden = !query.trim();
  suggestions.hidden = !matches.hidden;
}

function move(step) {
  const all = choices();
  const at = all.indexOf(marked());
  all[at]?.classList.remove("marked");
  all.at(at < 0 && step < 0 ? -1 : (at + step) % all.length)?.classList.add("marked");
}

const press = (form) => document.getElementById(form)?.requestSubmit();

// Enter and the arrows act on the matches for what has been typed, so they wait for them.
function action(key, target) {
  const empty = !typed?.value;
  if (key === "ArrowLeft" && empty) return () => press("undo");
  if (!typed) return null;
  if (key === "ArrowRight" && empty) return () => press("skip");
  if (/^[1-9]$/.test(key) && empty && suggestions.children[key - 1]?.name) {
    return () => suggestions.children[key - 1].click();
  }
  if (key === "ArrowDown") return () => searching.then(() => move(1));
  if (key === "ArrowUp") return () => searching.then(() => move(-1));
  if (key === "Enter" && !target.matches("a, button")) {
    return () => searching.then(() => marked()?.click());
  }
  if (key === "Escape") {
    return () => {
      typed.value = "";
      searching = search();
    };
  }
  return null;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.closest(".who")) return;
  const act = action(key, target);
  if (act) {
    event.preventDefault();
    // A key that is held down must not label pages that nobody has seen.
    if (!event.repeat || key === "ArrowDown" || key === "ArrowUp") act();
  } else if (key.length === 1 && key !== " ") {
    typed?.focus();
  }
});

document.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
});
window.addEventListener("pageshow", () => (sent = false));
typed?.addEventListener("input", () => (searching = search()));
