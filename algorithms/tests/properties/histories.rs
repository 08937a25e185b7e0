//! Seeded histories of a graph and its seeds.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use graphtide_algorithms::Node;

/// The input after one epoch.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub edges: BTreeMap<(Node, Node), f64>,
    /// A label and its weight, for each seed.
    pub seeds: BTreeMap<Node, (u32, f64)>,
}

impl Snapshot {
    pub fn nodes(&self) -> BTreeSet<Node> {
        self.edges
            .keys()
            .flat_map(|&(src, dst)| [src, dst])
            .collect()
    }

    /// Each edge in both directions, and each self-loop once.
    pub fn both_ways(&self) -> Vec<(Node, Node, f64)> {
        let mirrored = self
            .edges
            .iter()
            .filter(|((src, dst), _)| src != dst)
            .map(|(&(src, dst), &weight)| (dst, src, weight));
        self.one_way().into_iter().chain(mirrored).collect()
    }

    pub fn one_way(&self) -> Vec<(Node, Node, f64)> {
        self.edges
            .iter()
            .map(|(&(src, dst), &weight)| (src, dst, weight))
            .collect()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Sparse,
    Dense,
    Path,
    Star,
    Bridged,
    Bipartite,
    LoopsAndDeadEnds,
}

#[derive(Clone, Copy, Debug)]
pub enum Weights {
    Unit,
    Small,
    /// Zero, and from 1e-9 to 1e12.
    Extreme,
}

#[derive(Clone, Debug)]
pub struct History {
    pub title: String,
    pub snapshots: Vec<Snapshot>,
}

impl Shape {
    fn edge(self, nodes: u32, random: &mut Rng) -> (Node, Node) {
        let (a, b) = (random.u32(..nodes), random.u32(..nodes));
        match self {
            Self::Sparse => (a, b),
            Self::Dense => (a / 4, b / 4),
            Self::Path => (a, a + 1),
            Self::Star if random.bool() => (nodes / 2, b),
            Self::Star => (a, nodes / 2),
            Self::Bridged if random.u32(..12) == 0 => (a / 5 * 5, a / 5 * 5 + 5),
            Self::Bridged => (a, a / 5 * 5 + b % 5),
            Self::Bipartite => (a / 2 * 2, b / 2 * 2 + 1),
            Self::LoopsAndDeadEnds if random.u32(..4) == 0 => (a, a),
            Self::LoopsAndDeadEnds => (a.min(b), a.max(b)),
        }
    }

    /// How many random draws make a first epoch.
    fn draws(self, nodes: u32) -> u32 {
        match self {
            Self::Sparse | Self::Bipartite => nodes * 4 / 5,
            Self::Path => nodes * 4,
            _ => nodes * 2,
        }
    }
}

impl Weights {
    fn draw(self, random: &mut Rng) -> f64 {
        match self {
            Self::Unit => 1.0,
            Self::Small => f64::from(random.u32(1..6)) / 2.0,
            Self::Extreme => [0.0, 1e-9, 3e-9, 0.125, 1.0, 7.0, 1e12][random.usize(..7)],
        }
    }
}

/// Loads a graph, churns it in epochs of varied size, empties it and fills it again.
pub fn history(shape: Shape, weights: Weights, nodes: u32, seed: u64) -> History {
    let mut random = Rng::with_seed(seed);
    let (mut now, mut snapshots) = (Snapshot::default(), Vec::new());
    for epoch in 0..16 {
        let (changes, only_inserts) = match epoch {
            0 | 12 => (shape.draws(nodes), true),
            11 => (0, false),
            _ => ([0, 1, 1, 3, 10, nodes][random.usize(..6)], false),
        };
        if epoch == 11 {
            now.edges.clear();
        }
        for _ in 0..changes {
            let existing = now
                .edges
                .keys()
                .nth(random.usize(..=now.edges.len()))
                .copied();
            match (existing, if only_inserts { 0 } else { random.u32(..5) }) {
                (Some(edge), 2 | 3) => _ = now.edges.remove(&edge),
                (Some(edge), 4) => _ = now.edges.insert(edge, weights.draw(&mut random)),
                _ => {
                    _ = now
                        .edges
                        .insert(shape.edge(nodes, &mut random), weights.draw(&mut random))
                }
            }
        }
        for _ in 0..if epoch == 0 { 4 } else { random.usize(..3) / 2 } {
            if now.seeds.len() > 2 && epoch > 0 {
                now.seeds.pop_first();
            } else {
                now.seeds.insert(
                    random.u32(..nodes + 2),
                    (random.u32(..3), [1.0, 1.0, 0.5, -1.0][random.usize(..4)]),
                );
            }
        }
        snapshots.push(now.clone());
    }
    History {
        title: format!("{shape:?}, {weights:?} weights, {nodes} nodes, seed {seed}"),
        snapshots,
    }
}

/// Each shape with each kind of weights. `GRAPHTIDE_TEST_SEEDS` asks for more than one seed of each.
pub fn histories(nodes: u32) -> impl Iterator<Item = History> {
    use {Shape::*, Weights::*};
    let seeds = std::env::var("GRAPHTIDE_TEST_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    let shapes = [
        Sparse,
        Dense,
        Path,
        Star,
        Bridged,
        Bipartite,
        LoopsAndDeadEnds,
    ]
    .into_iter();
    let kinds = shapes.flat_map(|shape| [Unit, Small, Extreme].map(|weights| (shape, weights)));
    kinds
        .cycle()
        .take(21 * seeds)
        .zip(0..)
        .map(move |((shape, weights), seed)| history(shape, weights, nodes, seed))
}
