// Keeps the page current. Everything is drawn from what /views says of each view's columns.

import { Refusal, askForToken, get, unlessMissing } from "./api.js";
import { address, element, fill, find, nodeAddress, place, whole } from "./dom.js";
import { hasClusters, showEvents } from "./events.js";
import { showExplorer } from "./explorer.js";
import { showPulse } from "./pulse.js";
import { representative, showRanking } from "./ranking.js";
import { showResults } from "./results.js";
import { startSearch } from "./search.js";

const REFRESH_MILLIS = 1000;

let views = [];
/** The run, epoch and place that the panels show. */
let shown;

async function refresh() {
  const [listing, status] = await Promise.all([get("views"), get("status")]);
  views = listing.views;
  showPulse(status, views);
  const view = views.find((view) => view.name === place().view) ?? views.find(hasClusters) ?? views[0];
  if (place().node == null) {
    const node = await unlessMissing(representative(view, place().cluster));
    if (place().node == null) history.replaceState(null, "", nodeAddress(node));
  }
  const wanted = `${status.started} ${listing.epoch} ${location.hash}`;
  if (wanted !== shown) {
    showViews(view);
    // It comes first, so that the largest clusters get the most distinct colours.
    await showRanking(view);
    await Promise.all([showExplorer(view), showResults(place().node, view, views), showEvents(view, views)]);
    shown = wanted;
  }
  showConnection("live", `Live · epoch ${whole(listing.epoch)}`);
}

function showViews(chosen) {
  const tab = (view) => {
    const href = address({ view: view.name, level: null });
    return element("a", { href, ariaCurrent: `${view === chosen}` }, view.name, view.name === view.algorithm ? null : element("span", {}, view.algorithm));
  };
  fill(find("#views"), views.map(tab));
}

function showConnection(state, text) {
  Object.assign(find("#connection"), { className: `pill ${state}`, textContent: text, title: text });
}

/** Waits until it is time to refresh, or the place has changed. */
function pause() {
  return new Promise((resume) => {
    window.onhashchange = resume;
    setTimeout(resume, REFRESH_MILLIS);
  });
}

startSearch(() => d3.greatest(views.filter((view) => view.key[0] === "node"), (view) => view.rows) ?? views[0]);
for (;;) {
  const paused = pause();
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    console.warn(error);
    showConnection("down", error instanceof Refusal ? error.message : "Not connected");
    if (error.status === 401) await askForToken();
  }
  await paused;
}
