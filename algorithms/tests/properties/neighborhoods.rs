//! Triangles, similar nodes and personas, against their definitions.

use std::collections::{BTreeMap, BTreeSet};

use graphtide_algorithms::{
    Edge, Measure, Name, Node, Similar, named, personas, similar, triangles,
};

use crate::harness::rows_by_epoch;
use crate::histories::{History, Shape, Snapshot, Weights, histories, history};
use crate::oracles::smallest_connected;

type Neighbors = BTreeMap<Node, BTreeSet<Node>>;

fn neighbors(snapshot: &Snapshot) -> Neighbors {
    let mut neighbors = Neighbors::new();
    for (node, other, _) in snapshot.both_ways() {
        let list = neighbors.entry(node).or_default();
        list.extend((node != other).then_some(other));
    }
    neighbors
}

/// For each node and neighbour, the smallest member of that one's component in the ego-network.
fn circles(neighbors: &Neighbors) -> BTreeMap<Node, BTreeMap<Node, Node>> {
    let of = |list: &BTreeSet<Node>| {
        let inner = |&a: &Node| Vec::from_iter(neighbors[&a].intersection(list).map(|&b| (a, b)));
        smallest_connected(list.iter().copied(), list.iter().flat_map(inner))
    };
    neighbors
        .iter()
        .map(|(&node, list)| (node, of(list)))
        .collect()
}

/// A changing sparse graph, in which two hubs join overlapping parts of the nodes.
fn with_hubs() -> History {
    let mut history = history(Shape::Sparse, Weights::Unit, 170, 3);
    history.snapshots.truncate(7);
    for (epoch, snapshot) in (0..).zip(&mut history.snapshots) {
        let spokes = (1..150).map(|node| (0, node));
        let spokes = spokes.chain((40 - epoch..167).map(|node| (node, 169)));
        snapshot.edges.extend(spokes.map(|spoke| (spoke, 1.0)));
    }
    history
}

#[test]
fn triangles_match_their_definition() {
    for history in histories(30).step_by(2).chain([with_hubs()]) {
        let rows = rows_by_epoch(&history, |graph, _| {
            let rows = triangles(&graph).0;
            rows.map(|(node, row)| (node, row.count, row.coefficient))
        });
        for (rows, snapshot) in rows.iter().zip(&history.snapshots) {
            let neighbors = neighbors(snapshot);
            let row = |(&node, list): (&Node, &BTreeSet<Node>)| {
                let closed = |other| neighbors[other].intersection(list).count();
                let twice: usize = list.iter().map(closed).sum();
                let pairs = (list.len() * list.len().saturating_sub(1)).max(1);
                (node, twice as u64 / 2, (twice as f64 / pairs as f64).into())
            };
            let expected: Vec<_> = neighbors.iter().map(row).collect();
            assert_eq!(*rows, expected, "{}", history.title);
        }
    }
}

fn check_similar(measure: Measure) {
    const TOP: usize = 3;
    for history in histories(30).step_by(4).chain([with_hubs()]) {
        let rows = rows_by_epoch(&history, move |graph, seeds| {
            let usual = graph.nodes.clone().filter(|node| node % 4 != 0);
            let sources = usual.concat(seeds.map(|seed| seed.node)).distinct();
            similar(&graph, sources, &Similar { measure, top: TOP })
        });
        for (rows, snapshot) in rows.iter().zip(&history.snapshots) {
            let neighbors = neighbors(snapshot);
            let circles = circles(&neighbors);
            let score = |node: Node, other: Node| {
                let common = neighbors[&node].intersection(&neighbors[&other]);
                let either = neighbors[&node].union(&neighbors[&other]);
                match measure {
                    Measure::Common => common.count() as f64,
                    Measure::Jaccard => common.count() as f64 / either.count() as f64,
                    Measure::AdamicAdar => {
                        let term = |middle| 1.0 / (neighbors[middle].len() as f64).ln();
                        common.map(term).sum()
                    }
                    Measure::Ego => {
                        let joins =
                            |middle: &&Node| circles[middle][&node] == circles[middle][&other];
                        common.filter(joins).count() as f64
                    }
                }
            };
            let mut expected = Vec::new();
            let is_source =
                |node: &Node| !node.is_multiple_of(4) || snapshot.seeds.contains_key(node);
            for (&node, list) in neighbors.iter().filter(|(node, _)| is_source(node)) {
                let others = neighbors
                    .keys()
                    .filter(|&other| *other != node && !list.contains(other));
                let mut best: Vec<_> = others
                    .map(|&other| Edge::new(node, other, score(node, other)))
                    .collect();
                best.retain(|edge| edge.weight.0 > 0.0);
                best.sort_by_key(|edge| (-edge.weight.0 * 1e8).round() as i64);
                expected.extend(best.into_iter().take(TOP));
            }
            expected.sort();
            assert_eq!(rows.len(), expected.len(), "{}", history.title);
            for (row, expected) in rows.iter().zip(expected) {
                assert_eq!(
                    (row.src, row.dst),
                    (expected.src, expected.dst),
                    "{}",
                    history.title
                );
                assert!((row.weight.0 - expected.weight.0).abs() < 1e-8, "{row:?}");
            }
        }
    }
}

#[test]
fn similar_by_common_neighbors() {
    check_similar(Measure::Common);
}

#[test]
fn similar_by_jaccard() {
    check_similar(Measure::Jaccard);
}

#[test]
fn similar_by_adamic_adar() {
    check_similar(Measure::AdamicAdar);
}

#[test]
fn similar_by_ego_networks() {
    check_similar(Measure::Ego);
}

#[test]
fn personas_split_by_ego_networks() {
    let persona = |node, first| Name::from(format!("{node}/{first}").as_str());
    for history in histories(30).skip(1).step_by(3).chain([with_hubs()]) {
        let rows = rows_by_epoch(&history, |graph, _| {
            let split = personas(&graph).graph;
            let edges = split.edges.clone();
            let edges = named(
                &split,
                edges.map(|edge| (edge.dst, (edge.src, edge.weight))),
            );
            let edges = named(
                &split,
                edges.map(|(dst, (src, weight))| (src, (dst, weight))),
            );
            let nodes = named(&split, split.nodes.clone().map(|node| (node, None)));
            edges.map(|(src, link)| (src, Some(link))).concat(nodes)
        });
        for (rows, snapshot) in rows.into_iter().zip(&history.snapshots) {
            let circles = circles(&neighbors(snapshot));
            let weight = |a, b| snapshot.edges.get(&(a, b)).unwrap_or(&0.0);
            let mut expected = BTreeSet::new();
            for (&node, circle) in &circles {
                expected.extend(circle.is_empty().then(|| (persona(node, node), None)));
                for (&other, &first) in circle {
                    let far = persona(other, circles[&other][&node]);
                    let link = (far, (weight(node, other) + weight(other, node)).into());
                    expected.insert((persona(node, first), None));
                    expected.insert((persona(node, first), (node < other).then_some(link)));
                }
            }
            assert_eq!(rows, Vec::from_iter(expected), "{}", history.title);
        }
    }
}
