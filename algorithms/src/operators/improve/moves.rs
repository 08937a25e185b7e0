//! Local moves in synchronous rounds.
//!
//! Each awake node proposes its best move. Every worker then goes through all proposals, best
//! first, and accepts those that still gain given the moves before them. In one round a cluster
//! either gives nodes or takes them, so a neighbour that also moves can only add to a gain: every
//! round improves the objective, while a large cluster can take any number of nodes at once.

use std::cmp::Reverse;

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

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Proposal {
    node: Node,
    /// `NONE` for a new cluster.
    to: Node,
    gain: f64,
    stats: Stats,
    weight_to_old: Total,
    weight_to_new: Total,
    /// The node's negative weight, which is what it can lose to neighbours that move with it.
    risk: Total,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Idle,
    Gives,
    Takes,
}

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
    roles: Global<Role>,
    /// The old cluster of each node that is moving in this round.
    left: Global<Node>,
}

impl Mover {
    pub fn new(peers: Peers) -> Self {
        Self {
            peers,
            weights: Accumulator::default(),
            roles: Global::default(),
            left: Global::new(NONE),
        }
    }

    /// Moves nodes until none is awake.
    pub async fn improve<O: Objective>(&mut self, board: &mut Board<'_>, scorer: &Scorer<O>) {
        loop {
            let awake = board.assignment.awake.take();
            let mut proposals: Vec<_> = awake
                .into_iter()
                .filter_map(|node| self.propose(node, board, scorer))
                .collect();
            let rank = |proposal: &Proposal| {
                Reverse((proposal.gain.to_bits(), proposal.stats.fingerprint))
            };
            proposals.sort_by_cached_key(rank);
            let shared = self.peers.share(std::sync::Arc::new(proposals)).await;
            let mut proposals: Vec<&Proposal> = shared
                .iter()
                .flat_map(|proposals| proposals.iter())
                .collect();
            if proposals.is_empty() {
                return;
            }
            proposals.sort_by_key(|proposal| rank(proposal));
            let mut moved = Vec::new();
            for proposal in proposals {
                if self.is_acceptable(proposal, board, scorer) {
                    self.accept(proposal, board);
                    moved.push(proposal.node);
                } else if self.peers.partition().owns(proposal.node) {
                    board.assignment.awake.insert(proposal.node);
                }
            }
            self.finish_round(moved, board).await;
        }
    }

    /// Puts each of this worker's `nodes` in a cluster of its own, whatever that costs, and wakes it.
    pub async fn isolate(&mut self, nodes: impl IntoIterator<Item = Node>, board: &mut Board<'_>) {
        let mut proposals = Vec::new();
        for node in nodes {
            let (stats, cluster, nil) = (
                board.nodes[node],
                &board.assignment.cluster,
                Total::default(),
            );
            board.assignment.awake.insert(node);
            if stats.size < board.clusters.get(cluster[node]).size {
                let inside = board
                    .links
                    .links(node)
                    .filter(|&(other, _)| other != node && cluster[other] == cluster[node]);
                let weight_to_old = inside.fold(nil, |sum, (_, weight)| sum.plus(weight));
                proposals.push(Proposal {
                    node,
                    to: NONE,
                    gain: 0.0,
                    stats,
                    weight_to_old,
                    weight_to_new: nil,
                    risk: nil,
                });
            }
        }
        let proposals = self.peers.pool(proposals).await;
        if !proposals.is_empty() {
            proposals
                .iter()
                .for_each(|proposal| self.accept(proposal, board));
            self.finish_round(
                proposals.iter().map(|proposal| proposal.node).collect(),
                board,
            )
            .await;
        }
    }

    fn propose<O: Objective>(
        &mut self,
        node: Node,
        board: &mut Board<'_>,
        scorer: &Scorer<O>,
    ) -> Option<Proposal> {
        let (stats, cluster) = (board.nodes[node], &board.assignment.cluster);
        let (old, nil) = (cluster[node], Total::default());
        if stats.size == 0 {
            return None;
        }
        let (mut weight_to_old, mut all, mut risk) = (nil, nil, nil);
        let within = board.within.map(|labels| (labels, labels[node]));
        for (other, weight) in board.links.links(node).filter(|link| link.0 != node) {
            all = all.plus(weight);
            risk = risk.minus(weight.min(nil));
            if within.is_none_or(|(labels, label)| labels[other] == label) {
                self.weights.add(cluster[other], weight);
            }
        }
        board.assignment.patience[node] = all.plus(risk).plus(risk).divided_by(PATIENCE_DIVISOR);

        // The best cluster to join, with the rise in its value and a tie-break.
        let mut best = (scorer.rise(Stats::default(), stats), 0, NONE, nil);
        self.weights.drain(|other, weight| {
            if other == old {
                weight_to_old = weight;
            } else if weight > nil {
                let target = board.clusters.get(other);
                let rank = (
                    scorer.rise(target, stats.linked_by(weight)),
                    (target.fingerprint ^ stats.fingerprint) as u64,
                );
                if rank > (best.0, best.1) {
                    best = (rank.0, rank.1, other, weight);
                }
            }
        });
        let (rise, _, to, weight_to_new) = best;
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
            risk,
        })
    }

    fn is_acceptable<O: Objective>(
        &self,
        proposal: &Proposal,
        board: &Board<'_>,
        scorer: &Scorer<O>,
    ) -> bool {
        let &Proposal {
            node,
            to,
            gain,
            stats,
            weight_to_old,
            weight_to_new,
            risk,
        } = proposal;
        let from = board.assignment.cluster[node];
        match (self.roles[from], self.roles[to]) {
            (Role::Takes, _) | (_, Role::Gives) => false,
            (Role::Idle, Role::Idle) => true,
            (old_role, new_role) => {
                let risk = |role| {
                    if role == Role::Idle {
                        Total::default()
                    } else {
                        risk
                    }
                };
                let leaving = stats
                    .linked_by(weight_to_old.plus(risk(old_role)))
                    .negated();
                let joining = stats.linked_by(weight_to_new.minus(risk(new_role)));
                scorer.rise(board.clusters.get(from), leaving)
                    + scorer.rise(board.clusters.get(to), joining)
                    > gain * STILL_WORTHWHILE
            }
        }
    }

    fn accept(&mut self, proposal: &Proposal, board: &mut Board<'_>) {
        let &Proposal {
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
        (self.roles[from], self.roles[to], self.left[node]) = (Role::Gives, Role::Takes, from);
    }

    /// Counts the links between nodes that moved together, and disturbs the neighbours.
    async fn finish_round(&mut self, moved: Vec<Node>, board: &mut Board<'_>) {
        let (partition, cluster) = (self.peers.partition(), &board.assignment.cluster);
        let mut corrections = Vec::new();
        for &node in moved.iter().filter(|&&node| partition.owns(node)) {
            let (from, to) = (self.left[node], cluster[node]);
            let (mut left_together, mut joined_together) = (Total::default(), Total::default());
            for (other, weight) in board.links.links(node).filter(|link| link.0 != node) {
                if self.left[other] == from {
                    left_together = left_together.plus(weight);
                }
                if cluster[other] == to && self.left[other] != NONE {
                    joined_together = joined_together.plus(weight);
                }
                if (cluster[other] != to || weight < Total::default())
                    && board
                        .within
                        .is_none_or(|labels| labels[other] == labels[node])
                    && board.audience.is_none_or(|hears| hears[other])
                {
                    self.weights.add(other, weight.magnitude());
                }
            }
            corrections.extend(
                [(from, left_together), (to, joined_together)]
                    .into_iter()
                    .filter(|correction| !correction.1.is_nil()),
            );
        }
        for node in moved {
            (self.roles[self.left[node]], self.roles[cluster[node]]) = (Role::Idle, Role::Idle);
            self.left[node] = NONE;
        }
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
