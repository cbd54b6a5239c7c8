"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const PAGE = 60;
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
  layOut(body, PAGE);
  body.closest(".scroll").scrollTop = 0;
}

// Only the first rows of a long table are laid out; more follow as it is scrolled.
function layOut(body, count) {
  body.dataset.count = count;
  [...body.rows].filter(row => !row.hidden).forEach((row, place) => row.classList.toggle("later", place >= count));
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
  const body = document.getElementById(input.dataset.table).tBodies[0], rows = [...body.rows];
  for (const row of rows) {
    const terms = rules[row.dataset.rule]?.[1] ?? [];
    row.hidden = !row.textContent.toLowerCase().includes(wanted) && !terms.some(term => found[term]);
  }
  layOut(body, PAGE);
  input.nextElementSibling.textContent = wanted && `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
}

// A link may lead to a row that is filtered out, or not yet laid out.
function reveal(fragment) {
  const row = document.getElementById(fragment.slice(1));
  if (row?.tagName !== "TR") return;
  row.hidden = false;
  layOut(row.parentNode, row.rowIndex + PAGE);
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
  if (target.closest("a")) reveal(target.closest("a").getAttribute("href"));
});
document.addEventListener("scroll", ({ target }) => {
  if (target.matches?.(".scroll") && target.scrollHeight - target.scrollTop < 2 * target.clientHeight) {
    const body = target.querySelector("tbody");
    layOut(body, Number(body.dataset.count ?? PAGE) + PAGE);
  }
}, true);
document.addEventListener("input", ({ target }) => {
  if (target.dataset.table) filter(target);
  if (target.dataset.shows) document.getElementById(target.dataset.shows).toggleAttribute("hidden", !target.checked);
});
document.addEventListener("pointerover", light);
document.addEventListener("focusin", light);
reveal(location.hash);
