use std::collections::BTreeMap;

use graphtide_algorithms::{
    Affinity, ClusterIds, Linkage, Name, Node, affinity, cluster_ids, tie_break,
};

use crate::harness::rows_by_epoch;
use crate::histories::{Shape, Snapshot, Weights, histories, history};
use crate::oracles::smallest_connected;

const LEVELS: usize = 4;

fn options(case: usize) -> Affinity {
    Affinity {
        levels: LEVELS,
        linkage: [
            Linkage::Average,
            Linkage::CutSparsity,
            Linkage::Sum,
            Linkage::Max,
        ][case % 4],
        threshold: if case % 5 < 3 {
            vec![0.0]
        } else {
            vec![1.0, 0.25, 0.5, 0.0]
        },
        min_size: (case % 7 == 6).then_some(5),
    }
}

/// `(level, node, smallest member)`, with every level worked out from the original edges.
fn expected(snapshot: &Snapshot, options: &Affinity) -> Vec<(usize, Node, Name)> {
    let exact = |weight: f64| (weight * 1e9).round() as u128;
    let mut weights = BTreeMap::new();
    for (a, b, weight) in snapshot.both_ways().into_iter().filter(|edge| edge.2 > 0.0) {
        *weights.entry((a, b)).or_insert(0) += exact(weight);
    }
    let mut cluster: BTreeMap<Node, Node> = snapshot
        .nodes()
        .into_iter()
        .map(|node| (node, node))
        .collect();
    let mut rows = Vec::new();
    for level in 0..options.levels {
        let mut sizes = BTreeMap::new();
        cluster
            .values()
            .for_each(|least| *sizes.entry(*least).or_insert(0_u128) += 1);
        let mut between: BTreeMap<Node, BTreeMap<Node, Vec<u128>>> = BTreeMap::new();
        for (&(a, b), &weight) in weights
            .iter()
            .filter(|((a, b), _)| cluster[a] != cluster[b])
        {
            between
                .entry(cluster[&a])
                .or_default()
                .entry(cluster[&b])
                .or_default()
                .push(weight);
        }
        let picks = between.iter().filter_map(|(&a, neighbors)| {
            let linkages = neighbors.iter().map(|(&b, weights)| {
                let sum = weights.iter().sum::<u128>();
                match options.linkage {
                    Linkage::Average => (sum, sizes[&a] * sizes[&b], b),
                    Linkage::CutSparsity => (sum, sizes[&a].min(sizes[&b]), b),
                    Linkage::Sum => (sum, 1, b),
                    Linkage::Max => (*weights.iter().max().unwrap(), 1, b),
                }
            });
            let tie = |b: Node| tie_break(Name::from(a).fingerprint(), Name::from(b).fingerprint());
            let (weight, divisor, b) =
                linkages.max_by(|x, y| (x.0 * y.1, tie(x.2)).cmp(&(y.0 * x.1, tie(y.2))))?;
            let threshold = exact(options.threshold[level % options.threshold.len()]);
            (weight >= threshold * divisor
                && options
                    .min_size
                    .is_none_or(|least| sizes[&a] < least.into()))
            .then_some((a, b))
        });
        let merged = smallest_connected(sizes.keys().copied(), picks);
        cluster
            .values_mut()
            .for_each(|least| *least = merged[least]);
        rows.extend(
            cluster
                .iter()
                .map(|(&node, &least)| (level, node, Name::from(least))),
        );
    }
    rows
}

#[test]
fn affinity_matches_a_fresh_run_at_every_level() {
    let large = [Shape::Path, Shape::Sparse, Shape::Bridged, Shape::Bipartite]
        .map(|shape| history(shape, Weights::Small, 400, 3));
    for (case, history) in histories(70).chain(large).enumerate() {
        let rows = rows_by_epoch(&history, move |graph, _| {
            let levels = affinity(&graph, &options(case)).into_iter().enumerate();
            let ids = levels.map(|(level, clusters)| {
                cluster_ids(&graph, clusters, ClusterIds::Smallest, None)
                    .map(move |(node, id)| (level, node, id))
            });
            differential_dataflow::collection::concatenate(graph.edges.scope(), ids)
        });
        for (epoch, (rows, snapshot)) in rows.iter().zip(&history.snapshots).enumerate() {
            assert_eq!(
                *rows,
                expected(snapshot, &options(case)),
                "epoch {epoch} of {}, {:?}",
                history.title,
                options(case)
            );
        }
    }
}
