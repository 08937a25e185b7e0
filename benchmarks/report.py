"""Turns the results of compare.py into Markdown tables and a chart."""

import argparse
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# By graph, view and stream, then by engine.
Results = dict[tuple[str, str, str | None], dict[str, Record]]
Cell = Callable[[str, str], str]


def load(path: Path) -> Results:
    results: Results = {}
    for record in map(json.loads, path.read_text().splitlines()):
        results.setdefault((record["graph"], record["view"], record["stream"]), {})[record["engine"]] = record
    return results


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def accuracy(record: Record) -> str:
    if "objective" in record:
        return f"{record['objective']:,.0f}" if record["objective"] > 100 else f"{record['objective']:.4f}"
    return ("" if record["ok"] else "wrong: ") + ("exact" if record["error"] == 0 else f"{record['error']:.0e}")


def line(record: Record) -> str:
    title = f"{record['graph']} {record['view']} {record['stream'] or 'cold'} {record['engine']}:"
    if "failure" in record:
        return f"{title} {record['failure']}"
    keys = ["load_ms", "median_ms", "p99_ms"] if record["stream"] else ["cold_ms", "compute_ms"]
    times = " ".join(f"{key} {number(record[key])}" for key in keys if key in record)
    return f"{title} {times}, {record['peak_bytes'] >> 20} MiB, {accuracy(record)}"


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    filled = [row for row in rows if any(row[1:])]
    return (
        "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *filled]) + "\n" if filled else ""
    )


def rival(results: Results, graph: str, view: str, key: str) -> Record | None:
    """The fastest library by `key`, or the sequential program where no library has the algorithm."""
    cold = results.get((graph, view, None), {})
    peers = [record for engine, record in cold.items() if engine != "graphtide" and key in record]
    libraries = [record for record in peers if record["engine"] != "sequential"]
    return min(libraries or peers, key=lambda record: record[key], default=None)


def ours(results: Results, graph: str, view: str, stream: str | None) -> Record:
    return results.get((graph, view, stream), {}).get("graphtide", {})


def speedup(results: Results, graph: str, view: str, stream: str | None) -> float | None:
    """How many times faster than the rival's whole run, or than its recomputation in memory."""
    own_key, key = ("median_ms", "compute_ms") if stream else ("cold_ms", "cold_ms")
    own, other = ours(results, graph, view, stream).get(own_key), rival(results, graph, view, key)
    return other[key] / own if own and other else None


def tables(results: Results) -> str:
    graphs, views, streams = (list(dict.fromkeys(key[at] for key in results)) for at in range(3))
    sections = []

    def grid(title: str, cell: Cell) -> None:
        used = [graph for graph in graphs if any(cell(str(graph), str(view)) for view in views)]
        rows = ([str(view), *(cell(str(graph), str(view)) for graph in used)] for view in views)
        if used:
            sections.append(f"### {title}\n\n{table(['', *map(str, used)], rows)}")

    def timing(stream: str | None, show: Callable[[Record], str], compared: bool = True) -> Cell:
        def cell(graph: str, view: str) -> str:
            own, ratio = ours(results, graph, view, stream), speedup(results, graph, view, stream)
            if "wall_ms" not in own:
                return str(own.get("failure", ""))
            return ("" if own["ok"] else "wrong: ") + show(own) + (f" ({number(ratio)}x)" if ratio and compared else "")

        return cell

    def both_sides(graph: str, view: str) -> str:
        own, other = ours(results, graph, view, None), rival(results, graph, view, "cold_ms")
        return f"{accuracy(own)} / {accuracy(other)}" if "ok" in own and other else ""

    def per_row(own: Record) -> str:
        return number(own["updating_ms"] * 1e3 / own["rows_changed"]) if own["rows_changed"] else "no row"

    grid("From cold: ms, and times faster than the rival", timing(None, lambda own: number(own["cold_ms"])))
    grid("Accuracy from cold: graphtide / the rival", both_sides)
    grid("Peak memory from cold, MiB", timing(None, lambda own: number(own["peak_bytes"] / 2**20), False))
    for stream in filter(None, streams):
        churn, size = stream.split(":")
        if size == "0":
            share = timing(stream, lambda own: f"{own['median_ms'] / own['load_ms']:.2f}", False)
            grid(f"An epoch of 10% of the graph, {churn}: its time over the first epoch's", share)
        elif churn in ("bridges", "hubs"):
            grid(
                f"Epochs of {size}, {churn}: median ms / µs for each changed row",
                timing(stream, lambda own: f"{number(own['median_ms'])} / {per_row(own)}", False),
            )
        else:
            latency = timing(stream, lambda own: f"{number(own['median_ms'])} / {number(own['p99_ms'])}")
            grid(f"Epochs of {size}, {churn}: median / 99th percentile ms, and times faster than recomputing", latency)
    sections.append(f"### Beside incremental peers: graphtide / the peer\n\n{incremental_peers(results)}")
    return "\n".join(sections)


def incremental_peers(results: Results) -> str:
    def row(own: Record, other: Record) -> list[str]:
        title = [f"{own['graph']}, {own['view']}, {own['stream']}", other["engine"]]
        pairs = [("load_ms", 1), ("median_ms", 1), ("p99_ms", 1), ("peak_bytes", 2**20)]
        theirs = [other.get("failure") or number(other[key] / unit) for key, unit in pairs]
        cells = [f"{number(own[key] / unit)} / {text}" for (key, unit), text in zip(pairs, theirs, strict=True)]
        return [*title, *cells, f"{accuracy(own)} / {accuracy(other) if 'ok' in other else '-'}"]

    contests = [engines for key, engines in results.items() if key[2] and "ok" in engines["graphtide"]]
    rows = (
        row(engines["graphtide"], other)
        for engines in contests
        for name, other in engines.items()
        if name != "graphtide"
    )
    return table(["", "Peer", "Load ms", "Median ms", "99% ms", "MiB", "Accuracy"], rows)


def chart(results: Results, path: Path) -> None:
    import matplotlib.pyplot as plt

    graphs = list(dict.fromkeys(key[0] for key in results if key[0] != "tiny"))
    views = list(dict.fromkeys(key[1] for key in results))
    figure, panels = plt.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
    titles = {None: "From cold, file to file", "random:100": "100 changes, against recomputing"}
    for panel, (stream, title) in zip(panels, titles.items(), strict=True):
        for graph, marker in zip(graphs, "oosDDv^P*", strict=False):
            points = [
                (ratio, row) for row, view in enumerate(views) if (ratio := speedup(results, graph, view, stream))
            ]
            panel.scatter([x for x, _ in points], [y for _, y in points], label=graph, marker=marker, alpha=0.75)
        panel.axvline(1, color="black", linewidth=1)
        panel.set(xscale="log", title=title, xlabel="times faster than the rival")
        panel.xaxis.set_major_formatter("{x:g}")
        panel.xaxis.set_minor_formatter("")
        panel.grid(alpha=0.3, which="both")
    panels[0].set_yticks(range(len(views)), views)
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    print(tables(load(arguments.results)))
    if arguments.chart:
        chart(load(arguments.results), arguments.chart)
