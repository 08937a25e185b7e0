//! Items on their way between workers.

use std::sync::Arc;

use super::Partition;
use crate::Node;

/// Batches are bounded, so that nothing is copied as an outbox grows and the receiver frees as it reads.
const BATCH: usize = 1 << 11;

/// A list that items travel in.
pub trait Batch {
    /// What it lists.
    type Item;

    /// A list of one item, with room for `capacity`.
    fn starting_with(item: Self::Item, capacity: usize) -> Self;

    /// Appends an item.
    fn push(&mut self, item: Self::Item);

    /// The number of items.
    fn count(&self) -> usize;

    /// How much of its capacity is used.
    #[inline]
    fn fill(&self) -> usize {
        self.count()
    }
}

impl<T> Batch for Vec<T> {
    type Item = T;

    fn starting_with(item: T, capacity: usize) -> Self {
        let mut batch = Vec::with_capacity(capacity);
        batch.push(item);
        batch
    }

    #[inline]
    fn push(&mut self, item: T) {
        Vec::push(self, item);
    }

    #[inline]
    fn count(&self) -> usize {
        self.len()
    }
}

/// Items addressed to workers.
pub struct Outbox<B> {
    partition: Partition,
    pub(super) boxes: Vec<Vec<B>>,
}

impl<B: Batch> Outbox<B> {
    /// An empty outbox.
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            boxes: (0..partition.workers()).map(|_| Vec::new()).collect(),
        }
    }

    /// Addresses `item` to the owner of `node`.
    #[inline(always)]
    pub fn send(&mut self, node: Node, item: B::Item) {
        self.send_to_worker(self.partition.owner(node), item);
    }

    /// Addresses `item` to a worker.
    #[inline(always)]
    pub fn send_to_worker(&mut self, worker: usize, item: B::Item) {
        let batches = &mut self.boxes[worker];
        match batches.last_mut() {
            Some(batch) if batch.fill() < BATCH => batch.push(item),
            _ => Self::start_batch(batches, item),
        }
    }

    #[cold]
    fn start_batch(batches: &mut Vec<B>, item: B::Item) {
        let capacity = if batches.is_empty() { 16 } else { BATCH };
        batches.push(B::starting_with(item, capacity));
    }

    /// Leaves the outbox empty, and returns what it held.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.partition))
    }
}

/// What one worker received in a round, in the order of the senders and then of sending.
pub struct Inbox<B> {
    /// The items.
    pub batches: Vec<B>,
    /// How many items all workers sent, to anyone. Zero tells every worker to leave a loop.
    pub sent: usize,
}

impl<T> IntoIterator for Inbox<Vec<T>> {
    type Item = T;
    type IntoIter = std::iter::Flatten<std::vec::IntoIter<Vec<T>>>;

    fn into_iter(self) -> Self::IntoIter {
        self.batches.into_iter().flatten()
    }
}

/// The items of all workers, which every worker reads.
pub struct Pooled<T>(pub(super) Vec<Arc<Vec<T>>>);

impl<T> Pooled<T> {
    /// Each worker's items.
    pub fn lists(&self) -> impl Iterator<Item = &[T]> + Clone {
        self.0.iter().map(|items| items.as_slice())
    }

    /// One worker's items.
    #[inline]
    pub fn of(&self, worker: usize) -> &[T] {
        &self.0[worker]
    }

    /// All items, in the order of the workers.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.lists().flatten()
    }

    /// The last item of each worker: the greatest, where the lists are in order.
    pub fn lasts(&self) -> impl Iterator<Item = &T> {
        self.lists().filter_map(<[T]>::last)
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.lists().map(<[T]>::len).sum()
    }

    /// Whether no worker had any.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}
