//! Labels against exact solutions of their linear systems.

use std::collections::BTreeSet;

use graphtide_algorithms::{Labels, Name, Node, labels};

use crate::harness::rows_by_epoch;
use crate::histories::{History, Shape, Snapshot, Weights, histories, history};
use crate::oracles::{shares, smallest_connected, solve};

/// Checks every score after every epoch, in a history whose nodes are below `size`.
fn check_bound(history: &History, size: Node, decay: f64, tolerance: f64) {
    let options = move || Labels {
        decay,
        tolerance,
        top: 50,
    };
    let rows = rows_by_epoch(history, move |graph, seeds| {
        labels(&graph, seeds, &options())
    });
    let bound = 2.0 * tolerance / decay;
    for (epoch, (rows, snapshot)) in rows.iter().zip(&history.snapshots).enumerate() {
        let mut edges = snapshot.both_ways();
        edges.retain(|edge| edge.0 != edge.1 && edge.2 > 0.0);
        let mut terms = shares(&edges);
        terms.retain(|edge| !snapshot.seeds.contains_key(&edge.0));
        terms.iter_mut().for_each(|term| term.2 *= 1.0 - decay);
        let component = smallest_connected(0..size, edges.iter().map(|edge| (edge.0, edge.1)));
        let live: BTreeSet<_> = snapshot.seeds.values().map(|seed| seed.0).collect();
        let is_live = |name: &Name| live.iter().any(|&label| *name == label.into());
        assert!(
            rows.iter().all(|row| is_live(&row.label)),
            "epoch {epoch} of {}",
            history.title
        );
        for &label in &live {
            let given = |node| {
                snapshot
                    .seeds
                    .get(&node)
                    .filter(|seed| seed.0 == label)
                    .map(|seed| seed.1)
            };
            let constants: Vec<_> = (0..size).map(|node| given(node).unwrap_or(0.0)).collect();
            let seeded: BTreeSet<_> = (0..size)
                .filter(|&node| given(node).is_some())
                .map(|node| component[&node])
                .collect();
            for (node, score) in (0..).zip(solve(&constants, terms.iter().copied())) {
                let row = rows
                    .iter()
                    .find(|row| row.node == node && row.label == label.into());
                let row = row.map(|row| row.score.0);
                let is_right = match row {
                    _ if snapshot.seeds.contains_key(&node) => row == given(node),
                    Some(row) => seeded.contains(&component[&node]) && (row - score).abs() <= bound,
                    None => score.abs() <= 2.0 * bound + 1e-6,
                };
                assert!(
                    is_right,
                    "node {node}, label {label}, epoch {epoch} of {}: {row:?} for {score}",
                    history.title
                );
            }
        }
    }
}

#[test]
fn labels_stay_within_their_bound() {
    let precisions = [(0.1, 1e-3), (0.1, 1e-2), (0.5, 1e-7), (0.1, 1e-4)]
        .into_iter()
        .cycle();
    for (history, (decay, tolerance)) in histories(40).zip(precisions) {
        check_bound(&history, 48, decay, tolerance);
    }
}

#[test]
fn labels_keep_their_bound_where_a_change_is_large_enough_for_sweeps() {
    for (seed, shape, weights, tolerance) in [
        (1, Shape::Dense, Weights::Unit, 1e-4),
        (2, Shape::Star, Weights::Small, 1e-10),
        (3, Shape::LoopsAndDeadEnds, Weights::Extreme, 1e-4),
    ] {
        check_bound(&history(shape, weights, 150, seed), 160, 0.1, tolerance);
    }
}

#[test]
fn labels_keep_their_bound_as_their_number_rises_and_falls() {
    let counts = [3, 6, 9, 13, 20, 33, 36, 32, 20, 16, 10, 2, 34, 5, 0, 7];
    for (seed, shape, weights) in [
        (1, Shape::Star, Weights::Unit),
        (2, Shape::Bridged, Weights::Small),
        (3, Shape::LoopsAndDeadEnds, Weights::Extreme),
    ] {
        let mut history = history(shape, weights, 60, seed);
        for (epoch, (snapshot, count)) in (0..).zip(history.snapshots.iter_mut().zip(counts)) {
            let seed = |label| (label * 7 % 60, (label, 1.0));
            snapshot.seeds = (epoch..epoch + count).map(seed).collect();
        }
        check_bound(&history, 68, 0.1, 1e-4);
    }
}

#[test]
fn faint_labels_keep_their_relative_precision() {
    let edges = (0..45).map(|node| ((node, node + 1), 1.0)).collect();
    let snapshot = Snapshot {
        edges,
        seeds: [(0, (0, 1.0)), (45, (1, 1.0))].into(),
    };
    let rows = rows_by_epoch(
        &History {
            title: "path".into(),
            snapshots: vec![snapshot],
        },
        |graph, seeds| labels(&graph, seeds, &Labels::default()),
    );
    assert!(
        rows[0]
            .iter()
            .map(|row| (row.node, row.label.clone()))
            .eq((0..46).map(|node| (node, u32::from(node > 22).into()))),
        "{rows:?}"
    );
    // Along a path a score shrinks by the smaller root of 0.45 r^2 - r + 0.45 at each step.
    let expected = ((1.0 - 0.19_f64.sqrt()) / 0.9).powi(22);
    assert!(
        (rows[0][22].score.0 / expected - 1.0).abs() < 0.05,
        "{:?} for {expected}",
        rows[0][22]
    );
}

#[test]
fn many_labels_keep_the_absolute_bound_and_leave_with_their_seed() {
    // Six hubs in a ring, each with seven seeds of their own labels; then the first loses its seeds.
    let ring = (0..6).map(|hub| ((hub, (hub + 1) % 6), 3.0));
    let edges = ring
        .chain((6..48).map(|seed| ((seed % 6, seed), f64::from(seed))))
        .collect();
    let first = Snapshot {
        edges,
        seeds: (6..48).map(|seed| (seed, (seed, 1.0))).collect(),
    };
    let mut second = first.clone();
    second.edges.retain(|edge, _| edge.0 != 0 || edge.1 < 6);
    let history = History {
        title: "many labels".into(),
        snapshots: vec![first, second],
    };
    let rows = rows_by_epoch(&history, |graph, seeds| {
        labels(
            &graph,
            seeds,
            &Labels {
                top: 50,
                ..Labels::default()
            },
        )
    });
    for (rows, snapshot) in rows.iter().zip(&history.snapshots) {
        let terms = shares(&snapshot.both_ways())
            .into_iter()
            .filter(|edge| edge.0 < 6)
            .map(|(node, other, share)| (node, other, 0.9 * share));
        for seed in 6..48 {
            let exact = solve(
                &(0..48)
                    .map(|node| f64::from(node == seed))
                    .collect::<Vec<_>>(),
                terms.clone(),
            );
            for hub in 0..6 {
                let row = rows
                    .iter()
                    .find(|row| row.node == hub && row.label == seed.into())
                    .map(|row| row.score.0);
                let score = exact[hub as usize];
                assert!(
                    (row.unwrap_or(0.0) - score).abs() <= 0.02 && (score > 0.0 || row.is_none()),
                    "{hub}, {seed}: {row:?} for {score}"
                );
            }
        }
    }
}
