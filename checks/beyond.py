"""Checks knn, triangles, similar and propagate against values known for public data sets."""

import argparse
import csv
import gzip
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import networkx as nx
import numpy as np
from sklearn.metrics import adjusted_rand_score

sys.path += [str(Path(__file__).resolve().parent.parent / part) for part in ("benchmarks", "examples")]

import cora
import measure
import points

IRIS_PIPELINE = """
sources.iris = {{ type = "file", path = '{path}', ignore = 5 }}
graph.edges = ["near"]
views.near = {{ algorithm = "knn", points = "iris", k = 50, metric = "cosine" }}
views.tiers = {{ algorithm = "affinity" }}
sinks.tiers = {{ type = "file", view = "tiers", path = "tiers.csv" }}
"""


def read(path: Path) -> list[list[str]]:
    with path.open() as lines:
        return list(csv.reader(lines))[1:]


class Checks:
    def __init__(self, program: Path, data: Path, work: Path) -> None:
        self.program, self.data, self.work = program.resolve(), data.resolve(), work
        self.misses = 0

    def expect(self, what: str, value: float, holds: bool) -> None:
        print(f"{'ok  ' if holds else 'MISS'} {what}: {value:.7g}", flush=True)
        self.misses += not holds

    def run(self, *words: str | int | Path) -> measure.Outcome:
        return measure.run([self.program, *words], seconds=100).required()

    def rows(self, *words: str | int | Path) -> list[list[str]]:
        self.run(*words, "-o", self.work / "rows.csv")
        return read(self.work / "rows.csv")

    def iris(self) -> None:
        path, pipeline = self.data / "uci/iris.csv", self.work / "iris.toml"
        pipeline.write_text(IRIS_PIPELINE.format(path=path))
        self.run("run", pipeline, "--once")
        classes = [line.split(",")[-1] for line in path.read_text().split()]
        levels = defaultdict(list)
        for _, level, cluster in read(self.work / "tiers.csv"):
            levels[level].append(cluster)
        best = max(adjusted_rand_score(classes, clusters) for clusters in levels.values())
        self.expect("iris, adjusted Rand index", best, round(best, 4) >= 0.8858)

    def letter(self) -> None:
        path, result = self.data / "uci/letter.csv.gz", self.work / "near.parquet"
        values = np.loadtxt(path, delimiter=",", usecols=range(16), dtype=np.float32)
        for metric, limit in (("euclidean", 20_000), ("euclidean", 0), ("cosine", 0)):
            self.run("knn", path, "--ignore", 17, "--metric", metric, "--exact-up-to", limit, "-o", result)
            recall = points.recall(result, values, metric)
            self.expect(f"letter, {metric}, exact up to {limit}, recall", recall, recall >= (1 if limit else 0.95))

    def clustered(self) -> None:
        values = points.clustered(200_500)
        first, more, result = (self.work / name for name in ("a.parquet", "b.parquet", "c.parquet"))
        points.write(first, values[:200_000])
        points.write(more, values[200_000:])
        self.run("knn", first, "--updates", more, "--epoch-size", 100, "-o", result)
        recall = points.recall(result, values, "cosine", sample=300)
        self.expect("200,000 points, recall", recall, recall >= 0.95)

    def triangles(self) -> None:
        for name, known in (("com-dblp/com-dblp.ungraph.tsv.gz", 2_224_385), ("ca-GrQc/ca-GrQc.mtx", 48_260)):
            count = sum(int(row[1]) for row in self.rows("triangles", self.data / name)) / 3
            self.expect(f"{name}, triangles", count, count == known)
        folder, pairs = self.data / "graphalytics", self.work / "pairs.csv"
        lists = [line.split() for line in (folder / "lcc/undir-input").read_text().splitlines()]
        pairs.write_text("src,dst\n" + "".join(f"{row[0]},{other}\n" for row in lists for other in row[1:]))
        for edges, columns, answer in (
            (pairs, "src,dst", "lcc/undir-output"),
            (folder / "example/example-undirected.e", "src,dst,_", "example/example-undirected-LCC"),
        ):
            found = {row[0]: float(row[2]) for row in self.rows("triangles", edges, "--columns", columns)}
            expected = (line.split() for line in (folder / answer).read_text().splitlines())
            error = max(abs(found[node] - float(value)) for node, value in expected)
            self.expect(f"{answer}, greatest error", error, error < 1e-9)

    def similar(self) -> None:
        path = self.data / "email-Eu-core/email-Eu-core.txt.gz"
        with gzip.open(path, "rt") as lines:
            graph = nx.parse_edgelist(lines)
        graph.remove_edges_from(list(nx.selfloop_edges(graph)))
        oracles = {
            "common": lambda _, pairs: ((a, b, len(nx.common_neighbors(graph, a, b))) for a, b in pairs),
            "jaccard": nx.jaccard_coefficient,
            "adamic-adar": nx.adamic_adar_index,
        }
        for name, oracle in oracles.items():
            found: dict[str, dict[str, float]] = defaultdict(dict)
            for node, other, score in self.rows("similar", path, "--measure", name):
                found[node][other] = float(score)
            errors = []
            for node in list(graph)[::20]:
                pairs = [(node, other) for other in nx.non_neighbors(graph, node)]
                scores = {other: score for _, other, score in oracle(graph, pairs) if score > 0}
                ranked = zip(sorted(found[node].values()), sorted(scores.values())[-10:], strict=True)
                errors += [abs(own - best) for own, best in ranked]
                errors += [abs(score - scores[other]) for other, score in found[node].items()]
            self.expect(f"{name} beside NetworkX, greatest error", max(errors), max(errors) < 1e-8)

    def hubs(self) -> None:
        path = self.data / "cnr-2000/cnr-2000.edges.tsv.gz"
        for view in (["triangles"], ["similar"], ["personas", "--clustering", "components"]):
            peak = self.run(*view, path, "--workers", 2, "-o", self.work / "rows.parquet").peak_bytes / 1e6
            self.expect(f"cnr-2000, {view[0]}, peak MB", peak, peak < 1500)

    def cora(self) -> None:
        accuracy = cora.accuracy(str(self.program), self.data / "cora")
        self.expect("Cora, test accuracy", accuracy, accuracy >= 0.82)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a release build of graphtide")
    parser.add_argument("data", type=Path, help="the folder of data sets")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        checks = Checks(arguments.program, arguments.data, Path(work))
        checks.iris()
        checks.letter()
        checks.triangles()
        checks.similar()
        checks.cora()
        checks.hubs()
        checks.clustered()
    return int(checks.misses > 0)


if __name__ == "__main__":
    sys.exit(main())
