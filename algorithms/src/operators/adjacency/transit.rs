//! Links on their way to the workers that store them.
//!
//! A load's links are the peak of its memory. They mostly come a node at a time, so the end that
//! a run of them shares is kept once.

use serde::{Deserialize, Serialize};

use super::Link;
use super::weights::{Weight, Weights};
use crate::Node;
use crate::operators::{Batch, NONE, Outbox, Partition};

/// Marks the first link of a run.
const STARTS_RUN: Node = !NONE;

/// Links that are addressed to the workers that store them.
pub struct Links<W> {
    forward: Outbox<LinkBatch<W>>,
    backward: Outbox<LinkBatch<W>>,
}

impl<W: Weight> Links<W> {
    /// No links.
    pub fn new(partition: Partition) -> Self {
        Self {
            forward: Outbox::new(partition),
            backward: Outbox::new(partition),
        }
    }

    /// Adds a link from `node` to `other`.
    #[inline(always)]
    pub fn link(&mut self, node: Node, other: Node, weight: W) {
        self.forward.send(node, (node, other, weight));
    }

    /// Adds a link from `other` back to `node`.
    #[inline(always)]
    pub fn link_back(&mut self, node: Node, other: Node, weight: W) {
        self.backward.send(other, (node, other, weight));
    }

    /// Leaves no links, and returns what there were.
    pub fn take(&mut self) -> Self {
        Self {
            forward: self.forward.take(),
            backward: self.backward.take(),
        }
    }

    /// The links, whoever they are addressed to.
    pub fn into_batches(self) -> Vec<LinkBatch<W>> {
        Outbox::from(self).boxes.into_iter().flatten().collect()
    }
}

impl<W> From<Links<W>> for Outbox<LinkBatch<W>> {
    fn from(
        Links {
            mut forward,
            backward,
        }: Links<W>,
    ) -> Self {
        for (batches, backward) in forward.boxes.iter_mut().zip(backward.boxes) {
            batches.extend(backward.into_iter().map(|batch| LinkBatch {
                is_backward: true,
                ..batch
            }));
        }
        forward
    }
}

/// Links, stored by column.
#[derive(Clone, Serialize, Deserialize)]
pub struct LinkBatch<W> {
    /// For each run, the end that its links share.
    #[serde(with = "crate::operators::as_bytes")]
    shared: Vec<Node>,
    /// For each link, its other end.
    #[serde(with = "crate::operators::as_bytes")]
    others: Vec<Node>,
    /// Whether the links lead to the shared ends.
    is_backward: bool,
    pub(super) weights: Weights<W>,
}

impl<W: Weight> LinkBatch<W> {
    /// Each link's node and neighbour.
    #[inline(always)]
    pub(super) fn ends(&self) -> impl Iterator<Item = [Node; 2]> {
        let mut runs = 0;
        self.others.iter().map(move |&other| {
            runs += usize::from(other & STARTS_RUN != 0);
            let (shared, other) = (self.shared[runs - 1], other & NONE);
            if self.is_backward {
                [other, shared]
            } else {
                [shared, other]
            }
        })
    }

    /// The links, in order.
    pub fn iter(&self) -> impl Iterator<Item = Link<W>> {
        self.ends().enumerate().map(|(at, [node, neighbor])| Link {
            node,
            neighbor,
            weight: self.weights.get(at),
        })
    }
}

impl<W: Weight> Batch for LinkBatch<W> {
    type Item = (Node, Node, W);

    fn starting_with((shared, other, weight): Self::Item, capacity: usize) -> Self {
        Self {
            shared: Vec::starting_with(shared, capacity / 4),
            others: Vec::starting_with(other | STARTS_RUN, capacity),
            is_backward: false,
            weights: Weights::Uniform(weight),
        }
    }

    #[inline(always)]
    fn push(&mut self, (shared, other, weight): Self::Item) {
        let (runs, starts_run) = (self.shared.len(), self.shared.last() != Some(&shared));
        // Where a run ends is hard to foresee, so it takes no branch.
        self.shared.push(shared);
        self.shared.truncate(runs + usize::from(starts_run));
        self.others
            .push(other | (STARTS_RUN * Node::from(starts_run)));
        self.weights
            .set(self.others.len() - 1, weight, &self.others);
    }

    #[inline]
    fn count(&self) -> usize {
        self.others.len()
    }
}
