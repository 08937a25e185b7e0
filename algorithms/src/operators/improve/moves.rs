//! Local moves in synchronous rounds.
//!
//! Awake nodes propose their best moves, which are ranked by gain. Each proposer then assumes the
//! worst of the neighbours that outrank it: that they move if that hurts it, and stay if that does.
//! Every worker goes through the proposals in order, and accepts those that still gain. The true
//! gain can only be greater, so every round improves the objective, and a large cluster can take
//! and give any number of nodes at once.

use serde::{Deserialize, Serialize};

use super::clustering::{Board, Disturbances};
use super::objective::{Objective, Scorer, Stats};
use super::patience::disturbance;
use super::scout::{Proposal, Scout};
use crate::operators::{Global, NONE, Peers, Pooled, Sum, prefetch};
use crate::{Node, Total};

/// A proposal stands while it gains this share of what it promised; below that, another cluster
/// may have become the better choice.
const STILL_WORTHWHILE: f64 = 0.5;

/// With more nodes awake than this, they take turns, so that fewer proposals spoil one another.
const CROWD: usize = 2048;
const TURNS: u64 = 2;

/// A proposal as it is ranked; the least goes first.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Bid {
    /// The leading bits of the gain, inverted, and then the node's fingerprint.
    rank: [u32; 3],
    node: Node,
    to: Node,
    /// Among its worker's proposals.
    index: u32,
}

impl Bid {
    fn new(proposal: &Proposal, index: u32) -> Self {
        let &Proposal {
            node,
            to,
            gain,
            stats,
            ..
        } = proposal;
        let rank = [
            !gain.to_bits() >> 32,
            stats.fingerprint as u64,
            stats.fingerprint as u64 >> 32,
        ];
        Self {
            rank: rank.map(|part| part as u32),
            node,
            to,
            index,
        }
    }

    #[inline]
    fn key(&self) -> u128 {
        self.rank
            .iter()
            .fold(0, |key, &part| key << 32 | u128::from(part))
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

/// Scratch space for moves, shared by all levels.
pub struct Mover {
    peers: Peers,
    scout: Scout,
    intents: Global<Intent>,
}

impl Mover {
    pub fn new(peers: Peers) -> Self {
        Self {
            peers,
            scout: Scout::default(),
            intents: Global::new(IDLE),
        }
    }

    /// Moves nodes until none is awake.
    pub async fn improve<O: Objective>(&mut self, board: &mut Board<'_>, scorer: &Scorer<O>) {
        self.intents.cover(board.assignment.cluster.bound() as Node);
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
                let turn = ((board.nodes[node].fingerprint as u64 >> 32) * turns) >> 32;
                waiting[turn as usize].push(node);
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
        let mut own = self.scout.propose(&nodes, board, scorer);
        let mut bids: Vec<Bid> = own
            .iter()
            .zip(0..)
            .map(|(proposal, at)| Bid::new(proposal, at))
            .collect();
        bids.sort_unstable_by_key(Bid::key);
        let mut bids = self.peers.pool(bids).await;
        if bids.is_empty() {
            return;
        }
        // This merges the workers' runs.
        bids.sort_by_key(Bid::key);
        for (place, bid) in (0..).zip(&bids) {
            self.intents[bid.node] = Intent {
                place,
                cluster: bid.to,
            };
        }
        self.assume_the_worst(&mut own, board);
        let proposals = self.peers.pooled(own).await;
        self.decide(&bids, &proposals, board, scorer);
        self.finish_round(&proposals, board).await;
    }

    /// Puts each of this worker's `nodes` in a cluster of its own, whatever that costs, and wakes it.
    pub async fn isolate(&mut self, nodes: impl IntoIterator<Item = Node>, board: &mut Board<'_>) {
        let mut own = Vec::new();
        for node in nodes {
            let proposal = Proposal::to_leave(node, board);
            board.assignment.awake.insert(node);
            if proposal.stats.size < board.clusters.get(proposal.from).size {
                own.push(proposal);
            }
        }
        let proposals = self.peers.pooled(own).await;
        if !proposals.is_empty() {
            proposals
                .iter()
                .for_each(|proposal| self.accept(proposal, board));
            self.finish_round(&proposals, board).await;
        }
    }

    #[inline(always)]
    fn look_ahead(&self, upcoming: &[Proposal], board: &Board<'_>) {
        for &soon in board.links.look_ahead(upcoming, |proposal| proposal.node) {
            self.intents.prefetch(soon);
            board.assignment.cluster.prefetch(soon);
        }
    }

    /// Gives each proposal the most weight that its node can have to its old cluster when its turn
    /// comes, and the least to its new one.
    #[inline(never)]
    fn assume_the_worst(&self, proposals: &mut [Proposal], board: &Board<'_>) {
        for at in 0..proposals.len() {
            self.look_ahead(&proposals[at..], board);
            let Proposal {
                node,
                from,
                to,
                weight_to_old,
                weight_to_new,
                ..
            } = &mut proposals[at];
            let place = self.intents[*node].place;
            for (other, weight) in board.links.links(*node) {
                // A friend that leaves a cluster lowers the weight to it, and so does an enemy that joins.
                let (intent, leaves) = (self.intents[other], board.assignment.cluster[other]);
                let (lowered, raised) = match weight > Total::ZERO {
                    true => (leaves, intent.cluster),
                    false => (intent.cluster, leaves),
                };
                if (intent.place < place) & (lowered == *to) & (*to != NONE) {
                    *weight_to_new = weight_to_new.minus(weight.magnitude());
                }
                if (intent.place < place) & (raised == *from) {
                    *weight_to_old = weight_to_old.plus(weight.magnitude());
                }
            }
        }
    }

    /// Accepts, in the order of the `bids`, the proposals that still gain.
    #[inline(never)]
    fn decide<O: Objective>(
        &mut self,
        bids: &[Bid],
        proposals: &Pooled<Proposal>,
        board: &mut Board<'_>,
        scorer: &Scorer<O>,
    ) {
        let partition = self.peers.partition();
        let proposal = |bid: &Bid| &proposals.of(partition.owner(bid.node))[bid.index as usize];
        for (at, bid) in bids.iter().enumerate() {
            if let Some(far) = bids.get(at + 12) {
                // A proposal is longer than a cache line.
                prefetch(std::slice::from_ref(proposal(far)), 0);
                prefetch(std::slice::from_ref(&proposal(far).weight_to_new), 0);
                self.intents.prefetch(far.node);
                board.assignment.cluster.prefetch(far.node);
            }
            if let Some(near) = bids.get(at + 6).map(proposal) {
                for cluster in [near.from, near.to] {
                    board.clusters.prefetch_whole(cluster);
                }
            }
            let proposal = proposal(bid);
            let has_emptied = proposal.to != NONE && board.clusters.get(proposal.to).size == 0;
            if !has_emptied && proposal.weigh(board, scorer) > proposal.gain * STILL_WORTHWHILE {
                self.accept(proposal, board);
            } else {
                self.intents[proposal.node] = IDLE;
            }
        }
    }

    /// Moves a node, on the word of its proposal.
    #[inline(always)]
    fn accept(&mut self, proposal: &Proposal, board: &mut Board<'_>) {
        let &Proposal {
            node, from, stats, ..
        } = proposal;
        let to = if proposal.to == NONE {
            board.clusters.open()
        } else {
            proposal.to
        };
        board
            .clusters
            .add(from, stats.linked_by(proposal.weight_to_old).negated());
        board
            .clusters
            .add(to, stats.linked_by(proposal.weight_to_new));
        board.assignment.cluster[node] = to;
        self.intents[node] = Intent {
            place: 0,
            cluster: from,
        };
    }

    /// Replaces the assumed inner weights by the true ones, disturbs the neighbours of the nodes that
    /// moved, and wakes those that did not.
    async fn finish_round(&mut self, proposals: &Pooled<Proposal>, board: &mut Board<'_>) {
        let own = proposals.of(self.peers.partition().index());
        let (mut corrections, mut disturbances) = (Vec::new(), self.peers.outbox());
        for (at, proposal) in own.iter().enumerate() {
            self.look_ahead(&own[at..], board);
            if self.intents[proposal.node].place == NONE {
                board.assignment.awake.insert(proposal.node);
            } else {
                let errors = self.review(proposal, board, &mut disturbances).into_iter();
                corrections.extend(errors.filter(|error| !error.1.is_nil()));
            }
        }
        for proposal in proposals.iter() {
            if self.intents.take(proposal.node).place != NONE {
                board.assignment.changed.insert(proposal.node);
            }
        }
        for corrections in self.peers.pooled(corrections).await.lists() {
            for (at, &(cluster, weight)) in corrections.iter().enumerate() {
                if let Some(&(later, _)) = corrections.get(at + 8) {
                    board.clusters.prefetch_whole(later);
                }
                board.clusters.add(cluster, Stats::inside(weight));
            }
        }
        board.assignment.deliver(disturbances, &self.peers).await;
    }

    /// Disturbs the neighbours of a node that has moved. Returns its old and new cluster, each with
    /// what its inner weight is off by.
    #[inline]
    fn review(
        &self,
        moved: &Proposal,
        board: &Board<'_>,
        disturbances: &mut Disturbances,
    ) -> [(Node, Total); 2] {
        let (node, cluster) = (moved.node, &board.assignment.cluster);
        let (from, to) = (moved.from, cluster[node]);
        let (mut old_error, mut new_error) =
            (moved.weight_to_old.times(2), moved.weight_to_new.times(-2));
        for (other, weight) in board.links.links(node) {
            if other == node {
                continue;
            }
            // A neighbour that moved as well answers for its own half of the link.
            let (intent, now) = (self.intents[other], cluster[other]);
            let stayed = intent.place == NONE;
            let before = std::hint::select_unpredictable(stayed, now, intent.cluster);
            let counted = |holds: bool| weight.times(isize::from(holds) << u8::from(stayed));
            old_error = old_error.minus(counted(before == from));
            new_error = new_error.plus(counted(now == to));
            let hears = board
                .within
                .is_none_or(|labels| labels[other] == labels[node])
                && board.audience.is_none_or(|hears| hears[other]);
            if hears && (now != to || weight < Total::ZERO) {
                disturbances.send(other, (other, disturbance(weight)));
            }
        }
        [(from, old_error), (to, new_error)]
    }
}
