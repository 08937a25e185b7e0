//! Stops a stream that has been told the wrong format, before it loses anything.

use super::{Batch, Positions};
use crate::{Error, Op, ReadOptions, Record};

const MAX_BAD_AT_START: usize = 1000;

/// Watches a source until its first good record. Until then positions are held back, so that the
/// same records are read again once the configuration is right.
pub struct Probation {
    passed: bool,
    bad: usize,

    held: Positions,
}

impl Probation {
    pub fn new(saved: &Positions, options: &ReadOptions) -> Self {
        Self {
            passed: saved.proven || options.skip_bad,
            bad: 0,

            held: Positions::default(),
        }
    }

    pub fn admit(&mut self, mut batch: Batch) -> Result<Batch, Error> {
        // A tombstone reads well in any format, and does no harm if it is read again.
        let is_proof = |record: Record<'_>| record.op != Op::Delete || record.key.is_none();
        batch.positions.proven = batch.records.iter().any(is_proof) || batch.filtered > 0;
        self.passed |= batch.positions.proven;
        self.held.merge(&std::mem::take(&mut batch.positions));
        self.bad += batch.rejected.len();
        if self.passed || self.bad == 0 {
            batch.positions = std::mem::take(&mut self.held);
        } else if let Some(last) = batch
            .rejected
            .last()
            .filter(|_| self.bad >= MAX_BAD_AT_START)
        {
            return Err(Error::usage(format!("the first {MAX_BAD_AT_START} records are all bad, like this one: {}", last.cause))
                .hint("check the source's format and field names; nothing has been consumed. To read on regardless, set skip_bad")
                .at(&last.position));
        }
        Ok(batch)
    }
}
