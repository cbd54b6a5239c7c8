"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const stored = document.getElementById("rules");
const { conditions = [], rules = [], holds = [] } = stored ? JSON.parse(stored.textContent) : {};

// A heading's button sorts its table, by each cell's data-value where there is one.
function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "descending" ? 1 : -1;
  all("th", heading.parentNode).forEach(other => other.removeAttribute("aria-sort"));
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const keyed = [...body.rows].map(row => {
    const cell = row.cells[heading.cellIndex];
    return [parseFloat(cell.dataset.value ?? cell.textContent.replaceAll(",", "")), row];
  });
  keyed.sort(([a], [b]) => isNaN(a) - isNaN(b) || sign * (a - b));
  body.replaceChildren(...keyed.map(([, row]) => row));
}

// A long rule's further conditions are kept as numbers until they are asked for.
function expand(button) {
  const [, terms, weights] = rules[button.dataset.more];
  const shown = all("bdi", button.parentNode).length;
  button.replaceWith(...terms.slice(shown).flatMap((term, index) => {
    const chip = document.createElement("bdi");
    chip.textContent = (weights ? weights[shown + index] + " × " : "") + conditions[term];
    if ("marked" in button.dataset && !weights) chip.className = holds[term] ? "met" : "unmet";
    return [chip, " "];
  }));
}

function filter(input) {
  const wanted = input.value.trim().toLowerCase();
  const found = conditions.map(text => text.toLowerCase().includes(wanted));
  const rows = [...document.getElementById(input.dataset.table).tBodies[0].rows];
  for (const row of rows) {
    const terms = rules[row.dataset.rule]?.[1] ?? [];
    row.hidden = !row.textContent.toLowerCase().includes(wanted) && !terms.some(term => found[term]);
  }
  input.nextElementSibling.textContent = wanted && `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
}

// Pointing at a unit lights its lines in the same section.
function light(event) {
  const source = event.target.closest?.("[data-unit]");
  if (!source) return;
  all(".lit").forEach(element => element.classList.remove("lit"));
  all(`[data-unit="${source.dataset.unit}"]`, source.closest("section")).forEach(part => part.classList.add("lit"));
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentNode);
  if (target.matches("[data-more]")) expand(target);
  if (target.closest("a")) all("input[data-table]").filter(input => input.value).forEach(input => {
    input.value = "";
    filter(input);
  });
});
document.addEventListener("input", ({ target }) => {
  if (target.dataset.table) filter(target);
  if (target.dataset.shows) document.getElementById(target.dataset.shows).toggleAttribute("hidden", !target.checked);
});
document.addEventListener("pointerover", light);
document.addEventListener("focusin", light);
