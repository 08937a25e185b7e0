"""Measures how graphtide scales: workers, processes, graph size, stream length and hard shapes.

    python benchmarks/scale.py [--data FOLDER] [PART...]

Build graphtide first, with `cargo build --release`. It prints Markdown tables.
"""

import argparse
import gzip
import socket
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compare import view_arguments
from graphs import Graph
from measure import GRAPHTIDE, ROOT, Command, Outcome, epochs, run
from report import number, table

CORE_VIEWS = ["components", "pagerank", "ppr", "labels", "affinity-5", "coconductance"]
# The network that the estimate for a cluster assumes.
MACHINES, BYTES_PER_MS, ROUND_MS = 8, 1.25e6, 0.1


def measured(graph: Graph, arguments: Command, repeats: int = 1) -> tuple[Outcome, list[dict[str, float]]]:
    """The fastest of some runs, and its epochs."""
    stats, runs = graph.folder / "stats.jsonl", []
    for _ in range(repeats):
        runs.append(
            (
                run([GRAPHTIDE, *arguments, "--stats", stats, "-o", graph.folder / "result.csv"]).required(),
                epochs(stats),
            )
        )
    return min(runs, key=lambda attempt: attempt[0].wall_ms)


def median(lines: list[dict[str, float]], key: str) -> float:
    return statistics.median(line[key] for line in lines)


def mib(outcome: Outcome) -> str:
    return number(outcome.peak_bytes / 2**20)


def largest_of_four(graph: Graph, arguments: Command) -> int:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]
    hosts = graph.folder / "hosts"
    hosts.write_text("".join(f"127.0.0.1:{listener.getsockname()[1]}\n" for listener in listeners))
    for listener in listeners:
        listener.close()
    command = [GRAPHTIDE, *arguments, "-o", graph.folder / "result.csv", "--hosts", hosts, "--workers", 1]
    with ThreadPoolExecutor(4) as pool:
        return max(
            outcome.required().peak_bytes for outcome in pool.map(lambda at: run([*command, "--process", at]), range(4))
        )


def processes(options: argparse.Namespace) -> str:
    graph, speeds, traffic = Graph("social", options.work, None), [], []
    stream: Command = ["--updates", graph.updates("random", 3000), "--epoch-size", 100]
    for view in ["components", "pagerank", "labels"]:
        arguments = view_arguments(view, graph)
        layouts: list[Command] = [["--workers", 1], ["--workers", 2], ["--processes", 2]]
        (one, alone), (_, threads), (_, apart) = (
            measured(graph, [*arguments, *stream, *layout], 2) for layout in layouts
        )
        loads = [lines[0]["millis"] for lines in (alone, threads, apart)]
        share = largest_of_four(graph, [*arguments, *stream]) / one.peak_bytes
        updates = " / ".join(number(median(lines[1:], "millis")) for lines in (alone, threads, apart))
        speeds.append(
            [
                view,
                " / ".join(map(number, loads)),
                f"{loads[0] / loads[1]:.2f}x",
                f"{loads[1] / loads[2]:.0%}",
                updates,
                f"{share:.0%}",
            ]
        )
        spread = measured(graph, [*arguments, *stream, "--processes", MACHINES, "--workers", 1])[1]
        for title, lines, work in [("load", spread[:1], alone[:1]), ("100 changes", spread[1:], alone[1:])]:
            rounds, sent = median(lines, "rounds"), median(lines, "bytes")
            estimate = median(work, "millis") / MACHINES + rounds * ROUND_MS + sent / BYTES_PER_MS
            traffic.append([f"{view}, {title}", number(rounds), number(sent / 1e6), number(estimate)])
    header = [
        "",
        "Load ms: 1 worker / 2 / 2 processes",
        "2 workers over 1",
        "2 processes over 2 threads",
        "100 changes, ms",
        "Largest of 4 processes over 1, memory",
    ]
    return (
        table(header, speeds)
        + "\n"
        + table(["On 8 processes", "Rounds", "MB at process 0", "Estimated ms on 8 machines"], traffic)
    )


def size(options: argparse.Namespace) -> str:
    """Each algorithm on ten times the edges."""
    small, large = (Graph(name, options.work, None) for name in ("social", "social-35m"))
    rows = []
    for view in options.views:
        (before, _), (after, _) = (measured(graph, view_arguments(view, graph), 2) for graph in (small, large))
        growth = [f"{after.wall_ms / before.wall_ms / 10:.2f}x", f"{after.peak_bytes / before.peak_bytes / 10:.2f}x"]
        rows.append([view, number(after.wall_ms / 1e3), mib(after), *growth])
    return table(["35M edges", "Seconds", "MiB", "Time for each edge over 3.5M", "Memory likewise"], rows)


def spread(options: argparse.Namespace) -> str:
    """What four processes hold of a graph that dwarfs their own needs."""
    graph, rows = Graph("social-35m", options.work, None), []
    for view in ["components", "pagerank"]:
        arguments = view_arguments(view, graph)
        one, _ = measured(graph, [*arguments, "--workers", 1])
        rows.append([view, f"{largest_of_four(graph, arguments) / one.peak_bytes:.0%}"])
    return table(["35M edges", "Largest of 4 processes over 1, memory"], rows)


def together(options: argparse.Namespace) -> str:
    graph = Graph("social-35m", options.work, None)
    with tempfile.TemporaryDirectory(dir=graph.folder) as folder:
        pipeline = Path(folder, "pipeline.toml")
        pipeline.write_text("""
            sources.edges = { type = "file", path = "../edges.csv" }
            sources.seeds = { type = "file", path = "../seeds.csv" }
            sources.starts = { type = "file", path = "../sources.csv" }
            graph.edges = ["edges"]
            views.components = { algorithm = "components" }
            views.labels = { algorithm = "labels", seeds = "seeds" }
            views.ppr = { algorithm = "ppr", sources = "starts", epsilon = 1e-7 }
            views.affinity = { algorithm = "affinity" }
            views.coconductance = { algorithm = "coconductance" }
            sinks.rings = { type = "file", view = "components", path = "rings.csv" }
        """)
        # The cap is on address space, of which about a third is reserved and never touched.
        outcome = run([GRAPHTIDE, "run", pipeline, "--once"], options.patience, 28 << 30)
    return table(
        ["35M edges", "Seconds", "MiB"],
        [["five together", outcome.failure or number(outcome.wall_ms / 1e3), mib(outcome)]],
    )


def endurance(options: argparse.Namespace) -> str:
    """A small graph that turns over many times."""
    graph, rows = Graph("tiny", options.work, None), []
    stream = graph.folder / "long.csv"
    shape: Command = [
        "--nodes",
        5000,
        "--edges",
        20_000,
        "--seeds",
        graph.folder / "long-seeds.csv",
        "-o",
        graph.folder / "long-edges.csv",
    ]

    def endure(view: str, count: int) -> tuple[str, str]:
        """Its epochs are let go of, because a child's peak memory starts from its parent's."""
        run([GRAPHTIDE, "generate", "social", *shape, "--updates", stream, "--update-count", 2 * count]).required()
        extra = ["--levels", "2"] if view == "affinity" else []
        outcome, lines = measured(graph, [view, shape[-1], *extra, "--updates", stream, "--epoch-size", 2])
        return " / ".join(number(median(part, "millis")) for part in (lines[1:10_001], lines[-10_000:])), mib(outcome)

    for view in ["components", "pagerank", "affinity", "modularity"]:
        (_, early), (medians, late) = endure(view, 20_000), endure(view, 100_000)
        rows.append([view, medians, f"{early} / {late}"])
    return table(["100,000 epochs", "Median ms: first / last 10,000", "MiB after 20,000 / 100,000"], rows)


def hard(options: argparse.Namespace) -> str:
    graph, million = Graph("tiny", options.work, None), 10**6

    def file(name: str, header: str, lines: list[str]) -> Path:
        (graph.folder / name).write_text("\n".join([header, *lines, ""]))
        return graph.folder / name

    def changes(name: str, epoch_size: int, lines: list[str]) -> Command:
        return ["--updates", file(name, "op,src,dst", lines), "--epoch-size", epoch_size]

    path = file("path.csv", "src,dst,weight", [f"{at},{at + 1},{at + 1}" for at in range(million)])
    star = file("star.csv", "src,dst", [f"hub,{at}" for at in range(million)])
    leaves = changes(
        "leaves.csv", 1, [line for at in range(500, 700) for line in (f"delete,hub,{at}", f"insert,hub,new{at}")]
    )
    slide = [
        line for at in range(1000) for line in (f"delete,{at},{at + 1}", f"insert,{million + at},{million + at + 1}")
    ]
    cases: dict[str, Command] = {
        "components, path of 1M cut in the middle": [
            "components",
            path,
            *changes("cut.csv", 1, ["delete,500000,500001"]),
        ],
        "components, that path sliding": ["components", path, *changes("slide.csv", 2, slide)],
        "affinity, path of 1M rising weights": ["affinity", path],
    }
    for view in ["components", "pagerank", "affinity", "coconductance", "modularity"]:
        cases[f"{view}, leaves of a star of 1M"] = [view, star, "--undirected", *leaves]
    if options.data:
        dblp = [options.data / "com-dblp/com-dblp.ungraph.tsv.gz", "--undirected"]
        communities = gzip.decompress((options.data / "com-dblp/com-dblp.top5000.cmty.txt.gz").read_bytes()).decode()
        for title, most in [("every member a seed", None), ("one seed each", 1)]:
            seeds = [
                f"{node},c{at}" for at, line in enumerate(communities.splitlines()) for node in line.split()[:most]
            ]
            cases[f"labels, com-DBLP, 5,000 classes, {title}"] = [
                "labels",
                *dblp,
                "--seeds",
                file(f"classes{most}.csv", "node,label", seeds),
            ]
        cases["ppr, all sources of lastfm-asia"] = [
            "ppr",
            options.data / "lastfm-asia/lastfm_asia_edges.csv",
            "--undirected",
            "--all-sources",
        ]
        cases["ppr, all sources of com-DBLP at 1e-4"] = ["ppr", *dblp, "--all-sources", "--epsilon", 1e-4]
    rows = []
    for title, arguments in cases.items():
        outcome, lines = measured(graph, arguments)
        later = (
            f"{number(median(lines[1:], 'millis'))} ms, {median(lines[1:], 'rows_changed'):,.0f} rows"
            if lines[1:]
            else ""
        )
        rows.append([title, number(outcome.wall_ms / 1e3), mib(outcome), later])
    return table(["", "Seconds in all", "MiB", "Median epoch"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (processes, size, spread, together, endurance, hard)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--data", type=Path, help="the folder of public graphs")
    parser.add_argument("--work", type=Path, default=ROOT / "target/benchmarks")
    parser.add_argument("--views", nargs="+", default=CORE_VIEWS, help="those of the part `size`")
    parser.add_argument("--patience", type=float, default=600, help="seconds allowed for the part `together`")
    options = parser.parse_args()
    for name in options.parts or parts:
        print(parts[name](options), flush=True)


if __name__ == "__main__":
    main()
