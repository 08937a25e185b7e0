//! Nearest neighbours and feature propagation, against their definitions.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use graphtide_algorithms::{
    Collection, Edge, Graph, Knn, Labelled, Metric, Node, Propagate, Vector, knn, propagate,
};

use crate::harness::rows_by_epoch;
use crate::histories::{History, Shape, Snapshot, Weights, histories, history};

const WIDTH: usize = 3;

/// Small integers, so that there are ties, twins and zeros. They change with the node's `uses`.
fn vector(node: Node, uses: isize) -> Vector {
    let mut random = Rng::with_seed(u64::from(node) << 20 | uses as u64);
    let reach = if node < 40 { 2 } else { 50 };
    (0..WIDTH)
        .map(|_| random.i32(-reach..=reach) as f32)
        .collect()
}

/// The sources of edges and the seeds have vectors.
fn vectors<'a>(
    graph: &Graph<'a>,
    seeds: Collection<'a, Labelled>,
) -> Collection<'a, (Node, Vector)> {
    let uses = graph.edges.clone().map(|edge| edge.src);
    let uses = uses.concat(seeds.map(|seed| seed.node)).count();
    uses.map(|(node, uses)| (node, vector(node, uses)))
}

fn vectors_of(snapshot: &Snapshot) -> BTreeMap<Node, Vec<f64>> {
    let mut uses = BTreeMap::new();
    for &node in snapshot
        .edges
        .keys()
        .map(|edge| &edge.0)
        .chain(snapshot.seeds.keys())
    {
        *uses.entry(node).or_default() += 1;
    }
    let wide = |vector: Vector| vector.iter().map(|&value| value.into()).collect();
    uses.into_iter()
        .map(|(node, uses)| (node, wide(vector(node, uses))))
        .collect()
}

/// Checks every weight and the number of rows, and returns each epoch's points and recall.
fn knn_recalls(history: &History, options: Knn) -> Vec<(usize, f64)> {
    let Knn {
        k,
        metric,
        exact_up_to,
        probes,
    } = options;
    let rows = rows_by_epoch(history, move |graph, seeds| {
        knn(
            &graph,
            vectors(&graph, seeds),
            &Knn {
                k,
                metric,
                exact_up_to,
                probes,
            },
        )
    });
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let weight = |a: &[f64], b: &[f64]| match metric {
        Metric::Cosine => dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
        Metric::Euclidean => 1.0 / (1.0 + (dot(a, a) + dot(b, b) - 2.0 * dot(a, b)).sqrt()),
    };
    let recall = |(rows, snapshot): (&Vec<Edge>, _)| {
        let mut points = vectors_of(snapshot);
        points.retain(|_, point| metric == Metric::Euclidean || dot(point, point) > 0.0);
        let wanted = k.min(points.len().saturating_sub(1));
        assert_eq!(rows.len(), wanted * points.len(), "{}", history.title);
        let mut found = 0;
        for rows in rows.chunk_by(|a, b| a.src == b.src) {
            let node = rows[0].src;
            let others = points.iter().filter(|other| *other.0 != node);
            let edge = |(&other, point): (_, &Vec<_>)| {
                Edge::new(node, other, weight(&points[&node], point))
            };
            let mut best: Vec<_> = others.map(edge).collect();
            best.sort_by_key(|edge| -edge.weight);
            for row in rows {
                let rank = best.iter().position(|edge| edge.dst == row.dst).unwrap();
                assert!((row.weight.0 - best[rank].weight.0).abs() < 1e-6, "{row:?}");
                // Rounding decides between equal cosines, but equal distances fall to the name.
                let ties = best[rank].weight.0 > best[wanted - 1].weight.0 - 1e-6;
                found += usize::from(rank < wanted || metric == Metric::Cosine && ties);
            }
        }
        (
            points.len(),
            1.0 - (rows.len() - found) as f64 / rows.len().max(1) as f64,
        )
    };
    rows.iter().zip(&history.snapshots).map(recall).collect()
}

#[test]
fn knn_is_exact_for_few_points() {
    let metrics = [Metric::Cosine, Metric::Euclidean].into_iter().cycle();
    for (history, metric) in histories(60).step_by(2).zip(metrics) {
        let recalls = knn_recalls(
            &history,
            Knn {
                k: 4,
                metric,
                ..Knn::default()
            },
        );
        assert!(
            recalls.iter().all(|epoch| epoch.1 == 1.0),
            "{}: {recalls:?}",
            history.title
        );
    }
}

#[test]
fn knn_finds_most_neighbors_in_buckets() {
    let history = history(Shape::Sparse, Weights::Unit, 500, 1);
    // Searching every bucket must find all; searching a few finds most.
    for (probes, least) in [(1000, 1.0), (6, 0.95)] {
        let options = Knn {
            k: 4,
            metric: Metric::Euclidean,
            exact_up_to: 50,
            probes,
        };
        let recalls = knn_recalls(&history, options);
        assert!(recalls.iter().any(|epoch| epoch.0 > 200));
        for (points, recall) in recalls {
            assert!(
                recall >= if points <= 50 { 1.0 } else { least },
                "{recall} of {points}"
            );
        }
    }
}

#[test]
fn propagation_matches_matrix_products() {
    for (history, teleport) in histories(25).step_by(2).zip([0.0, 0.2].into_iter().cycle()) {
        let rows = rows_by_epoch(&history, move |graph, seeds| {
            propagate(
                &graph,
                vectors(&graph, seeds),
                WIDTH,
                &Propagate { hops: 3, teleport },
            )
        });
        for (rows, snapshot) in rows.iter().zip(&history.snapshots) {
            let mut features = vectors_of(snapshot);
            for node in snapshot.nodes() {
                features.entry(node).or_insert(vec![0.0; WIDTH]);
            }
            let mut matrix = snapshot.both_ways();
            matrix.extend(features.keys().map(|&node| (node, node, 1.0)));
            let degree = |node| {
                matrix
                    .iter()
                    .filter(|entry| entry.0 == node)
                    .map(|entry| entry.2)
                    .sum::<f64>()
            };
            let mut layers = vec![features.clone()];
            for hop in 0..3 {
                let mut next = features.clone();
                next.values_mut()
                    .flatten()
                    .for_each(|value| *value *= teleport);
                for &(node, other, weight) in &matrix {
                    let factor = (1.0 - teleport) * weight / (degree(node) * degree(other)).sqrt();
                    for (sum, value) in next
                        .get_mut(&node)
                        .unwrap()
                        .iter_mut()
                        .zip(&layers[hop][&other])
                    {
                        *sum += factor * value;
                    }
                }
                layers.push(next);
            }
            let keys: BTreeSet<_> = rows.iter().map(|row| (row.0, row.1.0)).collect();
            assert_eq!(
                [rows.len(), keys.len()],
                [4 * features.len(); 2],
                "{}",
                history.title
            );
            for (node, (hop, row)) in rows {
                for (&value, expected) in row.iter().zip(&layers[*hop as usize][node]) {
                    assert!(
                        (f64::from(value) - expected).abs() < 1e-5,
                        "{}",
                        history.title
                    );
                }
            }
        }
    }
}
