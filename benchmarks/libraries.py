"""Runs one Python library on one graph, and prints its times as JSON.

Each reads the integer edge list in its own fastest way. Importing the library and writing the
result are not timed.
"""

import argparse
import json
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Figures = dict[str, Any]
Rows = Iterable[tuple[object, object]]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    result = work()
    return result, (time.perf_counter() - started) * 1e3


def changes(job: argparse.Namespace) -> list[list[tuple[bool, str, str]]]:
    lines = [line.split(",") for line in job.updates.read_text().split()[1:]]
    flat = [(op == "insert", src, dst) for op, src, dst in lines]
    return [flat[at : at + job.epoch_size] for at in range(0, len(flat), job.epoch_size)]


def igraph(job: argparse.Namespace) -> tuple[Figures, Rows]:
    import igraph as ig

    directed = job.algorithm == "pagerank" and not job.undirected
    if job.text_ids:
        graph, read = timed(lambda: ig.Graph.Read_Ncol(str(job.edges), directed=directed))
    else:
        graph, read = timed(lambda: ig.Graph.Read_Edgelist(str(job.edges), directed=directed))
    values, compute = timed(
        {
            "components": lambda: graph.connected_components().membership,
            "pagerank": graph.pagerank,
            "modularity": lambda: graph.community_leiden("modularity").membership,
        }[job.algorithm]
    )
    names = graph.vs["name"] if job.text_ids else range(graph.vcount())
    rows = (row[:2] for row in zip(names, values, graph.degree(), strict=True) if row[2])
    return {"read_ms": read, "compute_ms": compute}, rows


def networkit_graph(job: argparse.Namespace) -> tuple[Any, float, Callable[[Any], Rows]]:
    import networkit as nk

    directed = job.algorithm == "pagerank" and not job.undirected
    reader = nk.graphio.EdgeListReader(" ", 0, continuous=not job.text_ids, directed=directed)
    graph, read = timed(lambda: reader.read(str(job.edges)))

    def rows(values: Any) -> Rows:
        nodes = reader.getNodeMap().items() if job.text_ids else enumerate(graph.iterNodes())
        return ((name, values[node]) for name, node in nodes if not graph.isIsolated(node))

    return graph, read, rows


def networkit(job: argparse.Namespace) -> tuple[Figures, Rows]:
    import networkit as nk

    graph, read, rows = networkit_graph(job)

    def pagerank() -> Any:
        ranks = nk.centrality.PageRank(graph, tol=1e-3)
        ranks.norm = nk.centrality.Norm.L1_NORM
        return ranks.run().scores()

    ways: list[Callable[[], Any]] = {
        "components": [
            lambda: nk.components.ParallelConnectedComponents(graph).run().getPartition(),
            lambda: nk.components.ConnectedComponents(graph).run().getPartition(),
        ],
        "pagerank": [pagerank],
        "modularity": [lambda: nk.community.PLM(graph).run().getPartition()],
    }[job.algorithm]
    values, compute = min(map(timed, ways), key=lambda way: way[1])
    return {"read_ms": read, "compute_ms": compute}, rows(values)


def networkit_dynamic(job: argparse.Namespace) -> tuple[Figures, Rows]:
    import networkit as nk

    graph, _, rows = networkit_graph(job)
    epochs = changes(job)
    most = max(int(node) for epoch in epochs for change in epoch for node in change[1:])
    graph.addNodes(max(0, most + 1 - graph.upperNodeIdBound()))
    components, load = timed(lambda: nk.components.DynConnectedComponents(graph).run())
    kinds = nk.dynamics.GraphEventType

    def apply(epoch: list[tuple[bool, str, str]]) -> None:
        for insert, src, dst in epoch:
            (graph.addEdge if insert else graph.removeEdge)(int(src), int(dst))
            kind = kinds.EDGE_ADDITION if insert else kinds.EDGE_REMOVAL
            components.update(nk.dynamics.GraphEvent(kind, int(src), int(dst), 1.0))

    millis = [timed(lambda epoch=epoch: apply(epoch))[1] for epoch in epochs]  # type: ignore[misc]
    return {"epochs_ms": [load, *millis]}, rows(components.getPartition())


def pathway(job: argparse.Namespace) -> tuple[Figures, Rows]:
    os.environ["PATHWAY_THREADS"] = "2"
    import pandas as pd
    import pathway as pw
    from pathway.stdlib.graphs.pagerank import pagerank

    pw.set_monitoring_config(server_endpoint=None)
    frame, read = timed(lambda: pd.read_csv(job.edges, sep=" ", names=["src", "dst"], dtype=str))
    if job.undirected:
        frame = pd.concat([frame, frame.rename(columns={"src": "dst", "dst": "src"})], ignore_index=True)
    ends = pw.debug.table_from_pandas(frame)
    edges = ends.select(u=ends.pointer_from(pw.this.src), v=ends.pointer_from(pw.this.dst))
    names = pw.Table.concat_reindex(ends.select(name=pw.this.src), ends.select(name=pw.this.dst))
    names = names.groupby(pw.this.name).reduce(pw.this.name)
    ranks = pagerank(edges, steps=20)
    named = names.select(pw.this.name, rank=ranks.ix(names.pointer_from(names.name)).rank)
    result, compute = timed(lambda: pw.debug.table_to_pandas(named))
    return {"read_ms": read, "compute_ms": compute}, zip(result["name"], result["rank"], strict=True)


def main() -> None:
    libraries = {run.__name__: run for run in (igraph, networkit, networkit_dynamic, pathway)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=libraries)
    parser.add_argument("algorithm")
    parser.add_argument("edges", type=Path, help="space-separated, without a header")
    parser.add_argument("--updates", type=Path)
    parser.add_argument("--epoch-size", type=int)
    parser.add_argument("--undirected", action="store_true")
    parser.add_argument("--text-ids", action="store_true")
    parser.add_argument("-o", "--output", type=Path, required=True)
    job = parser.parse_args()
    figures, rows = libraries[job.library](job)
    job.output.write_text("node,value\n" + "".join(f"{node},{value}\n" for node, value in rows))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
