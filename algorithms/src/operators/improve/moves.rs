//! Local moves in synchronous rounds.
//!
//! Awake nodes propose their best moves, which are ranked by gain. Each proposer then assumes the
//! worst of the neighbours that outrank it: that they move if that hurts it, and stay if that does.
//! Every worker goes through the proposals in order, and accepts those that still gain. The true
//! gain can only be greater, so every round improves the objective, and a large cluster can take
//! and give any number of nodes at once.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::clustering::{Assignment, Clusters};
use super::objective::{Objective, Scorer, Stats};
use crate::operators::{Accumulator, Adjacency, Global, Local, NONE, Peers, Sum};
use crate::{Node, Total};

/// A node looks again once this share of its links' weight has been disturbed.
const PATIENCE_DIVISOR: i128 = 16;

/// A proposal stands while it gains this share of what it promised; below that, another cluster
/// may have become the better choice.
const STILL_WORTHWHILE: f64 = 0.5;

/// With more nodes awake than this, they take turns, so that fewer proposals spoil one another.
const CROWD: usize = 2048;
const TURNS: u64 = 3;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Proposal {
    node: Node,
    /// `NONE` for a new cluster.
    to: Node,
    gain: f64,
    stats: Stats,
    weight_to_old: Total,
    weight_to_new: Total,
}

impl Proposal {
    /// Greater goes first.
    fn rank(&self) -> (u64, i64) {
        (self.gain.to_bits(), self.stats.fingerprint)
    }
}

/// What its neighbours need to know of a node that may move in this round.
#[derive(Clone, Copy)]
struct Intent {
    /// Its place in the ranking, from 0; `NONE` if it has no part in the round.
    place: u32,
    /// The cluster that it wants to join or, once it has moved, the one that it left.
    cluster: Node,
}

const IDLE: Intent = Intent {
    place: NONE,
    cluster: NONE,
};

/// One clustering of one level, open for moves.
pub struct Board<'a> {
    pub links: &'a Adjacency<Total>,
    pub nodes: &'a Local<Stats>,
    pub clusters: &'a mut Clusters,
    pub assignment: &'a mut Assignment,
    /// If given, a node sees only the neighbours that share its value here.
    pub within: Option<&'a Global<Node>>,
    /// If given, moves disturb only the nodes that are marked here.
    pub audience: Option<&'a Global<bool>>,
}

/// Scratch space for moves, shared by all levels.
pub struct Mover {
    peers: Peers,
    weights: Accumulator<Total>,
    intents: Global<Intent>,
}

impl Mover {
    pub fn new(peers: Peers) -> Self {
        Self {
            peers,
            weights: Accumulator::default(),
            intents: Global::new(IDLE),
        }
    }

    /// Moves nodes until none is awake.
    pub async fn improve<O: Objective>(&mut self, board: &mut Board<'_>, scorer: &Scorer<O>) {
        loop {
            let awake: usize = self
                .peers
                .share(board.assignment.awake.count())
                .await
                .iter()
                .sum();
            if awake == 0 {
                return;
            }
            let turns = if awake > CROWD { TURNS } else { 1 };
            let mut waiting = vec![Vec::new(); turns as usize];
            for node in board.assignment.awake.take() {
                waiting[((board.nodes[node].fingerprint as u64 >> 32) % turns) as usize].push(node);
            }
            for nodes in waiting {
                self.round(nodes, board, scorer).await;
            }
        }
    }

    async fn round<O: Objective>(
        &mut self,
        nodes: Vec<Node>,
        board: &mut Board<'_>,
        scorer: &Scorer<O>,
    ) {
        let mut own = Vec::new();
        for node in nodes {
            // Whatever has disturbed it while it waited for its turn, it sees now.
            board.assignment.awake.remove(node);
            own.extend(self.propose(node, board, scorer));
        }
        let shared = self.peers.share(Arc::new(own)).await;
        let workers = shared.iter().enumerate();
        let mut ranking: Vec<_> = workers
            .flat_map(|(worker, proposals)| {
                proposals
                    .iter()
                    .zip(0..)
                    .map(move |(proposal, at)| (proposal.rank(), worker as u32, at as u32))
            })
            .collect();
        if ranking.is_empty() {
            return;
        }
        ranking.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.0));
        for (place, &(_, worker, at)) in (0..).zip(&ranking) {
            let proposal = &shared[worker as usize][at as usize];
            self.intents[proposal.node] = Intent {
                place,
                cluster: proposal.to,
            };
        }
        let worst = shared[self.peers.partition().index()]
            .iter()
            .map(|proposal| self.worst_weights(proposal, board));
        let worst = self.peers.share(Arc::new(worst.collect::<Vec<_>>())).await;

        let mut moved = Vec::new();
        for (_, worker, at) in ranking {
            let (weight_to_old, weight_to_new) = worst[worker as usize][at as usize];
            let proposal = Proposal {
                weight_to_old,
                weight_to_new,
                ..shared[worker as usize][at as usize]
            };
            let (from, to) = (
                board.clusters.get(board.assignment.cluster[proposal.node]),
                board.clusters.get(proposal.to),
            );
            let gain = scorer.rise(from, proposal.stats.linked_by(weight_to_old).negated())
                + scorer.rise(to, proposal.stats.linked_by(weight_to_new));
            if gain > proposal.gain * STILL_WORTHWHILE && (to.size > 0 || proposal.to == NONE) {
                self.accept(proposal, board, &mut moved);
            } else {
                self.intents[proposal.node] = IDLE;
                if self.peers.partition().owns(proposal.node) {
                    board.assignment.awake.insert(proposal.node);
                }
            }
        }
        self.finish_round(moved, board).await;
    }

    /// Puts each of this worker's `nodes` in a cluster of its own, whatever that costs, and wakes it.
    pub async fn isolate(&mut self, nodes: impl IntoIterator<Item = Node>, board: &mut Board<'_>) {
        let mut proposals = Vec::new();
        for node in nodes {
            let stats = board.nodes[node];
            board.assignment.awake.insert(node);
            if stats.size < board.clusters.get(board.assignment.cluster[node]).size {
                proposals.push(Proposal {
                    node,
                    to: NONE,
                    gain: 0.0,
                    stats,
                    weight_to_old: Total::ZERO,
                    weight_to_new: Total::ZERO,
                });
            }
        }
        let (proposals, mut moved) = (self.peers.pool(proposals).await, Vec::new());
        if !proposals.is_empty() {
            proposals
                .into_iter()
                .for_each(|proposal| self.accept(proposal, board, &mut moved));
            self.finish_round(moved, board).await;
        }
    }

    #[inline]
    fn propose<O: Objective>(
        &mut self,
        node: Node,
        board: &mut Board<'_>,
        scorer: &Scorer<O>,
    ) -> Option<Proposal> {
        let (stats, cluster) = (board.nodes[node], &board.assignment.cluster);
        if stats.size == 0 {
            return None;
        }
        let (old, mut all, mut weight_to_old) = (cluster[node], Total::ZERO, Total::ZERO);
        let within = board.within.map(|labels| (labels, labels[node]));
        for (other, weight) in board.links.links(node).filter(|link| link.0 != node) {
            all = all.plus(weight.magnitude());
            if within.is_none_or(|(labels, label)| labels[other] == label) {
                self.weights.add(cluster[other], weight);
            }
        }
        board.assignment.patience[node] = all.divided_by(PATIENCE_DIVISOR);

        // Candidates are compared in floats; only the best is then weighed exactly.
        let (shape, mut best) = (stats.shape(), (f64::NEG_INFINITY, NONE, Total::ZERO));
        let tie = |other| (board.clusters.get(other).fingerprint ^ stats.fingerprint) as u64;
        self.weights.drain(|other, weight| {
            if other == old {
                weight_to_old = weight;
            } else if weight > Total::ZERO {
                let rise = scorer.rough_rise(board.clusters.shape(other), shape, weight);
                if rise > best.0 || rise == best.0 && tie(other) > tie(best.1) {
                    best = (rise, other, weight);
                }
            }
        });
        let rise = |to, weight| {
            (
                scorer.rise(board.clusters.get(to), stats.linked_by(weight)),
                to,
                weight,
            )
        };
        let (alone, joining) = (rise(NONE, Total::ZERO), rise(best.1, best.2));
        let (rise, to, weight_to_new) = if joining.0 > alone.0 { joining } else { alone };
        let gain = rise
            + scorer.rise(
                board.clusters.get(old),
                stats.linked_by(weight_to_old).negated(),
            );
        (gain > 0.0).then_some(Proposal {
            node,
            to,
            gain,
            stats,
            weight_to_old,
            weight_to_new,
        })
    }

    /// The most weight that a proposer can have to its old cluster when its turn comes, and the
    /// least to its new one.
    fn worst_weights(&self, proposal: &Proposal, board: &Board<'_>) -> (Total, Total) {
        let (
            &Proposal {
                node,
                to,
                mut weight_to_old,
                mut weight_to_new,
                ..
            },
            cluster,
        ) = (proposal, &board.assignment.cluster);
        let (from, place) = (cluster[node], self.intents[node].place);
        for (other, weight) in board
            .links
            .links(node)
            .filter(|link| self.intents[link.0].place < place)
        {
            // A friend that leaves a cluster lowers the weight to it, and so does an enemy that joins.
            let (leaves, joins) = (cluster[other], self.intents[other].cluster);
            let (lowered, raised) = if weight > Total::ZERO {
                (leaves, joins)
            } else {
                (joins, leaves)
            };
            if lowered == to && to != NONE {
                weight_to_new = weight_to_new.minus(weight.magnitude());
            }
            if raised == from {
                weight_to_old = weight_to_old.plus(weight.magnitude());
            }
        }
        (weight_to_old, weight_to_new)
    }

    /// Moves a node, on the word of its proposal.
    fn accept(
        &mut self,
        proposal: Proposal,
        board: &mut Board<'_>,
        moved: &mut Vec<(Node, Total, Total)>,
    ) {
        let Proposal {
            node,
            stats,
            weight_to_old,
            weight_to_new,
            ..
        } = proposal;
        let from = board.assignment.cluster[node];
        let to = if proposal.to == NONE {
            board.clusters.open()
        } else {
            proposal.to
        };
        board
            .clusters
            .add(from, stats.linked_by(weight_to_old).negated());
        board.clusters.add(to, stats.linked_by(weight_to_new));
        board.assignment.assign(node, to);
        self.intents[node] = Intent {
            place: 0,
            cluster: from,
        };
        moved.push((node, weight_to_old, weight_to_new));
    }

    /// Replaces the assumed inner weights by the true ones, and disturbs the neighbours.
    async fn finish_round(&mut self, moved: Vec<(Node, Total, Total)>, board: &mut Board<'_>) {
        let (partition, cluster) = (self.peers.partition(), &board.assignment.cluster);
        let mut corrections = Vec::new();
        for &(node, assumed_old, assumed_new) in
            moved.iter().filter(|moved| partition.owns(moved.0))
        {
            let (from, to) = (self.intents[node].cluster, cluster[node]);
            let (mut old_error, mut new_error) = (
                assumed_old.plus(assumed_old),
                assumed_new.plus(assumed_new).negated(),
            );
            for (other, weight) in board.links.links(node).filter(|link| link.0 != node) {
                // A neighbour that moved as well answers for its own half of the link.
                let (intent, now) = (self.intents[other], cluster[other]);
                let (before, counted) = if intent.place == NONE {
                    (now, weight.plus(weight))
                } else {
                    (intent.cluster, weight)
                };
                if before == from {
                    old_error = old_error.minus(counted);
                }
                if now == to {
                    new_error = new_error.plus(counted);
                }
                let hears = board
                    .within
                    .is_none_or(|labels| labels[other] == labels[node])
                    && board.audience.is_none_or(|hears| hears[other]);
                if hears && (now != to || weight < Total::ZERO) {
                    self.weights.add(other, weight.magnitude());
                }
            }
            corrections.extend(
                [(from, old_error), (to, new_error)]
                    .into_iter()
                    .filter(|correction| !correction.1.is_nil()),
            );
        }
        moved
            .into_iter()
            .for_each(|(node, ..)| self.intents[node] = IDLE);
        for (cluster, weight) in self.peers.pool(corrections).await {
            board.clusters.add(cluster, Stats::inside(weight));
        }
        self.deliver_disturbances(board.assignment).await;
    }

    /// Disturbs both ends of the links that lead out of the clusters of this worker's `nodes`.
    pub async fn disturb_borders(
        &mut self,
        nodes: impl Iterator<Item = Node>,
        links: &Adjacency<Total>,
        assignment: &mut Assignment,
    ) {
        for node in nodes {
            for (other, weight) in links
                .links(node)
                .filter(|link| assignment.cluster[link.0] != assignment.cluster[node])
            {
                self.weights.add(other, weight.magnitude());
                self.weights.add(node, weight.magnitude());
            }
        }
        self.deliver_disturbances(assignment).await;
    }

    async fn deliver_disturbances(&mut self, assignment: &mut Assignment) {
        let mut disturbances = self.peers.outbox();
        self.weights
            .drain(|node, weight| disturbances.send(node, (node, weight)));
        self.peers
            .route(disturbances)
            .await
            .into_iter()
            .for_each(|(node, weight)| assignment.disturb(node, weight));
    }
}
