//! Each cluster's strongest neighbour, kept current without rescanning.

use serde::{Deserialize, Serialize};

use super::linkage::{Linkage, Pull, tie_break};
use crate::operators::{
    Adjacency, Global, Link, Links, Local, NONE, NodeSet, Peers, Pooled, Relinked, Sum,
};
use crate::{Name, Node, Total};

/// What a cluster's neighbours need to know of it. Every worker knows every cluster's.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[repr(Rust, packed(4))]
pub struct Outline {
    /// Zero if there is no such cluster.
    pub size: u32,
    /// Of the smallest member.
    pub fingerprint: u64,
}

impl Outline {
    /// Of a cluster of `size` nodes, of which `least` is the smallest.
    #[inline]
    pub fn new(size: u32, least: &Name) -> Self {
        let fingerprint = if size == 0 { 0 } else { least.fingerprint() };
        Self { size, fingerprint }
    }
}

#[derive(Clone, Copy)]
struct Best {
    neighbor: Node,
    pull: Pull,
}

pub struct Picks {
    linkage: Linkage,
    threshold: Total,
    min_size: u32,
    pub outlines: Global<Outline>,
    /// How many clusters there are.
    pub population: usize,
    best: Local<Best>,
    picked: Local<Node>,
    rescan: NodeSet,
    touched: NodeSet,
}

const NO_NEIGHBOR: Best = Best {
    neighbor: NONE,
    pull: Pull {
        weight: Total::ZERO,
        divisor: 1,
        tie: 0,
    },
};

impl Picks {
    pub fn new(peers: &Peers, linkage: Linkage, threshold: f64, min_size: Option<u32>) -> Self {
        let partition = peers.partition();
        Self {
            linkage,
            threshold: Total::of(threshold),
            min_size: min_size.unwrap_or(u32::MAX),
            outlines: Global::default(),
            population: 0,
            best: Local::new(partition, NO_NEIGHBOR),
            picked: Local::new(partition, NONE),
            rescan: NodeSet::new(partition),
            touched: NodeSet::new(partition),
        }
    }

    #[inline]
    fn pull(&self, node: Node, neighbor: Node, weight: Total) -> Pull {
        let (own, other) = (self.outlines[node], self.outlines[neighbor]);
        Pull {
            weight,
            divisor: self.linkage.divisor(own.size, other.size),
            tie: tie_break(own.fingerprint, other.fingerprint),
        }
    }

    #[inline]
    fn scan(&self, node: Node, links: &Adjacency<Total>) -> Best {
        let candidate = |(neighbor, weight)| Best {
            neighbor,
            pull: self.pull(node, neighbor, weight),
        };
        let candidates = links.links(node).map(candidate);
        let Some(weight) = links.common_weight() else {
            let better = |best: Best, next: Best| {
                if next.pull.beats(best.pull) {
                    next
                } else {
                    best
                }
            };
            return candidates.fold(NO_NEIGHBOR, better);
        };
        // Between equal weights a pull is one number, and the greatest is found without a branch.
        let rank = |Best { neighbor, pull }| {
            u128::from(!pull.divisor) << 96 | u128::from(pull.tie) << 32 | u128::from(neighbor)
        };
        let greatest = candidates.map(rank).max();
        greatest.map_or(NO_NEIGHBOR, |rank| candidate((rank as Node, weight)))
    }

    /// Weighs one changed link against the node's best. Only a weakened best needs a rescan.
    fn consider(&mut self, node: Node, neighbor: Node, weight: Total) {
        let (best, pull) = (self.best[node], self.pull(node, neighbor, weight));
        if !weight.is_nil() && pull.beats(best.pull) {
            self.best[node] = Best { neighbor, pull };
            self.touched.insert(node);
        } else if neighbor == best.neighbor && pull != best.pull {
            self.rescan.insert(node);
        }
    }

    /// Follows changed links and the `outlines` of all workers. Returns the changes to the graph of picks.
    pub async fn update(
        &mut self,
        links: &Adjacency<Total>,
        relinked: &Relinked<Total>,
        outlines: Pooled<(Node, Outline)>,
        peers: &Peers,
    ) -> Links<i32> {
        let mut news = peers.outbox();
        let last = outlines.lasts().map(|last| last.0).max().unwrap_or(0);
        self.outlines.cover(last);
        self.best.cover(last);
        self.picked.cover(last);
        for &(node, new) in outlines.iter() {
            let old = std::mem::replace(&mut self.outlines[node], new);
            self.population =
                self.population + usize::from(new.size > 0) - usize::from(old.size > 0);
            if !peers.partition().owns(node) || old.size == 0 {
                continue;
            }
            self.touched.insert(node);
            let renamed = old.fingerprint != new.fingerprint;
            if renamed || self.linkage == Linkage::CutSparsity {
                self.rescan.insert(node);
            }
            if renamed || matches!(self.linkage, Linkage::Average | Linkage::CutSparsity) {
                links.links(node).for_each(|(other, weight)| {
                    news.send(
                        other,
                        Link {
                            node: other,
                            neighbor: node,
                            weight,
                        },
                    )
                });
            }
        }
        drop(outlines);
        self.rescan.extend(relinked.started.iter().copied());
        relinked
            .links
            .iter()
            .for_each(|link| self.consider(link.node, link.neighbor, link.new));
        peers
            .route(news)
            .await
            .into_iter()
            .for_each(|link| self.consider(link.node, link.neighbor, link.weight));
        let rescanned = self.rescan.take();
        for (at, &node) in rescanned.iter().enumerate() {
            for &soon in links.look_ahead(&rescanned[at..], |&node| node) {
                self.outlines.prefetch(soon);
            }
            self.best[node] = self.scan(node, links);
            self.touched.insert(node);
        }

        let mut picks = Links::new(peers.partition());
        for node in self.touched.take() {
            let (best, size) = (self.best[node], self.outlines[node].size);
            let new =
                if size < self.min_size && self.linkage.reaches(best.pull, size, self.threshold) {
                    best.neighbor
                } else {
                    NONE
                };
            let old = std::mem::replace(&mut self.picked[node], new);
            for (neighbor, weight) in [(old, -1), (new, 1)]
                .into_iter()
                .filter(|pick| pick.0 != NONE && old != new)
            {
                picks.link(node, neighbor, weight);
                picks.link_back(node, neighbor, weight);
            }
        }
        picks
    }
}
