// The host provides `nextclaw`. `panelhost guide` describes all of it.
const form = document.querySelector("form");
const list = document.querySelector("ul");
const loading = nextclaw.storage.get("items").then((stored) => stored ?? []);

function show(text) {
  list.appendChild(document.createElement("li")).textContent = text;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = form.elements.text.value;
  const items = await loading;
  items.push(text);
  await nextclaw.storage.set("items", items);
  form.reset();
  show(text);
});

function matchTheme() {
  document.documentElement.style.colorScheme = nextclaw.theme;
}

addEventListener("nextclaw:change", matchTheme);
matchTheme();
(await loading).forEach(show);
