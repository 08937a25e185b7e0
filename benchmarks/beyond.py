"""Times knn, triangles, similar, personas and propagate beside Python libraries.

Prints a Markdown row for each pair: the time from cold, and that of an epoch of 100 changes.
"""

import argparse
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import points
from graphs import Graph
from measure import GRAPHTIDE, ROOT, Command, epochs, run

EPOCH, EPOCHS, FEATURES = 100, 20, 16
PEERS = {
    "knn": ["sklearn"],
    "triangles": ["networkit", "igraph"],
    "similar": ["scipy"],
    "personas": ["igraph"],
    "propagate": ["scipy"],
}
CASES = [
    "knn:letter",
    "knn:clustered",
    "triangles:dblp",
    "triangles:cnr",
    "similar:dblp",
    "personas:dblp",
    "propagate:dblp",
    "propagate:florida",
]


def point_case(name: str, work: Path, data: Path) -> tuple[Command, Command, Path]:
    """Our arguments, the peer's, and changes that in turn insert a point and delete one."""
    path, updates = work / f"{name}.parquet", work / f"{name}-updates.csv"
    if not updates.exists():
        inserts = EPOCH * EPOCHS // 2
        if name == "letter":
            values = np.loadtxt(data / "uci/letter.csv.gz", delimiter=",", usecols=range(16), dtype=np.float32)
        else:
            values = points.clustered(200_000 + inserts)
        first = len(values) - inserts
        points.write(path, values[:first])
        lines = (f'insert,{first + at},"{values[first + at].tolist()}"\ndelete,{at}\n' for at in range(inserts))
        updates.write_text("op,id,vector\n" + "".join(lines))
    return [path, "--metric", "euclidean"], [path], updates


def graph_case(view: str, name: str, work: Path, data: Path) -> tuple[Command, Command, Path]:
    graph = Graph(name, work, data)
    updates = graph.updates("random", EPOCH * EPOCHS)
    if view != "propagate":
        return [graph.edges, *graph.direction], [graph.plain], updates
    features = graph.folder / "features.parquet"
    if not features.exists():
        count = int(np.loadtxt(graph.plain, dtype=np.int64).max()) + 1
        points.write(features, points.clustered(count, FEATURES))
    return [graph.edges, *graph.direction, "--features", features], [graph.plain, features], updates


def compare(case: str, work: Path, data: Path, repeats: int) -> Iterator[str]:
    view, name = case.split(":")
    own, theirs, updates = point_case(name, work, data) if view == "knn" else graph_case(view, name, work, data)
    command: Command = [GRAPHTIDE, view, *own, "-o", work / "result.parquet"]
    cold = min((run(command).required() for _ in range(repeats)), key=lambda outcome: outcome.wall_ms)
    run([*command, "--updates", updates, "--epoch-size", EPOCH, "--stats", work / "stats"]).required()
    first, *later = epochs(work / "stats")
    epoch, rows = (statistics.median(line[key] for line in later) for key in ("millis", "rows_changed"))
    for library in PEERS[view]:
        peer: Command = [sys.executable, ROOT / "benchmarks/beyond_peers.py", f"{view}_{library}", *theirs]
        times = [run(peer).required().json() for _ in range(repeats)]
        whole = min(time["read_ms"] + time["compute_ms"] for time in times)
        compute = min(time["compute_ms"] for time in times)
        yield (
            f"| {view} | {name} | {library} | {cold.wall_ms:,.0f} | {first['millis']:,.0f} | {whole:,.0f} "
            f"| {cold.wall_ms / whole:.2f} | {epoch:.2f} | {rows:,.0f} | {compute:,.0f} | {compute / epoch:,.1f} "
            f"| {cold.peak_bytes / 1e6:,.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    parser.add_argument("--work", type=Path, default=ROOT / "target/benchmark")
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("cases", nargs="*", default=CASES, metavar="VIEW:INPUT")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print(
        "| View | Input | Peer | Cold, ms | In the dataflow | Peer's | Ratio "
        "| Epoch, ms | Row changes | Peer's recomputation | Times faster | Peak MB |\n" + "|---" * 12 + "|"
    )
    for case in arguments.cases:
        for row in compare(case, arguments.work, arguments.data, arguments.repeats):
            print(row, flush=True)


if __name__ == "__main__":
    main()
