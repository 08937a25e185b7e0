"""Computes one graph signal with a Python library, and prints its times as JSON.

Importing the library is not timed, and no result is written.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import igraph as ig
import networkit as nk
import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from libraries import timed
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

# Searching by brute force takes as long for each query, so more than this many are extrapolated.
MOST_QUERIES = 20_000
TOP = 10

Work = Callable[[], Any]


def vectors(path: Path) -> Any:
    column = pq.read_table(path)["vector"].combine_chunks()
    return column.flatten().to_numpy().reshape(len(column), -1)


def matrix(path: Path) -> Any:
    """The simple undirected graph."""
    names = pyarrow.csv.ReadOptions(column_names=["src", "dst"])
    table = pyarrow.csv.read_csv(path, names, pyarrow.csv.ParseOptions(delimiter=" "))
    src, dst = (column.to_numpy() for column in table.columns)
    size = max(src.max(), dst.max()) + 1
    directed = sparse.csr_array((src != dst, (src, dst)), shape=(size, size))
    return (directed + directed.T).astype(np.float32)


def triangles_igraph(job: argparse.Namespace) -> Work:
    graph = ig.Graph.Read_Edgelist(str(job.input), directed=False)
    graph.simplify()
    return lambda: graph.transitivity_local_undirected()


def triangles_networkit(job: argparse.Namespace) -> Work:
    graph = nk.graphio.EdgeListReader(" ", 0).read(str(job.input))
    graph.removeSelfLoops()
    return lambda: nk.centrality.LocalClusteringCoefficient(graph, turbo=True).run()


def similar_scipy(job: argparse.Namespace) -> Work:
    graph = matrix(job.input)

    def adamic_adar() -> Any:
        scores = graph @ sparse.diags_array(1 / np.log(np.maximum(graph.sum(axis=1), 2))) @ graph
        scores = (scores - scores.multiply(graph + sparse.eye_array(graph.shape[0], dtype=np.float32))).tocsr()
        rows = np.repeat(np.arange(graph.shape[0]), np.diff(scores.indptr))
        order = np.argsort(rows << 32 | ~scores.data.astype(np.float32).view(np.uint32))
        return scores.indices[order[np.arange(len(rows)) - scores.indptr[rows] < TOP]]

    return adamic_adar


def personas_igraph(job: argparse.Namespace) -> Work:
    graph = ig.Graph.Read_Edgelist(str(job.input), directed=False)
    graph.simplify()

    def split_and_cluster() -> Any:
        edges, corners = np.array(graph.get_edgelist()), np.array(graph.list_triangles())
        faces = np.sort(np.r_[edges[:, 0] << 32 | edges[:, 1], edges[:, 1] << 32 | edges[:, 0]])

        def facing(nodes: Any, others: Any) -> Any:
            return np.searchsorted(faces, nodes.ravel() << 32 | others.ravel())

        joined = tuple(facing(corners, np.roll(corners, turn, axis=1)) for turn in (1, 2))
        links = sparse.coo_array((np.ones(corners.size, bool), joined), shape=(len(faces),) * 2)
        personas = sparse.csgraph.connected_components(links, directed=False)[1]
        split = personas[facing(edges, edges[:, ::-1])].reshape(-1, 2)
        return ig.Graph(edges=split).community_leiden("modularity")

    return split_and_cluster


def propagate_scipy(job: argparse.Namespace) -> Work:
    graph, features = matrix(job.input), vectors(job.features)

    def two_hops() -> Any:
        looped = graph + sparse.eye_array(graph.shape[0], dtype=np.float32)
        scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
        smoothing = scale @ looped @ scale
        return smoothing @ (smoothing @ features[: graph.shape[0]])

    return two_hops


def knn_sklearn(job: argparse.Namespace) -> Work:
    points = vectors(job.input)
    job.scale = max(1, len(points) / MOST_QUERIES)
    search = NearestNeighbors(n_neighbors=TOP + 1, algorithm="brute", n_jobs=-1)
    return lambda: search.fit(points).kneighbors(points[:MOST_QUERIES])


PEERS = {
    peer.__name__: peer
    for peer in (triangles_igraph, triangles_networkit, similar_scipy, personas_igraph, propagate_scipy, knn_sklearn)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("input", type=Path)
    parser.add_argument("features", type=Path, nargs="?")
    parser.set_defaults(scale=1)
    arguments = parser.parse_args()
    work, read = timed(lambda: PEERS[arguments.peer](arguments))
    compute = timed(work)[1] * arguments.scale
    print(json.dumps({"read_ms": read, "compute_ms": compute}))
