"""The benchmark's graphs and change streams, made once and kept in a work folder."""

import itertools
from dataclasses import dataclass
from pathlib import Path

from measure import GRAPHTIDE, run

# Each stream is this long, so that every stream of a graph starts from the same edges.
STREAM_SHARE = 0.3
SOURCES = 10


@dataclass(frozen=True)
class Recipe:
    model: str
    nodes: int = 0
    edges: int = 0
    public_file: str | None = None
    undirected: bool = False
    uuids: bool = False


RECIPES = {
    "social": Recipe("social", 500_000, 3_500_000),
    "social-uuid": Recipe("social", 500_000, 3_500_000, uuids=True),
    "rmat": Recipe("rmat", 524_288, 3_500_000),
    "rmat-uuid": Recipe("rmat", 524_288, 3_500_000, uuids=True),
    "dblp": Recipe("file", 0, 1_049_866, "com-dblp/com-dblp.ungraph.tsv.gz", undirected=True),
    "cnr": Recipe("file", 0, 3_216_152, "cnr-2000/cnr-2000.edges.tsv.gz"),
    "florida": Recipe("file", 0, 1_343_951, "roads/florida.txt.gz", undirected=True),
    "tiny": Recipe("social", 200, 1_000),
    "social-35m": Recipe("social", 5_000_000, 35_000_000),
}


class Graph:
    def __init__(self, name: str, work: Path, data: Path | None) -> None:
        self.name, self.recipe, self.data = name, RECIPES[name], data
        self.folder = work / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.edges = self.folder / "edges.csv"
        self.seeds = self.folder / "seeds.csv"
        self.sources = self.folder / "sources.csv"
        self.plain = self.folder / "edges.txt"
        self.direction = ["--undirected"] if self.recipe.undirected else []
        if not self.plain.exists():
            self._generate("random", self.edges)
            seeds = self.seeds.read_text().splitlines(keepends=True)
            step = max(1, len(seeds) // (SOURCES + 1))
            self.sources.write_text("".join(seeds[::step][: SOURCES + 1]))
            self.plain.write_bytes(self.edges.read_bytes().partition(b"\n")[2].replace(b",", b" "))

    def _generate(self, churn: str, edges: Path) -> None:
        recipe = self.recipe
        shape: list[str | int | Path] = ["--nodes", recipe.nodes, "--edges", recipe.edges]
        if recipe.public_file and self.data:
            shape = ["--from", self.data / recipe.public_file, "--edges", recipe.edges]
        count = max(int(recipe.edges * STREAM_SHARE), 10_000)
        stream = ["--updates", self.folder / f"{churn}.csv", "--update-count", count, "--churn", churn]
        seeds = ["--seeds", self.seeds, "--seed-share", max(0.01, 50 / recipe.edges)]
        ids = ["--ids", "uuid" if recipe.uuids else "integer"]
        run([GRAPHTIDE, "generate", recipe.model, *shape, *ids, *stream, *seeds, "-o", edges]).required()  # type: ignore[list-item]

    def updates(self, churn: str, records: int) -> Path:
        """The first `records` changes of one kind."""
        whole, part = self.folder / f"{churn}.csv", self.folder / f"{churn}-{records}.csv"
        if not whole.exists():
            self._generate(churn, self.edges)
        if not part.exists():
            with whole.open() as lines:
                part.write_text("".join(itertools.islice(lines, records + 1)))
        return part
