// The two boxes that take a node's id, and their suggestions.

import { ofView } from "./api.js";
import { address, element, fill, find, nodeAddress, place } from "./dom.js";

const SUGGESTIONS = 8;

/** `view` gives the view whose ids are suggested, if one is known yet. */
export function startSearch(view) {
  const [node, to] = [find("#search input"), find("#path input")];
  const destinations = new Map([
    [node, () => nodeAddress(node.value || null)],
    [to, () => address({ to: to.value || null })],
  ]);
  for (const [input, destination] of destinations) {
    input.form.addEventListener("submit", (event) => {
      event.preventDefault();
      location.hash = destination();
    });
    input.addEventListener("input", (event) => {
      const wasPicked = event.inputType === undefined || event.inputType === "insertReplacementText";
      if (wasPicked && (input.value || input === to)) input.form.requestSubmit();
      // The connection's state is shown elsewhere.
      else if (view()) suggest(view(), input.value).catch(() => {});
    });
  }
  const follow = () => ([node.value, to.value] = [node.value === place().node ? node.value : "", place().to ?? ""]);
  addEventListener("hashchange", follow);
  follow();
}

async function suggest(view, typed) {
  const { rows } = await ofView(view, "nodes", { from: typed || null, limit: SUGGESTIONS * (view.levels?.length || 1) });
  const ids = new Set(rows.map((row) => row[view.key[0]]).filter((id) => id.startsWith(typed)));
  fill(find("#suggestions"), [...ids].map((value) => element("option", { value })));
}
