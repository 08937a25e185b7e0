"""Checks the command against published values and igraph, on public graphs and on hard shapes.

    python checks/known_values.py GRAPHTIDE FOLDER [CHECK...]

FOLDER holds `data/`, the graphs, and `cases/`, small clustering problems with known answers.
"""

import csv
import gzip
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import igraph

Edge = tuple[str, str]
Table = list[list[str]]

BINARY, SHARED = sys.argv[1], Path(sys.argv[2])
DATA = SHARED / "data"
DBLP = DATA / "com-dblp/com-dblp.ungraph.tsv.gz"
SCRATCH = tempfile.TemporaryDirectory()
outcomes: list[bool] = []


def expect(holds: bool, what: str) -> None:
    print("ok  " if holds else "MISS", what, flush=True)
    outcomes.append(holds)


def run(*arguments: object) -> tuple[Table, str]:
    """The rows and the summary."""
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise SystemExit(f"{arguments}: {done.stderr}")
    return list(csv.reader(done.stdout.splitlines()))[1:], done.stderr


def figure(summary: str, name: str) -> float:
    return float(re.findall(rf"{name}: ([-+.e\d]+)", summary)[0])


def write(name: str, header: str, rows: Iterable[Sequence[object]]) -> Path:
    path = Path(SCRATCH.name, name)
    path.write_text(header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def read_edges(path: Path) -> list[Edge]:
    with gzip.open(path, "rt") as lines:
        return [(src, dst) for src, dst in map(str.split, lines)]


def turnover(edges: list[Edge], epoch_size: int) -> list[object]:
    """Arguments that start from the graph with its ids shuffled, and replace every edge by a true one."""
    shuffle = random.Random(1).shuffle
    nodes = sorted({node for edge in edges for node in edge})
    others = nodes.copy()
    shuffle(others)
    renamed = dict(zip(nodes, others, strict=True))
    final = {*edges, *((dst, src) for src, dst in edges)}
    old = [edge for src, dst in edges if (edge := (renamed[src], renamed[dst])) not in final]
    new = edges.copy()
    shuffle(old)
    shuffle(new)
    changes = [
        row
        for at, edge in enumerate(new)
        for row in [("insert", *edge), *(("delete", *gone) for gone in old[at : at + 1])]
    ]
    return [
        write("old.csv", "src,dst", old),
        "--updates",
        write("turnover.csv", "op,src,dst", changes),
        "--epoch-size",
        epoch_size,
    ]


def components() -> None:
    weighted, timed = ["--columns", "src,dst,weight"], ["--columns", "src,dst,time"]
    for name, options, nodes, count, largest in [
        (DBLP, [], 317_080, 1, None),
        ("roads/florida.txt.gz", [], 1_070_376, 1, None),
        ("cnr-2000/cnr-2000.edges.tsv.gz", [], 325_557, 1, None),
        ("cora/net.txt", weighted, 2_708, 78, None),
        ("citeseer/net.txt", weighted, 3_327, 438, None),
        ("lastfm-asia/lastfm_asia_edges.csv", [], 7_624, 1, None),
        ("email-Eu-core/email-Eu-core.txt.gz", [], 1_005, 20, 986),
        ("CollegeMsg/CollegeMsg.txt.gz", timed, 1_899, 4, None),
        ("bitcoin-otc/soc-sign-bitcoinotc.csv.gz", [], 5_881, 4, None),
        ("ca-GrQc/ca-GrQc.mtx", [], 5_242, 355, 4_158),
        ("konect-moreno_lesmis/out.moreno_lesmis", [], 77, 1, None),
        ("konect-opsahl-usairport/out.opsahl-usairport.gz", [], 1_574, 2, None),
    ]:
        sizes = Counter(row[1] for row in run("components", DATA / str(name), *options)[0])
        found = (sizes.total(), len(sizes), largest and max(sizes.values()))
        expect(found == (nodes, count, largest), f"components of {Path(str(name)).parent.name}: {found[:2]}")
    for kind in ("directed", "undirected"):
        stem = DATA / f"graphalytics/example/example-{kind}"
        expected = [line.split() for line in Path(f"{stem}-WCC").read_text().splitlines()]
        expect(
            run("components", f"{stem}.e", *weighted)[0] == expected, f"components of the {kind} Graphalytics example"
        )


def labels() -> None:
    for name, known in [("cora", 70.7), ("citeseer", 46.2)]:
        classes = dict(map(str.split, (DATA / name / "label.txt").read_text().splitlines()))
        parts = [(part, (DATA / name / f"{part}.txt").read_text().split()) for part in ("train", "test")]
        seeds, test = (
            write(f"{part}.csv", "node,label", ((node, classes[node]) for node in nodes)) for part, nodes in parts
        )
        summary = run(
            "labels", DATA / name / "net.txt", "--columns", "src,dst,weight", "--seeds", seeds, "--validate", test
        )[1]
        accuracy = figure(summary, "accuracy")
        expect(abs(accuracy - known) <= 0.5, f"labels on {name}: {accuracy}% for {known}%")


def pagerank() -> None:
    path = DATA / "cnr-2000/cnr-2000.edges.tsv.gz"
    edges = read_edges(path)
    exact = igraph.Graph([(int(src), int(dst)) for src, dst in edges], directed=True).pagerank()
    for title, graph in [("fresh", list[object]([path])), ("after a turnover", turnover(edges, 200_000))]:
        rows = run("pagerank", *graph, "--normalize")[0]
        error = sum(abs(float(score) - exact[int(node)]) for node, score in rows)
        expect(
            len(rows) == len(exact) and error <= 2e-3 / 0.15, f"PageRank on cnr-2000, {title}: total error {error:.1e}"
        )


def ppr() -> None:
    edges = read_edges(DBLP)
    reference = igraph.Graph([(int(src), int(dst)) for src, dst in edges])
    sources = [edges[at][0] for at in (0, 400_000, 900_000)]
    exact = {source: reference.personalized_pagerank(reset_vertices=int(source)) for source in sources}
    options = [
        "--undirected",
        "--top",
        10**6,
        "--sources",
        write("sources.csv", "node", ([source] for source in sources)),
    ]
    for title, graph in [("fresh", list[object]([DBLP])), ("after a turnover", turnover(edges, 100_000))]:
        rows, summary = run("ppr", *graph, *options)
        errors = dict.fromkeys(sources, 1.0)
        for source, node, score in rows:
            errors[source] += abs(float(score) - exact[source][int(node)]) - exact[source][int(node)]
        error, bound = max(errors.values()), figure(summary, "epsilon") * 2 * len(edges) + 1e-3
        expect(error <= bound, f"PPR on com-DBLP, {title}: total error {error:.1e}, bound {bound:.1e}")


def small_cases() -> None:
    for line, case in enumerate(map(json.loads, (SHARED / "cases/affinity.jsonl").read_text().splitlines()), 1):
        options = [
            "--levels",
            case["levels"],
            "--linkage",
            case["linkage"],
            "--threshold",
            ",".join(map(str, case["threshold"])),
        ]
        clusters = defaultdict(list)
        for node, level, cluster in run("affinity", write("case.csv", "src,dst,weight", case["edges"]), *options)[0]:
            if int(level) == case["levels"]:
                clusters[cluster].append(int(node))
        expect(sorted(clusters.values()) == case["last_level"], f"affinity case {line}")
    for line, case in enumerate(map(json.loads, (SHARED / "cases/coconductance.jsonl").read_text().splitlines()), 1):
        summary = run(
            "coconductance", write("case.csv", "src,dst,weight", case["edges"]), "--exponent", case["exponent"]
        )[1]
        found = figure(summary, "objective")
        expect(0 < found <= case["optimum"] + 1e-6, f"coconductance case {line}: {found} of {case['optimum']:.6f}")


def objective(edges: list[Edge], rows: Table, exponent: int | None) -> float:
    """Coconductance, or modularity if there is no exponent. Every cluster must be connected."""
    cluster = {node: name for node, name in rows}
    inside = [(int(src), int(dst)) for src, dst in edges if cluster[src] == cluster[dst]]
    pieces = igraph.Graph(max(map(int, cluster)) + 1, inside).connected_components().membership
    if len({pieces[int(node)] for node in cluster}) != len({*cluster.values()}):
        return float("nan")
    volume = Counter(cluster[node] for edge in edges for node in edge)
    inner = Counter(cluster[str(src)] for src, _ in inside)
    if exponent:
        return sum((2 * inner[name] / volume[name]) ** exponent for name in volume)
    return sum(inner[name] / len(edges) - (volume[name] / 2 / len(edges)) ** 2 for name in volume)


GOALS = [
    (["coconductance"], 1, 39_218),
    (["coconductance", "--exponent", "3"], 3, 13_602),
    (["modularity"], None, 0.830),
]


def objectives() -> None:
    edges = read_edges(DBLP)
    for command, exponent, goal in GOALS:
        rows, summary = run(*command, DBLP)
        value = objective(edges, rows, exponent)
        expect(
            value >= goal and abs(value - figure(summary, "objective")) < 1e-4,
            f"{' '.join(command)} on com-DBLP: {value:.4f} for {goal}",
        )


def drift() -> None:
    """Slow, so it runs only when named."""
    edges = read_edges(DBLP)
    turning = turnover(edges, 1000)
    arriving = write("arriving.csv", "src,dst", random.Random(2).sample(edges, len(edges)))
    growing = [write("nothing.csv", "src,dst", []), "--updates", arriving, "--epoch-size", 1000]
    for command, exponent, _ in GOALS:
        fresh = objective(edges, run(*command, DBLP)[0], exponent)
        for title, graph in [("after a turnover", turning), ("grown from nothing", growing)]:
            share = objective(edges, run(*command, *graph)[0], exponent) / fresh
            expect(share >= 0.99, f"{' '.join(command)} on com-DBLP, {title}: {share:.2%} of a fresh run")


def main() -> None:
    usual = [components, labels, pagerank, ppr, small_cases, objectives]
    named = {check.__name__: check for check in [*usual, drift]}
    for check in [named[name] for name in sys.argv[3:]] or usual:
        check()
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
