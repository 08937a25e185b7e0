// The feed of merges and splits.

import { ofView } from "./api.js";
import { counted, element, fill, find, nodeAddress, whole } from "./dom.js";

/** Labels are listed like clusters, but do not merge. */
export const hasClusters = (view) => view.cluster && view.cluster !== "label";
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" }).format;

/** Shows the chosen view's, or else those of the first view with clusters. */
export async function showEvents(chosen, views) {
  const view = [chosen, ...views].find(hasClusters);
  find("#events").hidden = !view;
  if (!view) return;
  const { events } = await ofView(view, "events");
  find("#events .heading span").textContent = view.name;
  fill(find("#events ol"), events.length ? events.map(item) : [element("li.empty", {}, "None since the server started.")]);
}

function item({ kind, level, from, to, moved, size, node, epoch, time }) {
  const who = moved > 1 ? `${node} and ${whole(moved - 1)} more` : node;
  const what = kind === "merge" ? `joined ${to}, now ${counted(size, "node")}` : `left ${from}`;
  const link = element(
    "a.event",
    { href: nodeAddress(node), title: `Epoch ${epoch}: ${counted(moved, "node")} moved from ${from} to ${to}` },
    element(`span.tag.${kind}`, {}, kind),
    element("span.id", {}, who),
    element("time.quiet", {}, clock(time * 1000)),
    element("span.quiet.detail", {}, level ? `${what} (level ${level})` : what),
  );
  return element("li", {}, link);
}
