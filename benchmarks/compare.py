"""Times graphtide beside its peers, and checks every answer.

    python benchmarks/compare.py --data FOLDER

FOLDER holds the public graphs; without it only generated ones are used. Each measurement is
appended to a JSON Lines file as it is made, and `report.py` turns that file into tables.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import report
from graphs import RECIPES, Graph
from measure import GRAPHTIDE, PEER, ROOT, Command, Outcome, epochs, run

Record = dict[str, Any]

VIEWS: dict[str, list[str]] = {
    "components": ["components"],
    "pagerank": ["pagerank"],
    "ppr": ["ppr", "--epsilon", "1e-7"],
    "labels": ["labels"],
    "affinity-2": ["affinity", "--levels", "2"],
    "affinity-5": ["affinity", "--levels", "5"],
    "coconductance": ["coconductance"],
    "modularity": ["modularity"],
}
LIBRARY_VIEWS = ("components", "pagerank", "modularity")
# Churn and changes in an epoch; 0 stands for a tenth of the graph.
STREAMS = ["random:1", "random:100", "random:10000", "random:0", "sliding:100", "bridges:100", "hubs:100"]
EPOCHS = {1: 200, 100: 100, 10_000: 5}
# Pathway needs about 13 kB for each edge.
MOST_EDGES_FOR_PATHWAY = 250_000


def view_arguments(view: str, graph: Graph) -> Command:
    anchors: dict[str, Command] = {"ppr": ["--sources", graph.sources], "labels": ["--seeds", graph.seeds]}
    algorithm, *options = VIEWS[view]
    return [algorithm, graph.edges, *options, *graph.direction, *anchors.get(view, [])]


def latencies(millis: list[float]) -> Record:
    later = sorted(millis[1:])
    if not later:
        return {"load_ms": millis[0]}
    return {"load_ms": millis[0], "median_ms": statistics.median(later), "p99_ms": later[len(later) * 99 // 100]}


class Contest:
    """One view of one graph under one stream, for graphtide and each peer."""

    def __init__(self, options: argparse.Namespace, graph: Graph, view: str, stream: str | None) -> None:
        self.options, self.graph, self.view, self.stream = options, graph, view, stream
        self.entries: list[tuple[Record, Path]] = []
        self.changes: Command = []
        if stream:
            churn, size = stream.split(":")
            epoch_size = int(size) or graph.recipe.edges // 10
            updates = graph.updates(churn, epoch_size * EPOCHS.get(int(size), 2))
            self.changes = ["--updates", updates, "--epoch-size", epoch_size]

    def enter(self, engine: str, command: Command, repeats: int = 1) -> tuple[Record, Outcome]:
        """Runs a command `repeats` times, and keeps the fastest."""
        result = self.graph.folder / f"result-{engine}.csv"
        outcomes = [run([*command, "-o", result], self.options.patience)]
        while len(outcomes) < repeats and not outcomes[0].failure:
            outcomes.append(run([*command, "-o", result], self.options.patience))
        outcome = min(outcomes, key=lambda outcome: outcome.wall_ms)
        record: Record = {"graph": self.graph.name, "view": self.view, "stream": self.stream, "engine": engine}
        record |= (
            {"failure": outcome.failure}
            if outcome.failure
            else {"wall_ms": outcome.wall_ms, "peak_bytes": outcome.peak_bytes}
        )
        self.entries.append((record, result))
        return record, outcome

    def graphtide(self) -> None:
        stats = self.graph.folder / "stats.jsonl"
        command = [GRAPHTIDE, *view_arguments(self.view, self.graph), *self.changes, "--stats", stats]
        record, outcome = self.enter("graphtide", command, 1 if self.stream else self.options.repeats)
        if not outcome.failure:
            lines = epochs(stats)
            record |= latencies([line["millis"] for line in lines]) | {"cold_ms": outcome.wall_ms}
            record["rows_changed"] = sum(line["rows_changed"] for line in lines[1:])
            record["updating_ms"] = sum(line["millis"] for line in lines[1:])

    def peer(self, engine: str, command: Command, repeats: int = 1) -> None:
        record, outcome = self.enter(engine, [*command, *self.changes], repeats)
        if not outcome.failure:
            record |= outcome.json()
            if "epochs_ms" in record:
                record |= latencies(record.pop("epochs_ms"))
            else:
                own_time = record["read_ms"] + record["compute_ms"]
                record["cold_ms"] = outcome.wall_ms if engine == "sequential" else own_time

    def library(self, name: str) -> None:
        if importlib.util.find_spec(name.removesuffix("_dynamic")) is None:
            print(f"{name} is not installed; see benchmarks/requirements.txt", file=sys.stderr)
            return
        ids = ["--text-ids"] if self.graph.recipe.uuids else []
        script = Path(__file__).with_name("libraries.py")
        command: Command = [sys.executable, script, name, self.view, self.graph.plain, *self.graph.direction, *ids]
        self.peer(name, command, 1 if self.stream else self.options.repeats)

    def play(self) -> list[Record]:
        self.graphtide()
        rust: Command = [PEER, *view_arguments(self.view, self.graph)]
        wanted, recipe = self.options.peers, self.graph.recipe
        if not self.stream:
            self.peer("sequential", rust, self.options.repeats)
            for name in {"igraph", "networkit"} & {*wanted} if self.view in LIBRARY_VIEWS else ():
                self.library(name)
            if "pathway" in wanted and self.view == "pagerank" and recipe.edges <= MOST_EDGES_FOR_PATHWAY:
                self.library("pathway")
        elif self.view == "components" and self.stream in ("random:100", "random:10000") and not recipe.uuids:
            if "propagate_at" in wanted:
                self.peer("propagate_at", [*rust, "--stock"])
            if "networkit_dynamic" in wanted and self.stream == "random:100" and not recipe.public_file:
                self.library("networkit_dynamic")
        elif self.view == "pagerank" and self.stream == "random:1" and "stock_pagerank" in wanted:
            self.peer("stock_pagerank", [*rust, "--stock"])

        finished = [entry for entry in self.entries if "failure" not in entry[0]]
        if finished:
            verdicts = run([*rust, *self.changes, "--check", *(result for _, result in finished)]).required().json()
            for (record, _), verdict in zip(finished, verdicts, strict=True):
                record |= verdict
        return [record for record, _ in self.entries]


def main() -> None:
    peers = ["igraph", "networkit", "networkit_dynamic", "pathway", "propagate_at", "stock_pagerank"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder of public graphs")
    parser.add_argument("--work", type=Path, default=ROOT / "target/benchmarks")
    parser.add_argument("--graphs", nargs="+", choices=RECIPES, default=[*RECIPES])
    parser.add_argument("--views", nargs="+", choices=VIEWS, default=[*VIEWS])
    parser.add_argument("--streams", nargs="*", default=["cold", *STREAMS], metavar="cold|CHURN:SIZE")
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--repeats", type=int, default=2, help="cold runs of each program")
    parser.add_argument("--patience", type=float, default=120, help="seconds allowed for a run")
    parser.add_argument("--append", action="store_true", help="keep earlier results, and build nothing")
    options = parser.parse_args()
    if not options.append:
        subprocess.run(
            ["cargo", "build", "--release", "-p", "graphtide", "-p", "graphtide-benchmarks"], cwd=ROOT, check=True
        )
    options.work.mkdir(parents=True, exist_ok=True)
    results, wrong = options.work / "results.jsonl", 0
    with results.open("a" if options.append else "w") as log:
        for name in options.graphs:
            if RECIPES[name].public_file and not options.data:
                continue
            graph = Graph(name, options.work, options.data)
            for view in options.views:
                for stream in options.streams:
                    for record in Contest(options, graph, view, None if stream == "cold" else stream).play():
                        print(json.dumps(record), file=log, flush=True)
                        print(report.line(record), file=sys.stderr)
                        wrong += record["engine"] == "graphtide" and not record.get("ok")
    print(report.tables(report.load(results)))
    if wrong:
        raise SystemExit(f"graphtide failed or gave a wrong answer in {wrong} runs")


if __name__ == "__main__":
    main()
