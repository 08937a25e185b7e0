//! Turns "these nodes may have moved" into updates of a clustering.

use crate::Node;
use crate::operators::{Local, NONE, Partition};

/// The cluster last given out for each of one worker's nodes.
pub struct Published(Local<Node>);

impl Published {
    pub fn new(partition: Partition) -> Self {
        Self(Local::new(partition, NONE))
    }

    /// The cluster last given out for a node, if it exists.
    #[inline]
    pub fn cluster(&self, node: Node) -> Option<Node> {
        Some(self.0[node]).filter(|&cluster| cluster != NONE)
    }

    /// Makes room up to `node`.
    pub fn cover(&mut self, node: Node) {
        self.0.cover(node);
    }

    /// Calls `give(node, cluster, diff)` if the node's cluster is new. `NONE` is no cluster.
    #[inline]
    pub fn set(&mut self, node: Node, new: Node, mut give: impl FnMut(Node, Node, isize)) {
        let old = std::mem::replace(&mut self.0[node], new);
        for (cluster, diff) in [(old, -1), (new, 1)] {
            if cluster != NONE && old != new {
                give(node, cluster, diff);
            }
        }
    }

    /// Sets the `cluster` of the `nodes` that come and go, and of those `moved` that exist. It is
    /// lazy, with a step for each node.
    pub fn update(
        &mut self,
        nodes: &[(Node, isize)],
        moved: Vec<Node>,
        cluster: impl Fn(Node) -> Node,
        mut give: impl FnMut(Node, Node, isize),
    ) -> impl Iterator<Item = ()> {
        self.cover(nodes.last().map_or(0, |last| last.0));
        let stayers = moved.into_iter().map(|node| (node, 0));
        nodes
            .iter()
            .copied()
            .chain(stayers)
            .map(move |(node, diff)| {
                let exists = diff > 0 || diff == 0 && self.0[node] != NONE;
                self.set(node, if exists { cluster(node) } else { NONE }, &mut give);
            })
    }
}
