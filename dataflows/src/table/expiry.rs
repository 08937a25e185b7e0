//! Things that leave a window, earliest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A queue by event time. An entry may be outdated by a later record; its owner can tell.
pub struct Expiry<T> {
    queue: BinaryHeap<Reverse<(i64, T)>>,
    /// The length after outdated entries were last dropped.
    swept: usize,
}

impl<T: Ord> Default for Expiry<T> {
    fn default() -> Self {
        Self {
            queue: BinaryHeap::new(),
            swept: 0,
        }
    }
}

impl<T: Ord> Expiry<T> {
    pub fn push(&mut self, time: i64, entry: T) {
        self.queue.push(Reverse((time, entry)));
    }

    /// Every entry with its time, in no order.
    pub fn iter(&self) -> impl Iterator<Item = &(i64, T)> {
        self.queue.iter().map(|entry| &entry.0)
    }

    /// The next entry whose time is not after `horizon`.
    pub fn pop(&mut self, horizon: i64) -> Option<T> {
        self.queue.peek().filter(|next| next.0.0 <= horizon)?;
        self.queue.pop().map(|next| next.0.1)
    }

    /// Drops outdated entries whenever the queue has doubled, so that they cannot pile up.
    pub fn sweep(&mut self, is_current: impl Fn(&T) -> bool) {
        if self.queue.len() > 2 * self.swept + 1024 {
            self.queue.retain(|entry| is_current(&entry.0.1));
            self.swept = self.queue.len();
        }
    }
}
