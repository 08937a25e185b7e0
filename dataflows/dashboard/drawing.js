// A force-directed drawing that keeps its shape while nodes and edges come and go.

import { PLAIN } from "./colours.js";
import { nodeAddress, number } from "./dom.js";

const LONGEST_LABEL = 24;
/** With more nodes than this, only those with a colour are named until one zooms in. */
const ALL_NAMED = 25;
const MOST_NAMED = 32;
const LETTER = { width: 6.4, height: 13 };
const PADDING = { x: 56, y: 30 };
const CLOSEST = 1.35;

const svg = d3.select("#drawing");
const zoom = d3.zoom().scaleExtent([0.1, 8]).on("zoom", ({ transform, sourceEvent }) => {
  isFitted &&= !sourceEvent;
  svg.select("#scene").attr("transform", transform).style("--zoom", transform.k);
  showNames();
});
const links = d3.forceLink().id((node) => node.id);
const simulation = d3
  .forceSimulation()
  .force("links", links)
  .force("charge", d3.forceManyBody().strength((node) => (node.isNamed ? -620 : -110)))
  .force("room", d3.forceCollide((node) => node.radius + (node.isNamed ? 20 : 5)))
  .on("tick", position);

let subject;
/** Whether the picture follows its contents, as it does until someone moves it. */
let isFitted = true;

// One finger scrolls the page.
svg.call(zoom.filter((event) => (event.touches ? event.touches.length > 1 : !event.button)));
new ResizeObserver(position).observe(svg.node());

/** A new `about` starts a new picture; the same one adjusts the present picture. */
export function draw(about, wanted, edges, isDirected) {
  const isNew = about !== subject;
  const known = new Map(isNew ? [] : simulation.nodes().map((node) => [node.id, node]));
  const isReshaped = wanted.length !== known.size || wanted.some((node) => !known.has(node.id));
  let named = 0;
  const nodes = wanted.map(({ id, colour, note, degree, isSubject }) => {
    const isNamed = isSubject || wanted.length <= ALL_NAMED || (colour && ++named <= MOST_NAMED);
    const radius = Math.min(13, 3 + Math.sqrt(degree) * (colour ? 1.4 : 0.8)) + (isSubject ? 3 : 0);
    return Object.assign(known.get(id) ?? arrival(id, edges, known), { colour, note, isSubject, isNamed, radius });
  });
  const weight = d3.scaleSqrt([0, d3.max(edges, (edge) => Math.abs(edge.weight)) || 1], [0, 1]);
  const lines = edges.filter((edge) => edge.src !== edge.dst).map((edge) => ({ ...edge, source: edge.src, target: edge.dst }));

  const { clientWidth: width, clientHeight: height } = svg.node();
  const shape = Math.max(0.85, Math.min(2, width / height));
  links.links([]);
  simulation.nodes(nodes).force("x", d3.forceX().strength(0.07 / shape)).force("y", d3.forceY().strength(0.07 * shape));
  links.distance((line) => (line.source.isNamed && line.target.isNamed ? 80 : 42)).links(lines);
  showEdges(lines, weight, isDirected);
  showNodes(nodes);
  if (isNew) {
    [subject, isFitted] = [about, true];
    simulation.alpha(1).tick(200);
  }
  if (isReshaped) simulation.alpha(Math.max(simulation.alpha(), 0.06)).restart();
  position();
}

/** A new node starts beside a neighbour that is already there. */
function arrival(id, edges, known) {
  const beside = edges.map(({ src, dst }) => known.get(src === id ? dst : dst === id ? src : null)).find(Boolean);
  return beside ? { id, x: beside.x * 1.3 + Math.random(), y: beside.y * 1.3 + Math.random() } : { id };
}

const fadeIn = (marks) => marks.attr("opacity", 0).transition().duration(600).attr("opacity", 1);

function showEdges(lines, weight, isDirected) {
  const shared = ({ source, target }) => (source.colour === target.colour ? source.colour : null);
  svg
    .select("#edges")
    .selectAll("line")
    .data(lines, (line) => JSON.stringify([line.src, line.dst]))
    .join((enter) => enter.append("line").call(fadeIn).call((line) => line.append("title")))
    .attr("marker-end", isDirected ? "url(#arrow)" : null)
    .style("stroke", (line) => shared(line) ?? PLAIN)
    .style("stroke-width", (line) => 0.7 + (shared(line) ? 1.8 : 1) * weight(Math.abs(line.weight)))
    .select("title")
    .text((line) => `${line.src} ${isDirected ? "→" : "–"} ${line.dst}: ${number(line.weight)}`);
}

function showNodes(nodes) {
  const shortened = (id) => ([...id].length > LONGEST_LABEL ? `${[...id].slice(0, LONGEST_LABEL - 1).join("")}…` : id);
  const marks = svg
    .select("#nodes")
    .selectAll("g")
    .data(nodes, (node) => node.id)
    .join((enter) => enter.append("g").call(fadeIn).call((mark) => ["title", "circle", "text"].forEach((tag) => mark.append(tag))).call(dragging))
    .classed("subject", (node) => node.isSubject)
    .on("click", (_, node) => (location.hash = nodeAddress(node.id)));
  marks.select("circle").attr("r", (node) => node.radius).style("fill", (node) => node.colour ?? PLAIN);
  marks.select("text").attr("y", (node) => node.radius).attr("dy", "1.15em").text((node) => shortened(node.id));
  marks.select("title").text((node) => (node.note ? `${node.id}\n${node.note}` : node.id));
}

const dragging = d3
  .drag()
  .touchable(false)
  .on("drag", ({ x, y }, node) => {
    isFitted = false;
    Object.assign(node, { fx: x, fy: y });
    simulation.alpha(0.2).restart();
  });

function position() {
  svg.selectAll("#nodes g").attr("transform", (node) => `translate(${node.x} ${node.y})`);
  svg.selectAll("#edges line").each(function ({ source, target }) {
    const [dx, dy] = [target.x - source.x, target.y - source.y];
    const reach = 1 - (target.radius + 2) / (Math.hypot(dx, dy) || 1);
    d3.select(this).attr("x1", source.x).attr("y1", source.y).attr("x2", source.x + dx * reach).attr("y2", source.y + dy * reach);
  });
  if (isFitted && simulation.nodes().length) fit();
  else showNames();
}

/** Shows each name that has room, the subject's first. */
function showNames() {
  const { k } = d3.zoomTransform(svg.node());
  const shown = [];
  for (const node of d3.sort(simulation.nodes(), (node) => !node.isSubject, (node) => !node.isNamed)) {
    const box = { x: node.x * k, y: (node.y + node.radius) * k, reach: Math.min(node.id.length, LONGEST_LABEL) * LETTER.width / 2 };
    const hides = (other) => Math.abs(other.x - box.x) < other.reach + box.reach && Math.abs(other.y - box.y) < LETTER.height;
    node.hasRoom = (node.isNamed || k > CLOSEST) && !shown.some(hides);
    if (node.hasRoom) shown.push(box);
  }
  svg.selectAll("#nodes g").classed("named", (node) => node.hasRoom);
}

function fit() {
  const { clientWidth: width, clientHeight: height } = svg.node();
  const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => d3.extent(simulation.nodes(), (node) => node[axis]));
  const scale = Math.max(0.1, Math.min(CLOSEST, (width - 2 * PADDING.x) / (right - left), (height - 2 * PADDING.y) / (bottom - top)));
  svg.call(zoom.transform, d3.zoomIdentity.translate(width / 2, height / 2).scale(scale).translate(-(left + right) / 2, -(top + bottom) / 2));
}
