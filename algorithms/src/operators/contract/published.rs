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

    /// Calls `give(node, cluster, diff)` for the nodes that come and go, and for those of `moved`
    /// that exist and whose `cluster` has changed.
    pub fn update(
        &mut self,
        nodes: &[(Node, isize)],
        moved: impl IntoIterator<Item = Node>,
        cluster: impl Fn(Node) -> Node,
        mut give: impl FnMut(Node, Node, isize),
    ) {
        self.0.cover(nodes.last().map_or(0, |last| last.0));
        for &(node, _) in nodes.iter().filter(|(_, diff)| *diff < 0) {
            give(node, self.0.take(node), -1);
        }
        for node in moved {
            let old = self.0[node];
            if old != NONE && old != cluster(node) {
                self.0[node] = cluster(node);
                give(node, old, -1);
                give(node, self.0[node], 1);
            }
        }
        for &(node, _) in nodes.iter().filter(|(_, diff)| *diff > 0) {
            self.0[node] = cluster(node);
            give(node, self.0[node], 1);
        }
    }
}
