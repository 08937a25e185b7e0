//! Local search has no one right answer, so these check properties: clusters are connected, the
//! reported objective is that of the rows, and it keeps up with a sequential search from scratch.

use std::collections::BTreeMap;

use graphtide_algorithms::{
    ClusterIds, Coconductance, Correlation, Modularity, Name, Node, Real, cluster_ids,
    coconductance, correlation, modularity,
};

use crate::harness::rows_by_epoch;
use crate::histories::{History, Snapshot, histories};
use crate::oracles::smallest_connected;

#[derive(Clone, Copy, Debug)]
enum Goal {
    Coconductance(f64),
    Modularity(f64),
    Correlation { resolution: f64, offset: f64 },
}

type Clustering = BTreeMap<Node, Node>;

impl Goal {
    fn value(self, snapshot: &Snapshot, clustering: &Clustering) -> f64 {
        // Inner weight, volume, size and joined pairs.
        let mut sums = vec![
            [0.0; 4];
            clustering
                .values()
                .max()
                .map_or(0, |&most| most as usize + 1)
        ];
        clustering
            .values()
            .for_each(|&cluster| sums[cluster as usize][2] += 1.0);
        for (&(a, b), &weight) in &snapshot.edges {
            let (first, second) = (clustering[&a] as usize, clustering[&b] as usize);
            sums[first][1] += weight;
            sums[second][1] += weight;
            if first == second {
                sums[first][0] += weight;
                sums[first][3] += f64::from(a <= b || !snapshot.edges.contains_key(&(b, a)));
            }
        }
        let total: f64 = snapshot.edges.values().sum();
        let values = sums
            .into_iter()
            .map(|[inner, volume, size, pairs]| match self {
                Self::Correlation { resolution, offset } => {
                    inner - offset * pairs - resolution * size * (size - 1.0) / 2.0
                }
                _ if volume == 0.0 => 0.0,
                Self::Coconductance(exponent) => (2.0 * inner / volume).powf(exponent),
                Self::Modularity(resolution) => {
                    inner / total - resolution * (volume / total / 2.0).powi(2)
                }
            });
        values.sum()
    }

    /// The value reached by merging the best two neighbouring clusters for as long as that gains.
    fn by_greedy_merging(self, snapshot: &Snapshot) -> f64 {
        let mut clustering: Clustering = snapshot
            .nodes()
            .into_iter()
            .map(|node| (node, node))
            .collect();
        loop {
            let merged = snapshot
                .edges
                .keys()
                .filter(|(a, b)| clustering[a] != clustering[b])
                .map(|(a, b)| {
                    let merged = clustering
                        .iter()
                        .map(|(&node, &old)| {
                            (
                                node,
                                if old == clustering[a] {
                                    clustering[b]
                                } else {
                                    old
                                },
                            )
                        })
                        .collect();
                    (self.value(snapshot, &merged), merged)
                });
            match merged.max_by(|x, y| x.0.total_cmp(&y.0)) {
                Some((value, merged)) if value > self.value(snapshot, &clustering) => {
                    clustering = merged
                }
                _ => return self.value(snapshot, &clustering),
            }
        }
    }

    /// The clustering and the reported objective after each epoch.
    fn run(self, history: &History) -> Vec<(Clustering, f64)> {
        let rows = rows_by_epoch(history, move |graph, _| {
            let (clusters, figures) = match self {
                Self::Coconductance(exponent) => {
                    coconductance(&graph, &Coconductance { exponent }, None)
                }
                Self::Modularity(resolution) => {
                    modularity(&graph, &Modularity { resolution }, None)
                }
                Self::Correlation { resolution, offset } => {
                    correlation(&graph, &Correlation { resolution, offset }, None)
                }
            };
            // The last bits of a figure depend on how it was summed.
            let figures =
                figures.map(|(_, value)| Err(Real::from(f64::from((value.0 + 0.1) as f32) - 0.1)));
            cluster_ids(&graph, clusters, ClusterIds::Smallest, None)
                .map(Ok)
                .concat(figures)
        });
        let split = |rows: Vec<Result<(Node, Name), Real>>| {
            let clustering = rows
                .iter()
                .flatten()
                .map(|(node, id)| (*node, id.as_str().parse().unwrap()))
                .collect();
            (
                clustering,
                rows.into_iter().find_map(Result::err).unwrap().0,
            )
        };
        rows.into_iter().map(split).collect()
    }
}

fn check(goals: [Goal; 2]) {
    let mut ratios = Vec::new();
    for (history, goal) in histories(36).zip(goals.into_iter().cycle()) {
        for (epoch, ((clustering, reported), snapshot)) in goal
            .run(&history)
            .into_iter()
            .zip(&history.snapshots)
            .enumerate()
        {
            let context = format!("{goal:?}, epoch {epoch} of {}", history.title);
            let inside = snapshot
                .edges
                .keys()
                .copied()
                .filter(|(a, b)| clustering[a] == clustering[b]);
            assert_eq!(
                clustering,
                smallest_connected(snapshot.nodes(), inside),
                "{context}"
            );
            let value = goal.value(snapshot, &clustering);
            assert!(
                (reported - value).abs() <= 1e-6 * value.abs().max(1.0),
                "{context}: reported {reported}, but it is {value}"
            );
            if epoch == 10 && value > 0.01 {
                ratios.push(value / goal.by_greedy_merging(snapshot));
            }
        }
    }
    let mean = ratios.iter().map(|ratio| ratio.min(1.1)).sum::<f64>() / ratios.len() as f64;
    assert!(
        mean >= 0.99 && ratios.iter().all(|&ratio| ratio > 0.8),
        "{goals:?}: {ratios:?}"
    );
}

#[test]
fn coconductance_keeps_up() {
    check([Goal::Coconductance(1.0), Goal::Coconductance(2.5)]);
}

#[test]
fn modularity_keeps_up() {
    check([Goal::Modularity(1.0), Goal::Modularity(0.5)]);
}

#[test]
fn correlation_keeps_up() {
    check([
        Goal::Correlation {
            resolution: 0.125,
            offset: 0.0,
        },
        Goal::Correlation {
            resolution: 0.0,
            offset: 1.25,
        },
    ]);
}

#[test]
fn a_search_starts_from_the_clusters_it_is_given() {
    // A ring of six has two best pairings; each start must stay with its own.
    let edges = (0..6).map(|node| ((node, (node + 1) % 6), 1.0)).collect();
    let history = History {
        title: "ring".into(),
        snapshots: vec![Snapshot {
            edges,
            ..Snapshot::default()
        }],
    };
    for (shift, expected) in [
        (0, ["0", "0", "2", "2", "4", "4"]),
        (1, ["0", "1", "1", "3", "3", "0"]),
    ] {
        let rows = rows_by_epoch(&history, move |graph, _| {
            let start = graph
                .nodes
                .clone()
                .map(move |node| (node, Name::from((node + shift) % 6 / 2)));
            cluster_ids(
                &graph,
                coconductance(&graph, &Coconductance::default(), Some(start)).0,
                ClusterIds::Smallest,
                None,
            )
        });
        assert!(
            rows[0].iter().map(|row| row.1.as_str()).eq(expected),
            "{rows:?}"
        );
    }
}
