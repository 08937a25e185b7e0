// Chooses what to draw, a neighbourhood or a path, and colours it by a view.

import { get, rowsOf, unlessMissing } from "./api.js";
import { PLAIN, colourOf, heat } from "./colours.js";
import { address, counted, element, fill, find, number, place, swatch, whole } from "./dom.js";
import { draw } from "./drawing.js";
import { levelOf } from "./ranking.js";

const DEPTHS = ["1", "2", "3"];
const DEFAULT_DEPTH = "2";
const IN_LEGEND = 4;

/** As many nodes as can be told apart. */
const room = (depth) => Math.round(Math.min(90, find("#drawing").clientWidth / 13) * (depth === "3" ? 2 : 1));

export async function showExplorer(view) {
  const { node, to } = place();
  const depth = DEPTHS.find((depth) => depth === place().depth) ?? DEFAULT_DEPTH;
  const found = await (node == null ? { notice: "The graph has no nodes yet." } : to == null ? neighbourhood(node, depth) : path(node, to));
  const { nodes = [], edges = [], directed, caption = "", notice, degree } = found;
  const { paint, legend } = await (view.cluster ? byCluster : byScore)(view, nodes.map((drawn) => drawn.id));

  draw(JSON.stringify([node, to, depth]), nodes.map((drawn) => ({ ...drawn, ...paint(drawn.id) })), edges, directed);
  find("#explorer h2").textContent = to == null ? "Neighbourhood" : "Shortest path";
  find("#degree").textContent = degree == null ? "" : counted(degree, "edge");
  find("#caption").textContent = caption;
  Object.assign(find("#notice"), { hidden: !notice, textContent: notice ?? "" });
  fill(find("#legend"), legend.map(([colour, name]) => element("li", {}, swatch(colour), element("span.id", {}, name))));
  const link = (hops) => element("a", { href: address({ depth: hops, to: null }), ariaCurrent: `${hops === depth && to == null}` }, counted(+hops, "hop"));
  fill(find("#depths"), DEPTHS.map(link));
}

async function neighbourhood(id, depth) {
  const answer = await unlessMissing(get("nodes/-/neighbors", { id, depth, limit: room(depth) }));
  if (!answer) return { notice: `No node has the id “${id}”. Ids match exactly, with any type prefix.` };
  const { neighbors, degree, edges, truncated } = answer;
  const nodes = [{ id, degree, isSubject: true }, ...neighbors.map(({ node, degree }) => ({ id: node, degree }))];
  const caption = `${counted(nodes.length, "node")}, ${counted(edges.length, "edge")}${truncated ? "; heaviest edges first" : ""}`;
  return { ...answer, nodes, caption };
}

async function path(from, to) {
  const answer = await unlessMissing(get("path", { from, to }));
  if (!answer) return { notice: `Either “${from}” or “${to}” is not in the graph.` };
  if (answer.connected === false) return { notice: `No edges of the view “${answer.view}” lead from “${from}” to “${to}”.` };
  if (!answer.connected) return { notice: `No path was found within ${whole(answer.limit.edges)} edges and ${whole(answer.limit.hops)} hops.` };
  const nodes = answer.nodes.map((id) => ({ id, degree: 8, isSubject: id === from || id === to }));
  return { ...answer, nodes, caption: `${counted(nodes.length - 1, "hop")} by the edges of ${answer.view}` };
}

async function byCluster(view, ids) {
  const rows = (await rowsOf(view, ids)).filter((row) => row.level === levelOf(view));
  const clusters = d3.rollup(rows, ([best]) => best[view.cluster], (row) => row[view.key[0]]);
  const counts = d3.rollup(clusters.values(), (members) => members.length, (cluster) => cluster);
  // A cluster with one node in the picture would only add a colour.
  const coloured = d3.sort([...counts].filter(([, count]) => count > 1 || view.cluster === "label"), ([, count]) => -count);
  const colours = new Map(coloured.map(([cluster]) => [cluster, colourOf(view, cluster)]));
  const legend = [...colours].slice(0, IN_LEGEND).map(([cluster, colour]) => [colour, cluster]);
  const paint = (id) => ({ colour: colours.get(clusters.get(id)), note: clusters.has(id) && `${view.cluster} ${clusters.get(id)}` });
  const hasPlain = ids.some((id) => !paint(id).colour);
  return { paint, legend: hasPlain ? [...legend, [PLAIN, view.cluster === "label" ? "no label" : "others"]] : legend };
}

/** In a view of pairs of nodes, the scores are those that the first node gives the others. */
async function byScore(view, ids) {
  const isOfPairs = view.key.length === 2 && !["level", "hop"].includes(view.key[1]);
  const rows = view.score ? await rowsOf(view, isOfPairs ? ids.slice(0, 1) : ids) : [];
  const scores = new Map(rows.map((row) => [row[view.key[isOfPairs ? 1 : 0]], row[view.score]]));
  const range = d3.extent(ids, (id) => scores.get(id));
  const scale = d3.scaleSequentialSqrt(range, heat);
  const paint = (id) => (scores.has(id) ? { colour: scale(scores.get(id)), note: `${view.score} ${number(scores.get(id))}` } : {});
  return { paint, legend: range[0] == null ? [] : range.map((score) => [scale(score), `${view.score} ${number(score)}`]) };
}
