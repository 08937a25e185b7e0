//! Sorts changes a piece at a time, and merges the pieces. Neither step holds two copies of all.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use super::batch::ROWS_IN_BLOCK;
use super::order::{compare_changes, first_digit};
use super::{Rows, Schema, Value};

/// Gathers changes into sorted pieces, for [`Rows::merge`].
pub struct Pieces {
    schema: Schema,
    sorted: Vec<Rows>,
    open: Rows,
}

impl Pieces {
    /// No changes yet.
    pub fn new(schema: Schema) -> Self {
        Self {
            open: Rows::new(&schema),
            sorted: Vec::new(),
            schema,
        }
    }

    /// See [`Rows::push`].
    #[inline]
    pub fn push(&mut self, values: &[Value<'_>], diff: i8) {
        if self.open.len() == ROWS_IN_BLOCK {
            self.seal(self.open.successor(ROWS_IN_BLOCK));
        }
        self.open.push(values, diff);
    }

    fn seal(&mut self, next: Rows) {
        self.open.sort(&self.schema);
        self.sorted.push(std::mem::replace(&mut self.open, next));
    }

    /// The pieces, of which none is empty.
    pub fn finish(mut self) -> Vec<Rows> {
        if !self.open.is_empty() {
            self.seal(Rows::default());
        }
        self.sorted
    }
}

impl Rows {
    /// Merges sorted batches into one sorted batch, and frees each when it is used up.
    pub fn merge(schema: &Schema, mut batches: Vec<Rows>) -> Rows {
        batches.retain(|batch| !batch.is_empty());
        if batches.len() < 2 {
            return batches.pop().unwrap_or_else(|| Rows::new(schema));
        }
        batches.sort_by_key(|batch| Reverse(batch.len()));
        let mut merged = batches[0].successor(batches.iter().map(Rows::len).sum());
        let heads = batches.into_iter().map(|rows| Head::new(rows, schema.key));
        let mut others: BinaryHeap<_> = heads.collect();
        while let Some(mut head) = others.pop() {
            loop {
                let start = head.index;
                let goes_on =
                    head.skip_run(others.peek().map_or(u64::MAX, |next| next.first_digit));
                merged.append(&head.rows, start..head.index);
                if !goes_on {
                    break;
                }
                if let Some(mut next) = others.peek_mut().filter(|next| **next > head) {
                    std::mem::swap(&mut *next, &mut head);
                }
            }
        }
        merged
    }
}

/// The next row of a batch that is being merged. The greatest head is the earliest row.
struct Head {
    first_digit: u64,
    rows: Box<Rows>,
    index: usize,
    key: usize,
}

impl Head {
    fn new(rows: Rows, key: usize) -> Self {
        Self {
            first_digit: first_digit(rows.row(0)),
            rows: Box::new(rows),
            index: 0,
            key,
        }
    }

    /// Moves past this row and all with a first digit below `limit`, and says whether any is left.
    #[inline]
    fn skip_run(&mut self, limit: u64) -> bool {
        loop {
            self.index += 1;
            if self.index == self.rows.len() {
                return false;
            }
            self.first_digit = first_digit(self.rows.row(self.index));
            if self.first_digit >= limit {
                return true;
            }
        }
    }
}

impl Ord for Head {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let [own, other] = [self, other].map(|head| (head.first_digit, head.rows.row(head.index)));
        compare_changes(other, own, self.key)
    }
}

impl PartialOrd for Head {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Head {}
