//! Links on their way to the workers that store them.
//!
//! A load's links are the peak of its memory. They mostly come a node at a time, so the end that
//! a run of them shares is kept once.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

use super::Link;
use super::weights::{Weight, Weights};
use crate::Node;
use crate::operators::{Batch, NONE, Outbox, Partition};

/// Marks the end that a run shares.
const SHARED: Node = !NONE;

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
    /// For each run, the end that its links share and then their other ends.
    #[serde(with = "crate::operators::as_bytes")]
    words: Vec<Node>,
    count: usize,
    /// The shared end of the last run.
    shared: Node,
    /// Whether the links lead to the shared ends.
    is_backward: bool,
    pub(super) weights: Weights<W>,
}

impl<W: Weight> LinkBatch<W> {
    /// Each link's node and neighbour, unpacked into `scratch`.
    pub(super) fn ends<'a>(&self, scratch: &'a mut Vec<[Node; 2]>) -> &'a [[Node; 2]] {
        scratch.resize(scratch.len().max(self.count), [0; 2]);
        let (mut at, mut shared) = (0, 0);
        // Where a run ends is hard to foresee, so it takes no branch.
        for &word in &self.words {
            let is_shared = word & SHARED != 0;
            shared = select_unpredictable(is_shared, word & NONE, shared);
            scratch[at] = if self.is_backward {
                [word, shared]
            } else {
                [shared, word]
            };
            at += usize::from(!is_shared);
        }
        &scratch[..self.count]
    }

    /// The links of all `batches`, in order.
    pub fn unpack(batches: Vec<Self>) -> Vec<Link<W>> {
        let mut links = Vec::with_capacity(batches.iter().map(Batch::count).sum());
        let mut scratch = Vec::new();
        for batch in batches {
            let ends = batch.ends(&mut scratch).iter().enumerate();
            links.extend(ends.map(|(at, &[node, neighbor])| Link {
                node,
                neighbor,
                weight: batch.weights.get(at),
            }));
        }
        links
    }
}

impl<W: Weight> Batch for LinkBatch<W> {
    type Item = (Node, Node, W);

    fn starting_with((shared, other, weight): Self::Item, capacity: usize) -> Self {
        let mut words = Vec::starting_with(shared | SHARED, 2 * capacity);
        words.push(other);
        Self {
            words,
            count: 1,
            shared,
            is_backward: false,
            weights: Weights::Uniform(weight),
        }
    }

    #[inline(always)]
    fn push(&mut self, (shared, other, weight): Self::Item) {
        let goes_on = std::mem::replace(&mut self.shared, shared) == shared;
        let words = [select_unpredictable(goes_on, other, shared | SHARED), other];
        self.words.extend_from_slice(&words);
        self.words.truncate(self.words.len() - usize::from(goes_on));
        self.weights.set(self.count, weight, &self.words);
        self.count += 1;
    }

    #[inline]
    fn count(&self) -> usize {
        self.count
    }

    #[inline]
    fn fill(&self) -> usize {
        self.words.len().div_ceil(2)
    }
}
