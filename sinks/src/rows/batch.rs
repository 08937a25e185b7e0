//! Row changes in blocks of one size, so that a large batch is built in the memory that its
//! sources give up.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::block::Block;
use super::{Row, Schema, Value};

pub(super) const ROWS_IN_BLOCK: usize = 1 << 16;

/// A batch of row changes: each row is inserted (`diff` 1) or retracted (`diff` -1).
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rows {
    full: Vec<Block>,
    /// Empty only if the batch is.
    last: Block,
}

impl Rows {
    /// An empty batch.
    pub fn new(schema: &Schema) -> Self {
        Self::of(Block::new(
            schema.columns.iter().map(|column| column.kind).collect(),
        ))
    }

    fn of(last: Block) -> Self {
        Self {
            full: Vec::new(),
            last,
        }
    }

    /// An empty batch that expects `count` changes like these.
    pub(super) fn successor(&self, count: usize) -> Self {
        let first = self.full.first().unwrap_or(&self.last);
        Self::of(first.successor(count.min(ROWS_IN_BLOCK)))
    }

    /// The same changes in smaller batches, each of which can be freed by itself.
    pub(super) fn into_parts(self) -> impl Iterator<Item = Self> {
        self.full.into_iter().chain([self.last]).map(Self::of)
    }

    /// The last block, with room for a change.
    #[inline]
    fn open_block(&mut self) -> &mut Block {
        if self.last.len() == ROWS_IN_BLOCK {
            self.start_block();
        }
        &mut self.last
    }

    #[cold]
    fn start_block(&mut self) {
        let next = self.last.successor(ROWS_IN_BLOCK);
        self.full.push(std::mem::replace(&mut self.last, next));
    }

    /// Adds a change.
    ///
    /// # Panics
    /// If the values do not fit the schema, or a text is 64 MiB or longer.
    #[inline]
    pub fn push(&mut self, values: &[Value<'_>], diff: i8) {
        self.open_block().push(values, diff);
    }

    /// Adds a copy of a change from another batch of the same schema.
    #[inline]
    pub fn push_row(&mut self, row: Row<'_>) {
        self.open_block()
            .append(row.block, row.index..row.index + 1);
    }

    /// Adds copies of a run of changes.
    #[inline]
    pub(super) fn append(&mut self, from: &Self, mut run: Range<usize>) {
        while !run.is_empty() {
            let (Row { block, index }, to) = (from.row(run.start), self.open_block());
            let count = run.len().min(ROWS_IN_BLOCK - index.max(to.len()));
            to.append(block, index..index + count);
            run.start += count;
        }
    }

    /// The number of changes.
    #[inline]
    pub fn len(&self) -> usize {
        self.full.len() * ROWS_IN_BLOCK + self.last.len()
    }

    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The change at `index`, which must be below [`len`](Self::len).
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        let block = self.full.get(index / ROWS_IN_BLOCK).unwrap_or(&self.last);
        block.row(index % ROWS_IN_BLOCK)
    }

    /// The changes, in their present order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    /// Texts that between them hold every cell's.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.full.iter().chain([&self.last]).map(Block::text)
    }
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        let is_same =
            |(a, b): (Row<'_>, Row<'_>)| a.diff() == b.diff() && a.values().eq(b.values());
        self.len() == other.len() && self.iter().zip(other.iter()).all(is_same)
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
