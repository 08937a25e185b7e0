//! Well-known sequential programs over compressed rows: the baselines where no library has the
//! algorithm, and the references that answers are checked against.

mod affinity;
mod diffusion;
pub mod louvain;

use crate::input::Graph;
use crate::{Algorithm, Options};

/// `key` is the source, label or level, and `value` the score or cluster.
#[derive(Clone, Copy)]
pub struct Row {
    pub node: u32,
    pub key: u32,
    pub value: f64,
}

/// Each node's links. Parallel links are not merged.
#[derive(Default)]
pub struct Links {
    starts: Vec<usize>,
    targets: Vec<u32>,
    /// Empty if all are 1.
    weights: Vec<f64>,
}

impl Links {
    fn nodes(&self) -> usize {
        self.starts.len() - 1
    }

    fn targets(&self, node: usize) -> &[u32] {
        &self.targets[self.starts[node]..self.starts[node + 1]]
    }

    fn of(&self, node: usize) -> impl Iterator<Item = (usize, f64)> {
        (self.starts[node]..self.starts[node + 1]).map(|at| {
            (
                self.targets[at] as usize,
                self.weights.get(at).copied().unwrap_or(1.0),
            )
        })
    }

    /// The graph of `count` clusters, with the links inside each as its self-loop.
    fn contract(&self, cluster: &[u32], count: usize) -> Self {
        let mut order: Vec<u32> = (0..self.nodes() as u32).collect();
        order.sort_unstable_by_key(|&node| cluster[node as usize]);
        let (mut contracted, mut sums) = (
            Self {
                starts: vec![0],
                ..Self::default()
            },
            Sums::new(count),
        );
        for members in order.chunk_by(|&a, &b| cluster[a as usize] == cluster[b as usize]) {
            members
                .iter()
                .flat_map(|&node| self.of(node as usize))
                .for_each(|(other, weight)| sums.add(cluster[other], weight));
            for (other, weight) in sums.drain() {
                contracted.targets.push(other);
                contracted.weights.push(weight);
            }
            contracted.starts.push(contracted.targets.len());
        }
        contracted
    }
}

/// Sums by small key, emptied in time proportional to the keys used.
struct Sums {
    sums: Vec<f64>,
    keys: Vec<u32>,
}

impl Sums {
    fn new(keys: usize) -> Self {
        Self {
            sums: vec![0.0; keys],
            keys: Vec::new(),
        }
    }

    fn add(&mut self, key: u32, weight: f64) {
        if self.sums[key as usize] == 0.0 {
            self.keys.push(key);
        }
        self.sums[key as usize] += weight;
    }

    fn drain(&mut self) -> impl Iterator<Item = (u32, f64)> {
        self.keys
            .drain(..)
            .map(|key| (key, std::mem::take(&mut self.sums[key as usize])))
            .filter(|sum| sum.1 != 0.0)
    }
}

/// The links that the algorithm walks; for PageRank, those into each node.
pub fn links(options: &Options, graph: &Graph) -> Links {
    use Algorithm::*;
    let walks = matches!(options.algorithm, Pagerank | Ppr);
    let loop_copies = match options.algorithm {
        Pagerank | Ppr => 1,
        Components | Labels | Affinity => 0,
        Coconductance | Modularity | Correlation => 2,
    };
    let for_each = |visit: &mut dyn FnMut(u32, u32, usize)| {
        for (edge, &(src, dst)) in graph.edges.iter().enumerate() {
            let (src, dst) = if options.algorithm == Pagerank {
                (dst, src)
            } else {
                (src, dst)
            };
            let copies = if src == dst {
                loop_copies
            } else {
                1 + usize::from(options.undirected || !walks)
            };
            [(src, dst), (dst, src)][..copies]
                .iter()
                .for_each(|&(node, other)| visit(node, other, edge));
        }
    };
    let mut starts = vec![0; graph.names.len() + 2];
    for_each(&mut |node, _, _| starts[node as usize + 2] += 1);
    (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
    let count = starts.pop().expect("not empty");
    let (mut targets, mut weights) = (
        vec![0; count],
        vec![0.0; if graph.weights.is_empty() { 0 } else { count }],
    );
    for_each(&mut |node, other, edge| {
        let at = &mut starts[node as usize + 1];
        targets[*at] = other;
        weights
            .get_mut(*at)
            .into_iter()
            .for_each(|weight| *weight = graph.weight(edge));
        *at += 1;
    });
    Links {
        starts,
        targets,
        weights,
    }
}

/// Each node's component, numbered from 0, and their number; by union-find.
fn components(nodes: usize, edges: impl Iterator<Item = (u32, u32)>) -> (Vec<u32>, usize) {
    let mut parent: Vec<u32> = (0..nodes as u32).collect();
    let root = |parent: &mut [u32], mut node: u32| {
        while parent[node as usize] != node {
            parent[node as usize] = parent[parent[node as usize] as usize];
            node = parent[node as usize];
        }
        node
    };
    for (a, b) in edges {
        let (a, b) = (root(&mut parent, a), root(&mut parent, b));
        parent[a.max(b) as usize] = a.min(b);
    }
    let mut count = 0;
    for node in 0..nodes {
        let is_root = parent[node] as usize == node;
        parent[node] = if is_root {
            count
        } else {
            parent[parent[node] as usize]
        };
        count += u32::from(is_root);
    }
    (parent, count as usize)
}

/// The rows of the algorithm: at graphtide's default accuracy, or far closer if `as_reference`.
pub fn run(
    options: &Options,
    graph: &Graph,
    links: &Links,
    seeds: &[(u32, u32)],
    as_reference: bool,
) -> Vec<Row> {
    let nodes = graph.nodes();
    let rows = |key, value: &dyn Fn(usize) -> f64| {
        nodes
            .iter()
            .map(|&node| Row {
                node,
                key,
                value: value(node as usize),
            })
            .collect::<Vec<_>>()
    };
    let clusters = |key, cluster: &[u32]| rows(key, &|node| cluster[node].into());
    match options.algorithm {
        Algorithm::Components => {
            clusters(0, &components(links.nodes(), graph.edges.iter().copied()).0)
        }
        Algorithm::Pagerank => {
            let scores = diffusion::pagerank(links, if as_reference { 1e-6 } else { 1e-3 });
            rows(0, &|node| scores[node])
        }
        Algorithm::Ppr if as_reference => seeds
            .iter()
            .flat_map(|seed| diffusion::ppr(links, seed.0, options.epsilon / 10.0, usize::MAX))
            .collect(),
        Algorithm::Ppr => seeds
            .iter()
            .flat_map(|seed| diffusion::ppr(links, seed.0, options.epsilon, 32))
            .collect(),
        Algorithm::Labels => diffusion::labels(
            links,
            seeds,
            if as_reference { 1e-4 } else { 1e-3 },
            as_reference,
        ),
        Algorithm::Affinity => (1..)
            .zip(affinity::levels(links, &graph.names, options.levels))
            .flat_map(|(level, cluster)| clusters(level, &cluster))
            .collect(),
        _ => clusters(
            0,
            &louvain::cluster(links, louvain::Objective::new(options, links)),
        ),
    }
}
