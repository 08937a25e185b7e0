"""Classifies the papers of Cora from features that graphtide has smoothed over the citations.

This is SGC: two hops of propagation, then logistic regression. FOLDER holds the data set as
net.txt, feature.txt.gz, label.txt, train.txt and test.txt.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression


def accuracy(graphtide: str, folder: Path) -> float:
    with tempfile.TemporaryDirectory() as work:
        output = Path(work) / "features.parquet"
        # net.txt lists each citation in both directions, which must not double its weight.
        graph = [f"{folder}/net.txt", "--columns", "src,dst,_", "--undirected", "--unweighted"]
        features = ["--features", f"{folder}/feature.txt.gz", "--hops", "2"]
        subprocess.run([graphtide, "propagate", *graph, *features, "-o", output], check=True)
        table = pq.read_table(output, filters=[("hop", "=", 2)])

    values = np.column_stack([column.to_numpy() for column in table.columns[2:]])
    rows = dict(zip(table["node"].to_pylist(), values, strict=True))
    labels = dict(line.split() for line in (folder / "label.txt").read_text().splitlines())
    train, test = ((folder / name).read_text().split() for name in ("train.txt", "test.txt"))
    model = LogisticRegression(max_iter=1000)
    model.fit([rows[node] for node in train], [labels[node] for node in train])
    return float(model.score([rows[node] for node in test], [labels[node] for node in test]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--graphtide", default="graphtide", help="the program's path")
    arguments = parser.parse_args()
    print(f"test accuracy: {accuracy(arguments.graphtide, arguments.folder):.1%}")
