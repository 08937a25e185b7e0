//! When to take a checkpoint.

use std::time::{Duration, SystemTime};

/// A small state may gather this many dead entries first.
const SLACK: usize = 50_000;

/// Counts a segment's *entries*, which are records and rows.
pub struct Schedule {
    interval: Duration,
    taken_at: SystemTime,
    in_checkpoint: usize,
    in_segment: usize,
    has_epochs: bool,
}

impl Schedule {
    pub fn new(interval: Duration, taken_at: SystemTime, in_checkpoint: usize) -> Self {
        Self {
            interval,
            taken_at,
            in_checkpoint,
            in_segment: in_checkpoint,
            has_epochs: false,
        }
    }

    pub fn count_logged(&mut self, entries: usize) {
        self.in_segment += entries;
        self.has_epochs = true;
    }

    pub fn restart(&mut self, in_checkpoint: usize) {
        *self = Self::new(self.interval, SystemTime::now(), in_checkpoint);
    }

    /// One is due when half the segment is dead, which keeps its cost in proportion to the input,
    /// or when it is old, which erases what has been deleted.
    pub fn is_due(&self, live_entries: usize) -> bool {
        let is_old = || !self.taken_at.elapsed().is_ok_and(|age| age < self.interval);
        self.has_epochs
            && (self.in_segment > 2 * live_entries.max(self.in_checkpoint) + SLACK || is_old())
    }
}
