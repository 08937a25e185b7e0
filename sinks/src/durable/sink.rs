//! What a destination has to do.

use std::ops::Range;
use std::time::Duration;

use crate::rows::compare_keys;
use crate::{Progress, Result, Row, Rows};

/// A destination with transactions: `begin`, any number of `write`s, then `commit`.
///
/// Whatever is not committed is gone once the sink is opened again. After an error it is dropped.
pub trait Sink: Send {
    /// Starts a transaction.
    fn begin(&mut self) -> Result<()>;

    /// Adds changes to the transaction.
    fn write(&mut self, batch: &Batch<'_>) -> Result<()>;

    /// Stores the changes and `progress` in one atomic step. If it fails, either may have happened.
    fn commit(&mut self, progress: &Progress) -> Result<()>;

    /// The most that one transaction may hold.
    fn limit(&self) -> Option<Limit> {
        None
    }

    /// Whether each transaction replaces the whole table, and so is a snapshot.
    fn takes_only_snapshots(&self) -> bool {
        false
    }
}

/// The size at which a transaction is committed, even in the middle of an epoch.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// Changes written.
    pub rows: usize,
    /// Time since it began.
    pub age: Duration,
}

/// A run of one epoch's sorted changes.
pub struct Batch<'a> {
    /// The epoch that made them.
    pub epoch: u64,
    /// Whether they fill an empty table: all are insertions, of keys that it does not hold.
    pub is_first_fill: bool,
    pub(super) rows: &'a Rows,
    pub(super) range: Range<usize>,
}

impl<'a> Batch<'a> {
    /// Every retraction and insertion.
    pub fn changes(&self) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let rows = self.rows;
        self.range.clone().map(|index| rows.row(index))
    }

    /// The last change to each key of `key` columns: an insertion to upsert, a retraction to delete.
    pub fn upserts(&self, key: usize) -> impl Iterator<Item = Row<'a>> + use<'a> {
        let rows = self.rows;
        self.range.clone().filter_map(move |index| {
            let row = rows.row(index);
            // This looks past the run's end, so a split between the two is no delete.
            let is_replaced = row.diff() < 0
                && index + 1 < rows.len()
                && compare_keys(row, rows.row(index + 1), key).is_eq();
            (!is_replaced).then_some(row)
        })
    }
}
