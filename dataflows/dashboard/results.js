// One node's rows in every view.

import { ofView, unlessMissing } from "./api.js";
import { PLAIN, colourOf } from "./colours.js";
import { address, counted, element, fill, find, nodeLink, number, swatch } from "./dom.js";

const COLUMNS_SHOWN = 4;
const ROWS_SHOWN = 5;
const ROWS_SHOWN_IF_CHOSEN = 32;

export async function showResults(node, chosen, views) {
  const sections = await Promise.all((node == null ? [] : views).map((view) => section(node, view, view === chosen)));
  find("#subject").textContent = node ?? "None chosen";
  fill(find("#results .scrolls"), sections);
}

async function section(node, view, isChosen) {
  const { rows } = await ofView(view, "nodes/-", { id: node });
  const shown = rows.slice(0, isChosen ? ROWS_SHOWN_IF_CHOSEN : ROWS_SHOWN);
  const lines = await Promise.all(shown.map((row) => line(view, row)));
  if (!rows.length) lines.push(element("li.quiet", {}, view.key[0] === "source" ? "Not a source" : "No row"));
  if (rows.length > shown.length) lines.push(element("li.quiet", {}, `and ${counted(rows.length - shown.length, "more row")}`));
  const name = element("a", { href: address({ view: view.name, level: null }) }, view.name);
  return element("section", {}, element("h3", {}, name, element("span.quiet", {}, view.algorithm)), element("ul", {}, ...lines));
}

async function line(view, row) {
  const cells = await Promise.all(view.columns.slice(1, 1 + COLUMNS_SHOWN).map((column) => cell(view, row, column)));
  return element("li", {}, ...cells.flat(), view.columns.length > 1 + COLUMNS_SHOWN ? "…" : null);
}

async function cell(view, row, column) {
  const value = row[column];
  if (column === view.cluster) {
    const name = element("span.id", { title: value }, value);
    if (column === "label") return [swatch(colourOf(view, value)), name];
    const { size } = (await unlessMissing(ofView(view, "clusters/-", { id: value, level: row.level, limit: 1 }))) ?? {};
    return [swatch(size > 1 ? colourOf(view, value) : PLAIN), name, element("b", {}, size ? counted(size, "node") : "")];
  }
  if (typeof value === "string") return nodeLink(value);
  if (column !== view.score) return element("span.quiet", {}, `${column} ${number(value)}`);
  return [view.key.length === 1 ? element("span", {}, column) : null, element("b", {}, number(value))];
}
