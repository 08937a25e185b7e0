//! The input that every algorithm takes.

use differential_dataflow::VecCollection;
use differential_dataflow::operators::ThresholdTotal;
use serde::{Deserialize, Serialize};

use crate::{Name, NameIndex};

/// A node's number, below 2^31. Keep numbers compact: memory follows the largest one in use.
pub type Node = u32;

/// A float that collections can hold.
pub type Real = ordered_float::OrderedFloat<f64>;

/// A differential collection whose time is the epoch.
pub type Collection<'scope, D> = VecCollection<'scope, u64, D, isize>;

/// A weighted edge. Parallel edges add up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Edge {
    /// Where it starts.
    pub src: Node,
    /// Where it ends.
    pub dst: Node,
    /// Not negative, except for algorithms that say otherwise.
    pub weight: Real,
}

impl Edge {
    /// An edge from `src` to `dst`.
    pub fn new(src: Node, dst: Node, weight: f64) -> Self {
        let weight = weight.into();
        Self { src, dst, weight }
    }
}

/// A changing graph.
#[derive(Clone)]
pub struct Graph<'scope> {
    /// The edges. Both ends of each are in `nodes`.
    pub edges: Collection<'scope, Edge>,
    /// Each node, once.
    pub nodes: Collection<'scope, Node>,
    /// A distinct name for each node, seed and source. Ties fall to names, never to numbers.
    pub names: NameIndex<'scope>,
    /// Whether walks may follow an edge both ways.
    pub undirected: bool,
}

impl<'scope> Graph<'scope> {
    /// The directed graph of `edges`. A node exists while it has an edge, and its name is its number.
    pub fn new(edges: Collection<'scope, Edge>) -> Self {
        let ends = edges.clone().flat_map(|edge| [edge.src, edge.dst]);
        let nodes = ends.distinct_total();
        let names = NameIndex::new(nodes.clone().map(|node| (node, Name::from(node))));
        Self {
            edges,
            nodes,
            names,
            undirected: false,
        }
    }

    /// The same graph, with edges that lead both ways.
    pub fn undirected(self) -> Self {
        Self {
            undirected: true,
            ..self
        }
    }
}
