//! Changes to links: on their way to an adjacency, and as it reports them.

use serde::{Deserialize, Serialize};

use super::weights::{Weight, Weights};
use crate::Node;
use crate::operators::{Batch, Outbox};

/// An amount to add to the link from `node` to `neighbor`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Link<W> {
    /// The end that stores the link.
    pub node: Node,
    /// The other end.
    pub neighbor: Node,
    /// The amount.
    pub weight: W,
}

/// The net change to one link. Zero means absent.
#[derive(Clone, Copy, Debug)]
pub struct LinkChange<W> {
    /// The end that stores the link.
    pub node: Node,
    /// The other end.
    pub neighbor: Node,
    /// Its weight before.
    pub old: W,
    /// Its weight now.
    pub new: W,
}

/// What [`Adjacency::apply`] changed.
#[derive(Default)]
pub struct Relinked<W> {
    /// Nodes that had no link before. All their links are new, and none is listed in `links`.
    pub started: Vec<Node>,
    /// The changes to other nodes, ordered by node.
    pub links: Vec<LinkChange<W>>,
}

impl<W> Relinked<W> {
    /// `links`, a node at a time.
    pub fn by_node(&self) -> impl Iterator<Item = (Node, &[LinkChange<W>])> {
        self.links
            .chunk_by(|a, b| a.node == b.node)
            .map(|changes| (changes[0].node, changes))
    }

    /// Each node with a change.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.started
            .iter()
            .copied()
            .chain(self.by_node().map(|(node, _)| node))
    }
}

impl<W: Weight> Links<W> {
    /// Addresses a link to the worker that stores it.
    #[inline(always)]
    pub fn link(&mut self, node: Node, neighbor: Node, weight: W) {
        self.send(
            node,
            Link {
                node,
                neighbor,
                weight,
            },
        );
    }
}

/// Links on their way to the workers that store them.
pub type Links<W> = Outbox<LinkBatch<W>>;

/// Links, stored by column.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinkBatch<W> {
    #[serde(with = "crate::operators::as_bytes")]
    pub(super) ends: Vec<[Node; 2]>,
    pub(super) weights: Weights<W>,
}

impl<W: Weight> LinkBatch<W> {
    /// The links, in order.
    pub fn iter(&self) -> impl Iterator<Item = Link<W>> {
        self.ends
            .iter()
            .enumerate()
            .map(|(at, &[node, neighbor])| Link {
                node,
                neighbor,
                weight: self.weights.get(at),
            })
    }
}

impl<W: Weight> Batch for LinkBatch<W> {
    type Item = Link<W>;

    fn starting_with(link: Link<W>, capacity: usize) -> Self {
        Self {
            ends: Vec::starting_with([link.node, link.neighbor], capacity),
            weights: Weights::Uniform(link.weight),
        }
    }

    #[inline(always)]
    fn push(&mut self, link: Link<W>) {
        self.ends.push([link.node, link.neighbor]);
        self.weights
            .set(self.ends.len() - 1, link.weight, &self.ends);
    }

    #[inline]
    fn count(&self) -> usize {
        self.ends.len()
    }
}
