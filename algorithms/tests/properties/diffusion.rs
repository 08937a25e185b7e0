//! PageRank and PPR against exact solutions of their linear systems.

use std::collections::BTreeSet;

use graphtide_algorithms::{Graph, Node, PageRank, Ppr, pagerank, ppr};

use crate::harness::rows_by_epoch;
use crate::histories::{History, Snapshot, histories};
use crate::oracles::{shares, solve};

const NODES: u32 = 40;
/// Above every node and seed of a history.
const SIZE: usize = 48;
const DAMPING: f64 = 0.85;

/// Each history with its position, which tests use to vary their options.
fn cases() -> impl Iterator<Item = (usize, History, bool)> {
    histories(NODES)
        .enumerate()
        .map(|(case, history)| (case, history, case % 2 == 1))
}

fn walked(snapshot: &Snapshot, undirected: bool) -> Vec<(Node, Node, f64)> {
    shares(&if undirected {
        snapshot.both_ways()
    } else {
        snapshot.one_way()
    })
}

#[test]
fn pagerank_stays_within_its_bound() {
    for (case, history, undirected) in cases() {
        let (tolerance, normalize) = ([1e-3, 1e-3, 1e-10, 0.1][case / 2 % 4], case % 5 < 2);
        let rows = rows_by_epoch(&history, move |graph, _| {
            pagerank(
                &Graph {
                    undirected,
                    ..graph
                },
                &PageRank {
                    damping: DAMPING,
                    tolerance,
                    normalize,
                },
            )
        });
        for (epoch, (rows, snapshot)) in rows.iter().zip(&history.snapshots).enumerate() {
            let terms = walked(snapshot, undirected)
                .into_iter()
                .map(|(src, dst, share)| (dst, src, DAMPING * share));
            let exact = solve(&[1.0 - DAMPING; SIZE], terms);
            let total: f64 = snapshot
                .nodes()
                .iter()
                .map(|&node| exact[node as usize])
                .sum();
            let scale = if normalize { total } else { 1.0 };
            let error: f64 = rows
                .iter()
                .map(|(node, score)| (score.0 * scale - exact[*node as usize]).abs())
                .sum();
            assert!(
                rows.iter().map(|row| row.0).eq(snapshot.nodes()),
                "epoch {epoch} of {}",
                history.title
            );
            assert!(
                error <= 2.0 * tolerance / (1.0 - DAMPING) * total,
                "epoch {epoch} of {}: {error} of {total}",
                history.title
            );
        }
        for (before, after) in rows.iter().zip(&rows[1..]) {
            for (node, score) in after {
                let moved = before
                    .iter()
                    .find(|row| row.0 == *node)
                    .map_or(0.0, |old| (old.1 - score).abs() / old.1.min(*score).0);
                assert!(
                    moved == 0.0 || moved > tolerance,
                    "{}: {node} was republished for a move of {moved}",
                    history.title
                );
            }
        }
    }
}

fn exact_ppr(walked: &[(Node, Node, f64)], source: Node) -> Vec<f64> {
    let dead_ends = (0..SIZE as Node).filter(|&node| walked.iter().all(|edge| edge.0 != node));
    let steps = walked
        .iter()
        .copied()
        .chain(dead_ends.map(|node| (node, source, 1.0)));
    let restart: Vec<f64> = (0..SIZE as Node)
        .map(|node| f64::from(node == source) * (1.0 - DAMPING))
        .collect();
    solve(
        &restart,
        steps.map(|(src, dst, share)| (dst, src, DAMPING * share)),
    )
}

#[test]
fn ppr_stays_within_its_bound() {
    for (case, history, undirected) in cases() {
        let epsilon = [Some(1e-4), Some(1e-7), None, Some(1e-15)][case / 2 % 4];
        let rows = rows_by_epoch(&history, move |graph, seeds| {
            ppr(
                &Graph {
                    undirected,
                    ..graph
                },
                seeds.map(|seed| seed.node),
                &Ppr {
                    epsilon,
                    top: SIZE,
                    ..Ppr::default()
                },
            )
            .0
        });
        for (epoch, (rows, snapshot)) in rows.iter().zip(&history.snapshots).enumerate() {
            let walked = walked(snapshot, undirected);
            let bound = epsilon.map_or(0.02, |epsilon| epsilon * walked.len() as f64) + 1e-3;
            assert!(
                rows.iter()
                    .map(|row| row.source)
                    .collect::<BTreeSet<_>>()
                    .iter()
                    .eq(snapshot.seeds.keys())
            );
            for &source in snapshot.seeds.keys() {
                let (context, mut missing) = (
                    format!("source {source}, epoch {epoch} of {}", history.title),
                    exact_ppr(&walked, source),
                );
                let mut reached = BTreeSet::from([source]);
                while let Some(edge) = walked
                    .iter()
                    .find(|edge| reached.contains(&edge.0) && !reached.contains(&edge.1))
                {
                    reached.insert(edge.1);
                }
                for row in rows.iter().filter(|row| row.source == source) {
                    assert!(
                        row.score.0 > 0.0 && reached.contains(&row.node),
                        "{context}: {row:?}"
                    );
                    missing[row.node as usize] -= row.score.0;
                }
                let error: f64 = missing.iter().map(|gap| gap.abs()).sum();
                assert!(error <= bound, "{context}: {error} is over {bound}");
            }
        }
    }
}

#[test]
fn ppr_ranks_the_best_strangers_for_every_source() {
    const TOP: usize = 2;
    for (_, history, undirected) in cases().step_by(5) {
        let rows = rows_by_epoch(&history, move |graph, _| {
            let options = Ppr {
                epsilon: Some(1e-5),
                top: TOP,
                exclude_neighbors: true,
                ..Ppr::default()
            };
            ppr(
                &Graph {
                    undirected,
                    ..graph.clone()
                },
                graph.nodes,
                &options,
            )
            .0
        });
        for (epoch, (rows, snapshot)) in rows.iter().zip(&history.snapshots).enumerate() {
            let (walked, edges) = (
                walked(snapshot, undirected),
                if undirected {
                    snapshot.both_ways()
                } else {
                    snapshot.one_way()
                },
            );
            let slack = 1e-5 * walked.len() as f64 + 1e-3;
            for source in snapshot.nodes() {
                let context = format!("source {source}, epoch {epoch} of {}", history.title);
                let is_stranger = |node| {
                    node != source && !edges.iter().any(|edge| (edge.0, edge.1) == (source, node))
                };
                let ranked: Vec<_> = rows.iter().filter(|row| row.source == source).collect();
                assert!(
                    ranked.len() <= TOP && ranked.iter().all(|row| is_stranger(row.node)),
                    "{context}: {ranked:?}"
                );
                let cut = if ranked.len() < TOP {
                    0.0
                } else {
                    ranked.iter().map(|row| row.score.0).fold(1.0, f64::min)
                };
                for (node, score) in (0..)
                    .zip(exact_ppr(&walked, source))
                    .filter(|(node, _)| is_stranger(*node))
                {
                    assert!(
                        score <= cut + slack || ranked.iter().any(|row| row.node == node),
                        "{context}: {node} at {score} is missing from {ranked:?}"
                    );
                }
            }
        }
    }
}
