//! The connected pieces of the labelled clusters, which are what is published.

use super::hierarchy::Hierarchy;
use super::ledger::Ledger;
use super::objective::Objective;
use crate::operators::contract::{Connectivity, Published};
use crate::operators::{Links, Local, NONE, Outbox, Output, Peers, Relinked, Sum};
use crate::{Node, Total};

/// A move can leave a cluster disconnected. Splitting it never lowers the objective, so the result
/// is the components of the links inside clusters.
pub struct Pieces {
    peers: Peers,
    connectivity: Connectivity,
    published: Published,
    pub ledger: Ledger,
    /// The weight of each node's links inside its cluster.
    inner: Local<Total>,
    /// Changes to the links inside clusters, and to the `inner` weights of any worker's nodes.
    inner_links: Links<i32>,
    inner_weights: Outbox<Vec<(Node, Total)>>,
}

impl Pieces {
    pub fn new(peers: Peers) -> Self {
        Self {
            connectivity: Connectivity::new(peers.clone()),
            published: Published::new(peers.partition()),
            ledger: Ledger::new(peers.clone()),
            inner: Local::new(peers.partition(), Total::ZERO),
            inner_links: Links::new(peers.partition()),
            inner_weights: peers.outbox(),
            peers,
        }
    }

    /// Notes that a link inside a cluster goes from weight `old` to `new`, and returns the difference.
    #[inline(always)]
    fn relink(&mut self, node: Node, neighbor: Node, old: Total, new: Total) -> Total {
        let count = i32::from(old.is_nil()) - i32::from(new.is_nil());
        if count != 0 && node != neighbor {
            self.inner_links.link(node, neighbor, count);
        }
        new.minus(old)
    }

    /// Adds to the weights of one of this worker's nodes, and of the piece that it is in so far.
    #[inline]
    fn reweigh(&mut self, node: Node, inner: Total, volume: Total) {
        self.inner[node] = self.inner[node].plus(inner);
        if let Some(piece) = self.published.cluster(node) {
            self.ledger.add(piece, inner, volume, 0);
        }
    }

    /// Follows changed `nodes`, links and labels, before the hierarchy settles them, and gives the
    /// rows that change.
    pub async fn update<O: Objective>(
        &mut self,
        hierarchy: &Hierarchy<O>,
        nodes: &[(Node, isize)],
        relinked: &Relinked<Total>,
        relabelled: &[Node],
        output: &Output<(Node, Node)>,
    ) {
        self.inner.cover(nodes.last().map_or(0, |last| last.0));
        self.follow_links(hierarchy, relinked);
        self.follow_labels(hierarchy, relabelled);
        for (node, weight) in self.peers.route(self.inner_weights.take()).await {
            self.reweigh(node, weight, Total::ZERO);
        }
        let moved = self.connectivity.update(self.inner_links.take()).await;
        let piece_of = |node| self.connectivity.component(node);
        self.published
            .update(nodes, moved, piece_of, |node, piece, diff| {
                let (inner, volume) = (self.inner[node], hierarchy.ground().nodes[node].volume);
                self.ledger
                    .add(piece, inner.times(diff), volume.times(diff), diff as i32);
                output.give((node, piece), diff);
            })
            .for_each(drop);
    }

    /// Under the old labels.
    fn follow_links<O: Objective>(&mut self, hierarchy: &Hierarchy<O>, relinked: &Relinked<Total>) {
        let (ground, old) = (hierarchy.ground(), &hierarchy.settled);
        for &node in relinked.started.iter().filter(|&&node| old[node] != NONE) {
            let links = ground
                .level
                .links
                .links(node)
                .filter(|link| old[link.0] == old[node]);
            let inner = links.fold(Total::ZERO, |sum, (other, weight)| {
                sum.plus(self.relink(node, other, Total::ZERO, weight))
            });
            self.reweigh(node, inner, ground.nodes[node].volume);
        }
        for link in &relinked.links {
            let inner = match old[link.node] == old[link.neighbor] {
                true => self.relink(link.node, link.neighbor, link.old, link.new),
                false => Total::ZERO,
            };
            self.reweigh(link.node, inner, link.new.minus(link.old));
        }
    }

    fn follow_labels<O: Objective>(&mut self, hierarchy: &Hierarchy<O>, relabelled: &[Node]) {
        let (ground, old, partition) = (
            hierarchy.ground(),
            &hierarchy.settled,
            self.peers.partition(),
        );
        let (links, new) = (&ground.level.links, &ground.labels.cluster);
        let has_moved = |&node: &Node| partition.owns(node) && old[node] != new[node];
        let moved: Vec<Node> = relabelled.iter().copied().filter(has_moved).collect();
        for (at, &node) in moved.iter().enumerate() {
            for &soon in links.look_ahead(&moved[at..], |&node| node) {
                new.prefetch(soon);
            }
            let mut inner = Total::ZERO;
            for (other, weight) in links.links(node) {
                let were_together = old[node] != NONE && old[node] == old[other];
                let (before, after) = match (were_together, new[node] == new[other]) {
                    (false, true) => (Total::ZERO, weight),
                    (true, false) => (weight, Total::ZERO),
                    _ => continue,
                };
                inner = inner.plus(self.relink(node, other, before, after));
                // A neighbour that has moved as well answers for its own half of the link.
                if old[other] == new[other] {
                    let change = self.relink(other, node, before, after);
                    self.inner_weights.send(other, (other, change));
                }
            }
            self.reweigh(node, inner, Total::ZERO);
        }
    }
}
