// Whether the pipeline keeps up: throughput, epoch time, sizes, sources and sinks.

import { chart } from "./chart.js";
import { compact, counted, element, fill, find, number, whole } from "./dom.js";

/** The charts show the shortest of these, in seconds, that holds the run so far. */
const SPANS = [30, 60, 120, 300];
const SECONDS_AVERAGED = 5;

export function showPulse(status, views) {
  // The first second's epoch loaded the graph, and the present second is still being counted.
  const age = status.now - status.started - 2;
  const span = SPANS.find((span) => span >= age) ?? SPANS.at(-1);
  const byAge = new Map(status.seconds.map((second) => [status.now - 1 - second.time, second]));
  const seconds = d3.range(Math.min(span, age), -1, -1).map((ago) => ({ ago, ...byAge.get(ago) }));

  const rates = seconds.map(({ ago, records }) => ({ ago, value: records ?? 0 }));
  chart(find("#throughput"), rates, {
    span,
    latest: { value: d3.mean(rates.slice(-SECONDS_AVERAGED), (rate) => rate.value) ?? 0 },
    describe: ({ value }) => [whole(value), "records/s"],
    tick: compact,
  });
  const times = seconds.filter((second) => second.epochs).map((second) => ({ ...second, value: second.total_millis / second.epochs }));
  chart(find("#latency"), times, {
    span,
    latest: times.at(-1),
    describe: (second) => [number(second.value), `ms, longest ${number(second.longest_millis)}`],
    tick: (millis) => (millis < 1000 ? `${millis}` : `${millis / 1000} s`),
  });

  const totals = [
    ["Nodes", compact(d3.max(views, (view) => view.nodes))],
    ["Edges", compact(d3.max(views, (view) => view.edges))],
    ["Bad records", compact(d3.sum(status.sources, (source) => source.rejected))],
    ["Memory", status.memory ? `${d3.format(".3~s")(status.memory).replace(/\D?$/, " $&")}B` : "–"],
  ];
  fill(find("#totals dl"), totals.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  fill(find("#totals ul"), [
    ...status.sources.map(({ name, records, lag }) => connector("source", name, `${compact(records)} read, lag ${compact(lag)}`, true)),
    ...status.sinks.map(({ name, lag, up }) => connector("sink", name, `${up ? "" : "down, "}${counted(lag, "epoch")} behind`, up)),
  ]);
}

function connector(kind, name, state, isUp) {
  return element(isUp ? "li" : "li.down", {}, element("span.tag", {}, kind), element("span.id", {}, name), element("span.quiet", {}, state));
}
