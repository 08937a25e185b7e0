//! Finds each awake node's best move.
//!
//! Nearly all the time goes to waiting for memory, so nodes go through each step a block at a
//! time, and a step prefetches for the next.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::clustering::Board;
use super::objective::{Objective, Scorer, Stats};
use super::patience::Patience;
use crate::operators::{NONE, Sum};
use crate::{Node, Total};

const BLOCK: usize = 16;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[repr(C)] // Prefetching relies on the order.
pub struct Proposal {
    pub node: Node,
    pub from: Node,
    /// `NONE` for a new cluster.
    pub to: Node,
    pub gain: f64,
    pub weight_to_old: Total,
    pub weight_to_new: Total,
    pub stats: Stats,
}

impl Proposal {
    /// For a node to go off by itself, before its links are weighed.
    #[inline]
    pub fn to_leave(node: Node, board: &Board<'_>) -> Self {
        Self {
            node,
            from: board.assignment.cluster[node],
            to: NONE,
            gain: 0.0,
            stats: board.nodes[node],
            weight_to_old: Total::ZERO,
            weight_to_new: Total::ZERO,
        }
    }

    /// What the move would gain now.
    #[inline(always)]
    pub fn weigh<O: Objective>(&self, board: &Board<'_>, scorer: &Scorer<O>) -> f64 {
        let (from, to) = (board.clusters.get(self.from), board.clusters.get(self.to));
        scorer.rise(from, self.stats.linked_by(self.weight_to_old).negated())
            + scorer.rise(to, self.stats.linked_by(self.weight_to_new))
    }
}

/// Scratch space.
#[derive(Default)]
pub struct Scout {
    /// For each node of the block in turn, its weight to each neighbouring cluster.
    candidates: Vec<(Node, Total)>,
    /// A hash table of one node's candidates, which holds their serial numbers. Those of earlier
    /// nodes are lower, so it is never cleared.
    table: Vec<usize>,
    /// The serial number of the first of `candidates`.
    serial: usize,
    block: Vec<(Proposal, Range<usize>)>,
}

impl Scout {
    /// The moves that gain, in the order of `nodes`.
    pub fn propose<O: Objective>(
        &mut self,
        nodes: &[Node],
        board: &mut Board<'_>,
        scorer: &Scorer<O>,
    ) -> Vec<Proposal> {
        let (mut proposals, mut block) = (Vec::new(), std::mem::take(&mut self.block));
        for first in (0..nodes.len()).step_by(BLOCK) {
            self.serial += self.candidates.len() + 1;
            self.candidates.clear();
            for at in first..nodes.len().min(first + BLOCK) {
                board.look_ahead(&nodes[at..]);
                let (node, start) = (nodes[at], self.candidates.len());
                // Whatever has disturbed it while it waited for its turn, it sees now.
                board.assignment.awake.remove(node);
                if board.nodes[node].size > 0 {
                    board.assignment.patience[node] = Patience::renewed(self.tally(node, board));
                    block.push((
                        Proposal::to_leave(node, board),
                        start..self.candidates.len(),
                    ));
                }
            }
            for (proposal, candidates) in &mut block {
                choose(
                    proposal,
                    &self.candidates[candidates.clone()],
                    board,
                    scorer,
                );
            }
            proposals.extend(
                block
                    .drain(..)
                    .filter_map(|(proposal, _)| confirm(proposal, board, scorer)),
            );
        }
        self.block = block;
        proposals
    }

    /// Lists the node's candidates, and returns the magnitude of its links.
    #[inline]
    fn tally(&mut self, node: Node, board: &Board<'_>) -> Total {
        let size = (2 * board.links.neighbors(node).len())
            .max(256)
            .next_power_of_two();
        if self.table.len() < size {
            self.table.resize(size, 0);
        }
        let (table, cluster) = (&mut self.table[..size], &board.assignment.cluster);
        let (first, mut all) = (self.serial + self.candidates.len(), Total::ZERO);
        let within = board.within.map(|labels| (labels, labels[node]));
        board.clusters.prefetch(cluster[node]);
        for (other, weight) in board.links.links(node) {
            if other == node {
                continue;
            }
            all = all.plus(weight.magnitude());
            if within.is_some_and(|(labels, label)| labels[other] != label) {
                continue;
            }
            let candidate = cluster[other];
            let mut at = (u64::from(candidate).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
            loop {
                let serial = &mut table[at & (size - 1)];
                if *serial < first {
                    *serial = self.serial + self.candidates.len();
                    self.candidates.push((candidate, weight));
                    board.clusters.prefetch_outline(candidate);
                    break;
                }
                let (known, sum) = &mut self.candidates[*serial - self.serial];
                if *known == candidate {
                    *sum = sum.plus(weight);
                    break;
                }
                at += 1;
            }
        }
        all
    }
}

/// Compares the candidates roughly, and aims the proposal at the best.
#[inline]
fn choose<O: Objective>(
    proposal: &mut Proposal,
    candidates: &[(Node, Total)],
    board: &Board<'_>,
    scorer: &Scorer<O>,
) {
    let (shape, fingerprint) = (proposal.stats.shape(), proposal.stats.fingerprint);
    let full_tie = |other| board.clusters.get(other).fingerprint ^ fingerprint;
    let mut best = (f64::NEG_INFINITY, 0);
    for &(other, weight) in candidates {
        if other == proposal.from {
            proposal.weight_to_old = weight;
        } else if weight > Total::ZERO {
            let outline = board.clusters.outline(other);
            let rank = (
                scorer.rough_rise(outline.shape(), shape, weight),
                outline.tie ^ fingerprint as u32,
            );
            if rank > best || rank == best && full_tie(other) > full_tie(proposal.to) {
                (best, proposal.to, proposal.weight_to_new) = (rank, other, weight);
            }
        }
    }
    board.clusters.prefetch(proposal.to);
}

/// Weighs the chosen move exactly, against staying and against going off alone.
#[inline]
fn confirm<O: Objective>(
    mut proposal: Proposal,
    board: &Board<'_>,
    scorer: &Scorer<O>,
) -> Option<Proposal> {
    let Proposal {
        from, to, stats, ..
    } = proposal;
    let mut rise = scorer.rise(Stats::default(), stats);
    let joining = scorer.rise(
        board.clusters.get(to),
        stats.linked_by(proposal.weight_to_new),
    );
    if joining > rise {
        rise = joining;
    } else {
        (proposal.to, proposal.weight_to_new) = (NONE, Total::ZERO);
    }
    let leaving = stats.linked_by(proposal.weight_to_old).negated();
    proposal.gain = scorer.rise(board.clusters.get(from), leaving) + rise;
    (proposal.gain > 0.0).then_some(proposal)
}
