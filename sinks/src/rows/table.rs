//! The current rows of a view, kept in memory.

use std::cmp::Ordering;

use super::order::{by_key, compare_keys};
use super::{Row, Rows, Schema};

/// A small table lets this many changes wait, so that it is not rebuilt on every epoch.
const MIN_PENDING: usize = 1024;

/// The rows that a stream of epochs adds up to.
///
/// Changes wait until they are as many as the rows and are then folded in at once. An epoch so
/// costs, amortised, what it changes, and memory stays within a multiple of the table's size.
#[derive(Clone, Debug)]
pub struct Table {
    schema: Schema,
    settled: Rows,
    /// Later changes, oldest first.
    pending: Rows,
}

impl Table {
    /// An empty table.
    pub fn new(schema: Schema) -> Self {
        Self {
            settled: Rows::new(&schema),
            pending: Rows::new(&schema),
            schema,
        }
    }

    /// The table's columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Applies one sorted epoch.
    pub fn apply(&mut self, changes: Rows) {
        if changes.is_empty() {
            return;
        }
        let is_empty = self.settled.is_empty() && self.pending.is_empty();
        if is_empty && changes.iter().all(|row| row.diff() > 0) {
            self.settled = changes;
            return;
        }
        let mut rows = changes.iter().peekable();
        while let Some(row) = rows.next() {
            // Most retractions are followed by their key's insertion, which says all.
            let replaces = |&next: &Row<'_>| {
                row.diff() < 0 && compare_keys(row, next, self.schema.key).is_eq()
            };
            self.pending.push_row(rows.next_if(replaces).unwrap_or(row));
        }
        if self.pending.len() > self.settled.len().max(MIN_PENDING) {
            self.settle();
        }
    }

    /// The current rows, sorted, each an insertion.
    pub fn rows(&mut self) -> &Rows {
        if !self.pending.is_empty() {
            self.settle();
        }
        &self.settled
    }

    fn settle(&mut self) {
        let key = self.schema.key;
        let pending = std::mem::replace(&mut self.pending, Rows::new(&self.schema));
        let next = self.settled.successor(self.settled.len());
        let old = std::mem::replace(&mut self.settled, next);
        let order = by_key(&pending, 0..pending.len(), key);
        let latest = |same_key: &[(u64, usize)]| {
            let indexes = same_key.iter().map(|&(_, index)| index);
            pending.row(indexes.fold(0, usize::max))
        };
        let mut changes = order.chunk_by(|a, b| a.0 == b.0).map(latest).peekable();
        let mut keep = |row: Row<'_>| {
            if row.diff() > 0 {
                self.settled.push_row(row);
            }
        };
        for part in old.into_parts() {
            for row in part.iter() {
                let mut order = Ordering::Less;
                while order.is_lt()
                    && let Some(change) = changes.next_if(|&change| {
                        order = compare_keys(change, row, key);
                        order.is_le()
                    })
                {
                    keep(change);
                }
                if order.is_ne() {
                    keep(row);
                }
            }
        }
        changes.for_each(keep);
    }
}
