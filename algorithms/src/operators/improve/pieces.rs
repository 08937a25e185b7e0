//! The connected pieces of the labelled clusters, which are what is published, and their objective.

use super::hierarchy::Hierarchy;
use super::objective::{Objective, Stats};
use crate::operators::contract::Connectivity;
use crate::operators::{Accumulator, Links, Local, NONE, NodeSet, Peers, Relinked, Sum};
use crate::{Node, Total};

/// A float sum that keeps what each addition rounds away, so that a long stream does not drift.
#[derive(Clone, Copy, Default)]
struct Compensated {
    sum: f64,
    lost: f64,
}

impl Compensated {
    fn add(&mut self, value: f64) {
        let sum = self.sum + value;
        let (large, small) = if self.sum.abs() >= value.abs() {
            (self.sum, value)
        } else {
            (value, self.sum)
        };
        (self.sum, self.lost) = (sum, self.lost + (large - sum + small));
    }
}

/// A move can leave a cluster disconnected. Splitting it never lowers the objective, so the result
/// is the components of the links inside clusters.
pub struct Pieces {
    peers: Peers,
    pub connectivity: Connectivity,
    inner_links: Links<i32>,
    inner_weights: Accumulator<Total>,
    /// Each node's piece, and what it has brought to it.
    counted: Local<(Node, Stats)>,
    recount: NodeSet,
    /// At the owner of each piece.
    stats: Local<Stats>,
    terms: [Compensated; 2],
}

impl Pieces {
    pub fn new(peers: Peers) -> Self {
        Self {
            connectivity: Connectivity::new(peers.clone()),
            inner_links: Links::new(peers.partition()),
            inner_weights: Accumulator::default(),
            counted: Local::new(peers.partition(), (NONE, Stats::default())),
            recount: NodeSet::new(peers.partition()),
            stats: Local::new(peers.partition(), Stats::default()),
            terms: Default::default(),
            peers,
        }
    }

    /// Notes that a link inside a cluster goes from weight `old` to `new`.
    #[inline]
    fn change(&mut self, node: Node, neighbor: Node, old: Total, new: Total) {
        self.inner_weights.add(node, new.minus(old));
        let weight = i32::from(old.is_nil()) - i32::from(new.is_nil());
        if weight != 0 && node != neighbor {
            self.inner_links.link(node, neighbor, weight);
        }
    }

    /// Follows changed links and labels, before the hierarchy settles them. Returns this worker's
    /// nodes that have changed piece.
    pub async fn update<O: Objective>(
        &mut self,
        hierarchy: &Hierarchy<O>,
        relinked: &Relinked<Total>,
        relabelled: &[Node],
    ) -> Vec<Node> {
        let (ground, old, nil) = (hierarchy.ground(), &hierarchy.settled, Total::default());
        let (links, new) = (&ground.level.links, &ground.labels.cluster);
        let were_together = |node, other| old[node] != NONE && old[node] == old[other];
        for &node in relinked.started.iter().filter(|&&node| old[node] != NONE) {
            links
                .links(node)
                .filter(|link| were_together(node, link.0))
                .for_each(|(other, weight)| self.change(node, other, nil, weight));
        }
        for link in relinked
            .links
            .iter()
            .filter(|link| were_together(link.node, link.neighbor))
        {
            self.change(link.node, link.neighbor, link.old, link.new);
        }
        let partition = self.peers.partition();
        for &node in relabelled
            .iter()
            .filter(|&&node| partition.owns(node) && old[node] != new[node])
        {
            self.recount.insert(node);
            for (other, weight) in links
                .links(node)
                .filter(|link| were_together(node, link.0) != (new[node] == new[link.0]))
            {
                let (before, after) = if new[node] == new[other] {
                    (nil, weight)
                } else {
                    (weight, nil)
                };
                self.change(node, other, before, after);
                if old[other] == new[other] {
                    self.change(other, node, before, after);
                }
            }
        }
        let moved = self.connectivity.update(self.inner_links.take()).await;
        self.recount
            .extend(moved.iter().copied().chain(relinked.nodes()));
        self.recount_pieces(hierarchy).await;
        moved
    }

    async fn recount_pieces<O: Objective>(&mut self, hierarchy: &Hierarchy<O>) {
        let mut weights = self.peers.outbox();
        self.inner_weights
            .drain(|node, weight| weights.send(node, (node, weight)));
        let mut changes = self.peers.outbox();
        for (node, weight) in self.peers.route(weights).await {
            let (piece, stats) = &mut self.counted[node];
            stats.inner = stats.inner.plus(weight);
            if *piece != NONE {
                changes.send(*piece, (*piece, Stats::inside(weight)));
            }
        }
        for node in self.recount.take() {
            let (old_piece, old) = self.counted[node];
            let new = Stats {
                inner: old.inner,
                ..hierarchy.ground().nodes[node]
            };
            let piece = if new.size == 0 {
                NONE
            } else {
                self.connectivity.component(node)
            };
            self.counted[node] = (piece, new);
            for (piece, change) in [(old_piece, old.negated()), (piece, new)]
                .into_iter()
                .filter(|change| change.0 != NONE)
            {
                changes.send(piece, (piece, change));
            }
        }
        // Halfway through its changes a piece's stats may make no sense, so each is scored once.
        for (piece, change) in self.peers.route(changes).await {
            if self.recount.insert(piece) {
                self.score(hierarchy, piece, -1.0);
            }
            self.stats[piece] = self.stats[piece].plus(change);
        }
        self.recount
            .take()
            .into_iter()
            .for_each(|piece| self.score(hierarchy, piece, 1.0));
    }

    fn score<O: Objective>(&mut self, hierarchy: &Hierarchy<O>, piece: Node, sign: f64) {
        let terms = hierarchy.scorer.terms(self.stats[piece]);
        self.terms
            .iter_mut()
            .zip(terms)
            .for_each(|(sum, term)| sum.add(sign * term));
    }

    /// The objective of all pieces, given the `scales` of its terms.
    pub async fn objective(&self, scales: [f64; 2]) -> f64 {
        let [reward, penalty] = self.terms.map(|term| term.sum + term.lost);
        self.peers
            .share(reward * scales[0] - penalty * scales[1])
            .await
            .iter()
            .sum()
    }
}
