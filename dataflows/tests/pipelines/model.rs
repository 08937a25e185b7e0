//! Random changes, and what they should add up to.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::site::Table;

pub type Partition = BTreeSet<BTreeSet<String>>;

pub const HEADER: &str = "src,dst,weight,op\n";

pub struct Model {
    random: fastrand::Rng,
    nodes: u32,
    weights: HashMap<(u32, u32), u32>,
    /// Pairs to come back to.
    used: Vec<(u32, u32)>,
}

pub struct Change {
    pub src: u32,
    pub dst: u32,
    pub weight: u32,
    pub op: &'static str,
}

impl Model {
    pub fn new(seed: u64, nodes: u32) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            nodes,
            weights: HashMap::new(),
            used: Vec::new(),
        }
    }

    /// The graph stays sparse, so that one lost or doubled change is likely to alter a component.
    pub fn change(&mut self) -> Change {
        let random = &mut self.random;
        if self.used.len() < self.nodes as usize * 2 / 3 && random.bool() || self.used.is_empty() {
            self.used
                .push((random.u32(..self.nodes), random.u32(..self.nodes)));
        }
        let at = random.usize(..self.used.len());
        let (pair, weight) = (self.used[at], random.u32(1..3));
        let op = random
            .choice(["insert", "insert", "insert", "insert", "set", "delete"])
            .unwrap();
        match op {
            "insert" => *self.weights.entry(pair).or_default() += weight,
            "set" => _ = self.weights.insert(pair, weight),
            _ => _ = self.weights.remove(&self.used.swap_remove(at)),
        }
        Change {
            src: pair.0,
            dst: pair.1,
            weight,
            op,
        }
    }

    /// Lines to go under [`HEADER`].
    pub fn csv(&mut self, changes: usize) -> String {
        let line = |Change {
                        src,
                        dst,
                        weight,
                        op,
                    }| format!("{src},{dst},{weight},{op}\n");
        (0..changes).map(|_| line(self.change())).collect()
    }

    pub fn components(&self, min_weight: u32) -> Partition {
        components(
            self.weights
                .iter()
                .map(|(&(src, dst), &weight)| (src, dst, weight >= min_weight)),
        )
    }

    /// Holds `node,score` rows to PageRank's bound at the default damping and tolerance.
    #[track_caller]
    pub fn assert_pagerank(&self, table: &Table) {
        let mut out_weight = vec![0.0; self.nodes as usize];
        self.weights
            .iter()
            .for_each(|(pair, &weight)| out_weight[pair.0 as usize] += f64::from(weight));
        let mut scores = vec![0.15; self.nodes as usize];
        for _ in 0..100 {
            let before = std::mem::replace(&mut scores, vec![0.15; self.nodes as usize]);
            for (&(src, dst), &weight) in &self.weights {
                scores[dst as usize] +=
                    0.85 * before[src as usize] * f64::from(weight) / out_weight[src as usize];
            }
        }
        let nodes: BTreeSet<u32> = self
            .weights
            .keys()
            .flat_map(|pair| [pair.0, pair.1])
            .collect();
        let found: BTreeMap<u32, f64> = table
            .iter()
            .map(|row| (row[0].parse().unwrap(), row[1].parse().unwrap()))
            .collect();
        assert!(found.keys().eq(&nodes), "other nodes have scores");
        let error: f64 = found
            .iter()
            .map(|(&node, score)| (score - scores[node as usize]).abs())
            .sum();
        let total: f64 = nodes.iter().map(|&node| scores[node as usize]).sum();
        assert!(
            error <= total * 2e-3 / 0.15,
            "an error of {error} in {total}"
        );
    }
}

/// The components of edges that each join their ends or merely keep them in the graph.
pub fn components(edges: impl Iterator<Item = (u32, u32, bool)>) -> Partition {
    fn root(parents: &mut HashMap<u32, u32>, mut node: u32) -> u32 {
        while *parents.entry(node).or_insert(node) != node {
            let grandparent = parents[&parents[&node]];
            parents.insert(node, grandparent);
            node = grandparent;
        }
        node
    }
    let mut parents = HashMap::new();
    for (src, dst, joins) in edges {
        let (a, b) = (root(&mut parents, src), root(&mut parents, dst));
        if joins {
            parents.insert(a, b);
        }
    }
    let nodes: Vec<u32> = parents.keys().copied().collect();
    partition(
        &nodes
            .into_iter()
            .map(|node| vec![node.to_string(), root(&mut parents, node).to_string()])
            .collect(),
    )
}

/// The clusters of `node,cluster` rows.
pub fn partition(table: &Table) -> Partition {
    let mut clusters = BTreeMap::<_, BTreeSet<_>>::new();
    table
        .iter()
        .for_each(|row| _ = clusters.entry(&row[1]).or_default().insert(row[0].clone()));
    clusters.into_values().collect()
}

/// The clusters in brief, as in `a b | c`.
pub fn spelt(table: &Table) -> String {
    let clusters: Vec<_> = partition(table)
        .into_iter()
        .map(|cluster| Vec::from_iter(cluster).join(" "))
        .collect();
    clusters.join(" | ")
}
