//! The row changes of recent epochs, for clients that follow a view.

use std::collections::VecDeque;
use std::sync::Arc;

use graphtide_sinks::Rows;

const MOST_ROWS: usize = 1_000_000;
const MOST_EPOCHS: usize = 10_000;

/// An epoch and its changes.
pub type Entry = (u64, Arc<Rows>);

/// One view's changes. The latest epoch's are kept however many they are.
#[derive(Default)]
pub struct History {
    entries: VecDeque<Entry>,
    rows: usize,
    /// Nothing is missing from this epoch on.
    pub first_epoch: u64,
}

impl History {
    pub fn push(&mut self, epoch: u64, changes: Arc<Rows>) {
        if changes.is_empty() {
            return;
        }
        self.rows += changes.len();
        while (self.rows > MOST_ROWS || self.entries.len() >= MOST_EPOCHS)
            && let Some((dropped, rows)) = self.entries.pop_front()
        {
            self.rows -= rows.len();
            self.first_epoch = dropped + 1;
        }
        self.entries.push_back((epoch, changes));
    }

    /// The first epoch with changes from `epoch` on.
    pub fn first_from(&self, epoch: u64) -> Option<Entry> {
        let at = self.entries.partition_point(|entry| entry.0 < epoch);
        self.entries.get(at).cloned()
    }
}
