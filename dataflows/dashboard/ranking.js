// The chosen view at a glance: its largest clusters, or its highest scores.

import { ofView } from "./api.js";
import { ACCENT, PLAIN, colourOf } from "./colours.js";
import { address, bar, compact, counted, element, fill, find, nodeAddress, number, place, whole } from "./dom.js";

const LISTED = 30;
const MOST_BINS = 8;

find("#ranking select").addEventListener("change", (event) => (location.hash = address({ level: event.target.value })));

/** The level that is shown of a view that has any. */
export const levelOf = (view) => view.levels?.find((level) => `${level}` === place().level) ?? view.levels?.at(-1);

export async function showRanking(view) {
  const { title, note, entries, sizes = [] } = await (view.cluster ? largest : view.score ? highest : first)(view);
  find("#ranking h2").textContent = title;
  find("#ranking .heading span").textContent = note;
  const most = d3.max(entries, (entry) => entry.value);
  const items = entries.map(({ name, href, value, colour }) => {
    const measure = value == null ? [] : [bar(value / most, colour), element("b", {}, number(value))];
    return element("li", {}, element("a.entry", { href, title: name }, element("span.id", {}, name), ...measure));
  });
  fill(find("#ranking ol"), items.length ? items : [element("li.empty", {}, "This view has no rows yet.")]);
  showSizes(sizes);

  const levels = find("#ranking select");
  levels.hidden = !view.levels?.length;
  fill(levels, (view.levels ?? []).map((level) => element("option", { value: level }, `level ${level}`)));
  levels.value = levelOf(view);
}

async function largest(view) {
  const { clusters, count, sizes } = await ofView(view, "clusters", { limit: LISTED, level: levelOf(view) });
  const hasLabels = view.cluster === "label";
  // Labels keep their colours from run to run, whichever is the most common.
  if (hasLabels) d3.sort(clusters, (label) => label.id).forEach((label) => colourOf(view, label.id));
  const entries = clusters.map(({ id, size }) => ({
    name: id,
    href: address({ cluster: id, node: null, to: null }),
    value: size,
    colour: size > 1 || hasLabels ? colourOf(view, id) : PLAIN,
  }));
  return { title: hasLabels ? "Labels" : "Largest", note: counted(count, view.cluster), entries, sizes: hasLabels ? [] : sizes };
}

const entryOf = (view, row) => ({ name: view.key.map((column) => row[column]).join(" → "), href: nodeAddress(row[view.key[0]]) });

async function highest(view) {
  const { rows } = await ofView(view, "top", { limit: LISTED });
  const entries = rows.map((row) => ({ ...entryOf(view, row), value: row[view.score], colour: ACCENT }));
  return { title: `Highest ${view.score}`, note: counted(view.rows, "row"), entries };
}

async function first(view) {
  const { rows } = await ofView(view, "nodes", { limit: LISTED });
  return { title: "First rows", note: counted(view.rows, "row"), entries: rows.slice(0, LISTED).map((row) => entryOf(view, row)) };
}

/** How many clusters there are of each size. Both scales are logarithmic. */
function showSizes(sizes) {
  const largest = sizes.at(-1)?.size ?? 0;
  const base = [2, 4, 10].find((base) => base ** MOST_BINS > largest) ?? 100;
  const bins = [];
  for (let least = 1; least <= largest; least *= base) {
    bins.push({ least, most: least * base - 1, count: d3.sum(sizes, ({ size, count }) => (size >= least && size < least * base ? count : 0)) });
  }
  const tallest = Math.log1p(d3.max(bins, (bin) => bin.count));
  const columns = bins.map(({ least, most, count }) => {
    const column = element("i");
    column.style.height = `${Math.round((30 * Math.log1p(count)) / tallest)}px`;
    const title = `${whole(count)} of ${whole(least)} to ${whole(most)} nodes`;
    return element("div", { title }, element("b", {}, compact(count)), column, element("span", {}, least === most ? "size 1" : `${compact(least)}+`));
  });
  fill(find("#sizes"), columns);
}

/** A node to start from: one of a cluster's or the largest's, or else the view's first. */
export async function representative(view, cluster) {
  const level = levelOf(view);
  if (view.score) {
    const { rows } = await ofView(view, "top", { limit: 1, label: view.cluster === "label" ? cluster : null });
    if (cluster == null || view.cluster === "label") return rows[0]?.[view.key[0]];
  }
  if (!view.cluster) return (await ofView(view, "nodes", { limit: 1 })).rows[0]?.[view.key[0]];
  const id = cluster ?? (await ofView(view, "clusters", { limit: 1, level })).clusters[0]?.id;
  return id && (await ofView(view, "clusters/-", { id, limit: 1, level })).members[0];
}
