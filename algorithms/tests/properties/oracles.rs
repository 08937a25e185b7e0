//! Plain sequential programs that find the answers by other methods.

use std::collections::BTreeMap;

use graphtide_algorithms::Node;

/// Each node's smallest connected node, by union-find.
pub fn smallest_connected(
    nodes: impl IntoIterator<Item = Node>,
    edges: impl IntoIterator<Item = (Node, Node)>,
) -> BTreeMap<Node, Node> {
    let mut parents: BTreeMap<Node, Node> = nodes.into_iter().map(|node| (node, node)).collect();
    let root = |parents: &BTreeMap<Node, Node>, mut node| {
        while parents[&node] != node {
            node = parents[&node];
        }
        node
    };
    for (a, b) in edges {
        let (a, b) = (root(&parents, a), root(&parents, b));
        parents.insert(a.max(b), a.min(b));
    }
    parents
        .keys()
        .map(|&node| (node, root(&parents, node)))
        .collect()
}

/// Solves `x = constants + terms * x` by Gaussian elimination; a term is `(row, column, factor)`.
pub fn solve(constants: &[f64], terms: impl IntoIterator<Item = (Node, Node, f64)>) -> Vec<f64> {
    let size = constants.len();
    let mut rows: Vec<Vec<f64>> = (0..size)
        .map(|row| {
            (0..size)
                .map(|column| f64::from(row == column))
                .chain([constants[row]])
                .collect()
        })
        .collect();
    for (row, column, factor) in terms {
        rows[row as usize][column as usize] -= factor;
    }
    // The matrix is diagonally dominant, so it needs no pivoting.
    for pivot in 0..size {
        let unit: Vec<f64> = rows[pivot]
            .iter()
            .map(|value| value / rows[pivot][pivot])
            .collect();
        for row in rows.iter_mut().filter(|row| row[pivot] != 0.0) {
            let factor = row[pivot];
            row.iter_mut()
                .zip(&unit)
                .for_each(|(value, unit)| *value -= factor * unit);
        }
        rows[pivot] = unit;
    }
    rows.iter().map(|row| row[size]).collect()
}

/// The edges that carry weight, each with its share of its source's total.
pub fn shares(edges: &[(Node, Node, f64)]) -> Vec<(Node, Node, f64)> {
    let total = |node| {
        edges
            .iter()
            .filter(|edge| edge.0 == node)
            .map(|edge| edge.2)
            .sum::<f64>()
    };
    edges
        .iter()
        .filter(|edge| edge.2 > 0.0)
        .map(|&(src, dst, weight)| (src, dst, weight / total(src)))
        .collect()
}
