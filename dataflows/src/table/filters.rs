//! Filters hide edges, never nodes, and undo themselves.

use graphtide_algorithms::operators::{Adjacency, Global, Links, Operator};
use graphtide_algorithms::{Collection, Edge, Graph, Node, Total};

use super::weight_code;
use crate::blueprint::Filters;

/// What a view with these filters sees of a table's graph.
pub fn filtered<'scope>(graph: &Graph<'scope>, filters: &Filters) -> Graph<'scope> {
    let mut edges = graph.edges.clone();
    if filters.unweighted {
        edges = edges.map_in_place(|edge| edge.weight.0 = 1.0);
    }
    if let Some(least) = filters.min_weight.map(Total::of) {
        edges = edges.filter(move |edge| Total::of(edge.weight.0) >= least);
    }
    if let Some(most) = filters.max_degree {
        edges = without_hubs(edges, most);
    }
    Graph {
        edges,
        ..graph.clone()
    }
}

/// The weights of the edges out to a neighbour and in from it, as one number that retracts by
/// subtraction: each half is a weight as [`weight_code::encode`] has it, or zero for no edge. This relies on the
/// table holding one edge at most for each ordered pair.
fn encode(weight: f64, outward: bool) -> i128 {
    i128::from(weight_code::encode(weight).cast_unsigned()) << if outward { 0 } else { 64 }
}

fn decode(half: i128) -> Option<f64> {
    weight_code::decode(half as i64)
}

/// Hides the edges of nodes with more than `most` neighbours other than themselves.
fn without_hubs(edges: Collection<'_, Edge>, most: usize) -> Collection<'_, Edge> {
    let mut operator = Operator::new(edges.scope(), "MaxDegree");
    let peers = operator.peers();
    let partition = peers.partition();
    let links = operator.fold(
        edges,
        move || Links::new(partition),
        |outbox, edge, diff| {
            for (node, neighbor, outward) in
                [(edge.src, edge.dst, true), (edge.dst, edge.src, false)]
            {
                outbox.link(
                    node,
                    neighbor,
                    encode(edge.weight.0, outward).wrapping_mul(diff as i128),
                );
            }
        },
    );
    let (output, visible) = operator.output();
    let mut adjacency = Adjacency::new(peers.partition());
    let mut is_hub = Global::new(false);
    operator.run(async move |_| {
        let give = |src: Node, dst: Node, half: i128, diff| {
            decode(half)
                .into_iter()
                .for_each(|weight| output.give(Edge::new(src, dst, weight), diff))
        };
        let relinked = adjacency.apply(peers.route(links.take()).await.batches);
        let is_over = |node| {
            adjacency.neighbors(node).len() > most + usize::from(adjacency.weight(node, node) != 0)
        };
        let flipped = peers
            .pool(
                relinked
                    .nodes()
                    .filter(|&node| is_over(node) != is_hub[node])
                    .collect(),
            )
            .await;

        // First the changed edges, under the old hubs.
        for &node in relinked.started.iter().filter(|&&node| !is_hub[node]) {
            adjacency
                .links(node)
                .filter(|link| !is_hub[link.0])
                .for_each(|(neighbor, both)| give(node, neighbor, both, 1));
        }
        for change in relinked
            .links
            .iter()
            .filter(|change| !is_hub[change.node] && !is_hub[change.neighbor])
        {
            give(change.node, change.neighbor, change.old, -1);
            give(change.node, change.neighbor, change.new, 1);
        }
        // Then the nodes that cross the limit, one after another.
        for node in flipped {
            let diff = if is_hub[node] { 1 } else { -1 };
            let links = peers
                .partition()
                .owns(node)
                .then(|| adjacency.links(node))
                .into_iter()
                .flatten();
            for (neighbor, both) in links {
                if neighbor == node {
                    give(node, node, both, diff);
                } else if !is_hub[neighbor] {
                    give(node, neighbor, both, diff);
                    give(neighbor, node, both >> 64, diff);
                }
            }
            is_hub[node] ^= true;
        }
    });
    visible
}
