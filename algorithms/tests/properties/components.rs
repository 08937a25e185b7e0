use differential_dataflow::algorithms::graphs::propagate::propagate;
use graphtide_algorithms::{ClusterIds, Name, cluster_ids, components};

use crate::harness::rows_by_epoch;
use crate::histories::{Shape, Weights, histories, history};
use crate::oracles::smallest_connected;

#[test]
fn components_match_union_find() {
    let large = [Shape::Path, Shape::Sparse, Shape::Star]
        .map(|shape| history(shape, Weights::Unit, 1500, 7));
    for history in histories(60).chain(large) {
        let rows = rows_by_epoch(&history, |graph, _| {
            cluster_ids(&graph, components(&graph), ClusterIds::Smallest, None)
        });
        for (epoch, (rows, snapshot)) in rows.iter().zip(&history.snapshots).enumerate() {
            let expected = smallest_connected(snapshot.nodes(), snapshot.edges.keys().copied());
            let expected: Vec<_> = expected
                .into_iter()
                .map(|(node, least)| (node, Name::from(least)))
                .collect();
            assert_eq!(*rows, expected, "epoch {epoch} of {}", history.title);
        }
    }
}

#[test]
fn components_match_the_stock_operators() {
    for history in histories(30).step_by(3) {
        let differences = rows_by_epoch(&history, |graph, _| {
            let edges = graph
                .edges
                .clone()
                .flat_map(|edge| [(edge.src, edge.dst), (edge.dst, edge.src)]);
            let stock = propagate(edges, graph.nodes.clone().map(|node| (node, node)))
                .map(|(node, least)| (node, Name::from(least)));
            cluster_ids(&graph, components(&graph), ClusterIds::Smallest, None)
                .concat(stock.negate())
        });
        assert!(
            differences.iter().all(Vec::is_empty),
            "{}: {differences:?}",
            history.title
        );
    }
}
