//! Which worker owns a node, and arrays indexed by node.

use std::ops::{Index, IndexMut};

use super::prefetch;
use crate::Node;

/// Deals nodes to workers in turn, as timely's `Exchange` does with the node as its key.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    index: u32,
    workers: u32,
    /// 2^63 / workers, rounded up: exact division for every node, by one multiplication.
    reciprocal: u64,
}

impl Partition {
    /// The view of worker `index` out of `workers`.
    pub fn new(index: usize, workers: usize) -> Self {
        let reciprocal = (1_u64 << 63).div_ceil(workers as u64);
        Self {
            index: index as u32,
            workers: workers as u32,
            reciprocal,
        }
    }

    /// This worker's index.
    pub fn index(self) -> usize {
        self.index as usize
    }

    /// The number of workers.
    pub fn workers(self) -> usize {
        self.workers as usize
    }

    /// The position of `node` among its owner's nodes.
    #[inline]
    pub fn slot(self, node: Node) -> usize {
        ((u128::from(self.reciprocal) * u128::from(u64::from(node) << 1)) >> 64) as usize
    }

    /// The worker that owns `node`.
    #[inline]
    pub fn owner(self, node: Node) -> usize {
        node as usize - self.slot(node) * self.workers as usize
    }

    /// The worker that owns whatever has this well-mixed hash.
    #[inline]
    pub fn owner_of_hash(self, hash: u64) -> usize {
        ((u128::from(hash) * u128::from(self.workers)) >> 64) as usize
    }

    /// Whether this worker owns `node`.
    #[inline]
    pub fn owns(self, node: Node) -> bool {
        self.owner(node) == self.index as usize
    }

    /// This worker's node at `slot`.
    #[inline]
    pub fn node(self, slot: usize) -> Node {
        slot as Node * self.workers + self.index
    }
}

/// An array grows this far past the node that is written to.
const SLACK: usize = 64;

/// A value for any node. It grows when written to, and reads as `blank` elsewhere.
#[derive(Clone, Default)]
pub struct Global<T> {
    values: Vec<T>,
    blank: T,
}

impl<T: Clone> Global<T> {
    /// Every node starts as `blank`.
    pub fn new(blank: T) -> Self {
        Self {
            values: Vec::new(),
            blank,
        }
    }

    /// One more than the largest node written so far.
    pub fn bound(&self) -> usize {
        self.values.len()
    }

    /// Returns the node to blank, and gives what it held.
    pub fn take(&mut self, node: Node) -> T {
        let blank = self.blank.clone();
        std::mem::replace(&mut self[node], blank)
    }

    /// Starts loading the node's value, for a use that is a few steps away.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        prefetch(&self.values, node as usize);
    }

    /// Makes room up to `node` in one step. Growing by steps would copy, and overshoot.
    pub fn cover(&mut self, node: Node) {
        let (wanted, capacity) = (node as usize + 1 + SLACK, self.values.capacity());
        if wanted > 2 * capacity {
            self.values
                .reserve_exact(wanted + wanted / 16 - self.values.len());
        }
    }

    #[cold]
    fn grow(&mut self, node: Node) {
        self.cover(node);
        self.values
            .resize(node as usize + 1 + SLACK, self.blank.clone());
    }
}

impl<T> Index<Node> for Global<T> {
    type Output = T;

    #[inline]
    fn index(&self, node: Node) -> &T {
        self.values.get(node as usize).unwrap_or(&self.blank)
    }
}

impl<T: Clone> IndexMut<Node> for Global<T> {
    #[inline]
    fn index_mut(&mut self, node: Node) -> &mut T {
        if node as usize >= self.values.len() {
            self.grow(node);
        }
        &mut self.values[node as usize]
    }
}

/// A value for each node that this worker owns.
#[derive(Clone)]
pub struct Local<T> {
    slots: Global<T>,
    partition: Partition,
}

impl<T: Clone> Local<T> {
    /// Every node starts as `blank`.
    pub fn new(partition: Partition, blank: T) -> Self {
        Self {
            slots: Global::new(blank),
            partition,
        }
    }

    /// Returns the node to blank, and gives what it held.
    pub fn take(&mut self, node: Node) -> T {
        self.slots.take(self.partition.slot(node) as Node)
    }

    /// See [`Global::prefetch`].
    #[inline]
    pub fn prefetch(&self, node: Node) {
        self.slots.prefetch(self.partition.slot(node) as Node);
    }

    /// See [`Global::cover`]. The node may be any worker's.
    pub fn cover(&mut self, node: Node) {
        self.slots.cover(self.partition.slot(node) as Node);
    }

    /// Every node that may have been written to, in order.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + use<T> {
        let partition = self.partition;
        (0..self.slots.bound()).map(move |slot| partition.node(slot))
    }
}

impl<T> Index<Node> for Local<T> {
    type Output = T;

    #[inline]
    fn index(&self, node: Node) -> &T {
        debug_assert!(self.partition.owns(node));
        &self.slots[self.partition.slot(node) as Node]
    }
}

impl<T: Clone> IndexMut<Node> for Local<T> {
    #[inline]
    fn index_mut(&mut self, node: Node) -> &mut T {
        debug_assert!(self.partition.owns(node));
        &mut self.slots[self.partition.slot(node) as Node]
    }
}

/// A set of this worker's nodes that empties in time proportional to its size.
pub struct NodeSet {
    listed: Local<bool>,
    /// May repeat nodes, or hold removed ones.
    nodes: Vec<Node>,
    count: usize,
}

impl NodeSet {
    /// An empty set.
    pub fn new(partition: Partition) -> Self {
        Self {
            listed: Local::new(partition, false),
            nodes: Vec::new(),
            count: 0,
        }
    }

    /// An empty set that may hold any worker's nodes.
    pub fn of_all_workers() -> Self {
        Self::new(Partition::new(0, 1))
    }

    /// Adds `node`, and says whether it is new.
    #[inline]
    pub fn insert(&mut self, node: Node) -> bool {
        let new = !std::mem::replace(&mut self.listed[node], true);
        if new {
            self.nodes.push(node);
            self.count += 1;
        }
        new
    }

    /// See [`Global::prefetch`].
    #[inline]
    pub fn prefetch(&self, node: Node) {
        self.listed.prefetch(node);
    }

    /// Takes `node` out, if it is in.
    #[inline]
    pub fn remove(&mut self, node: Node) {
        self.count -= usize::from(self.listed.take(node));
    }

    /// Whether `node` is in the set.
    pub fn contains(&self, node: Node) -> bool {
        self.listed[node]
    }

    /// The number of nodes in the set.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether the set is empty.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Empties the set, and gives its nodes in order.
    pub fn take(&mut self) -> Vec<Node> {
        let mut nodes = std::mem::take(&mut self.nodes);
        if nodes.len() > self.listed.slots.bound() / 8 {
            // Whether a node is listed is a coin toss, so the list is filled without a branch.
            nodes.resize(self.count + 1, 0);
            let mut count = 0;
            for (slot, listed) in self.listed.slots.values.iter_mut().enumerate() {
                nodes[count] = self.listed.partition.node(slot);
                count += usize::from(std::mem::take(listed));
            }
            nodes.truncate(count);
        } else {
            nodes.sort_unstable();
            nodes.retain(|&node| self.listed.take(node));
        }
        self.count = 0;
        nodes
    }
}

impl Extend<Node> for NodeSet {
    #[inline]
    fn extend<I: IntoIterator<Item = Node>>(&mut self, nodes: I) {
        for node in nodes {
            self.insert(node);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Partition;

    #[test]
    fn multiplication_matches_division() {
        for workers in [1, 2, 3, 5, 7, 64, 1000] {
            let partition = Partition::new(0, workers);
            for node in (0..5000).chain((1 << 31) - 5000..1 << 31) {
                let expected = (node as usize / workers, node as usize % workers);
                assert_eq!((partition.slot(node), partition.owner(node)), expected);
            }
        }
    }
}
