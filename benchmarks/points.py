"""Seeded points, and the recall of a graph of their nearest neighbours."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

Points = NDArray[np.float32]


def clustered(count: int, dimensions: int = 64, clusters: int = 100) -> Points:
    """Round Gaussian clouds, inside which every direction matters."""
    random = np.random.default_rng(1)
    centres = random.normal(size=(clusters, dimensions)) * 2
    noise = random.normal(size=(count, dimensions))
    return (centres[random.integers(clusters, size=count)] + noise).astype(np.float32)


def write(path: Path, points: Points) -> None:
    vectors = pa.FixedSizeListArray.from_arrays(points.ravel(), points.shape[1])
    pq.write_table(pa.table({"vector": vectors}), path, use_dictionary=False)


def recall(result: Path, points: Points, metric: str, k: int = 10, sample: int = 500) -> float:
    """Among sampled points, the share of k rows that are no further than the true k-th nearest."""
    table = pq.read_table(result)
    src, dst = (table[end].cast(pa.int64()).to_numpy() for end in ("src", "dst"))
    nodes = np.random.default_rng(2).choice(len(points), sample, replace=False)
    found = 0
    for part in np.array_split(nodes, sample // 50):
        for node, distances in zip(part, cdist(points[part], points, metric), strict=True):
            distances[node] = np.inf
            bound = np.partition(distances, k - 1)[k - 1] * (1 + 1e-6) + 1e-12
            start, end = np.searchsorted(src, [node, node + 1])
            found += int(np.sum(distances[dst[start:end]] <= bound))
    return found / (k * sample)
