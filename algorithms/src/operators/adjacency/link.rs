//! Changes to links.

use serde::{Deserialize, Serialize};

use crate::Node;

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
