//! Compact numbers that are handed out again once free.

use super::{NONE, Partition};
use crate::Node;

/// Hands out numbers that this worker owns.
#[derive(Clone)]
pub struct Numbers {
    partition: Partition,
    issued: usize,
    free: Vec<Node>,
    released: Vec<Node>,
}

impl Numbers {
    /// None is in use.
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            issued: 0,
            free: Vec::new(),
            released: Vec::new(),
        }
    }

    /// A number that is not in use.
    pub fn allocate(&mut self) -> Node {
        self.free.pop().unwrap_or_else(|| {
            let number = self.partition.node(self.issued);
            assert!(number < NONE, "a graph may hold at most 2^31 nodes");
            self.issued += 1;
            number
        })
    }

    /// Gives a number back. It stays out of use until [`Self::recycle`], so that it means one
    /// thing throughout an epoch.
    pub fn release(&mut self, number: Node) {
        self.released.push(number);
    }

    /// Makes released numbers available.
    pub fn recycle(&mut self) {
        self.free.append(&mut self.released);
    }
}
