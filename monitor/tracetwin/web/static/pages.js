// Conveniences only: every page works without this file.

for (const button of document.querySelectorAll("[data-copy]")) {
  const text = button.previousElementSibling;
  button.hidden = false;
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    // Over plain HTTP there is no clipboard, and the text stays selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// A chart is one stop for Tab, and the arrow keys move among its links.
for (const chart of document.querySelectorAll("svg.chart")) {
  const links = [...chart.querySelectorAll("a")];
  const rest = (stop) => links.forEach((link) => (link.tabIndex = link === stop ? 0 : -1));
  rest(links[0]);
  chart.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const here = links.indexOf(event.target);
    const moves = { ArrowLeft: here - 1, ArrowUp: here - 1, ArrowRight: here + 1, ArrowDown: here + 1 };
    const next = links[{ ...moves, Home: 0, End: links.length - 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    rest(next);
    next.focus();
  });
}

// j and k move through the steps of a transcript, or the rows of a list; f goes to a failure.
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select, textarea")) return;
  const rows = ".step, tbody tr a.name";
  const selector = { j: rows, k: rows, f: ".step.failing" }[event.key];
  if (!selector) return;
  const stops = [...document.querySelectorAll(selector)].filter((stop) => stop.offsetParent);
  const here = stops.findIndex((stop) => stop.contains(document.activeElement));
  const next = event.key === "k" ? here - 1 : here + 1;
  stops[event.key === "f" ? next % stops.length : next]?.focus();
});
