//! A column of weights that takes no room while they are all the same, as in an unweighted graph.

use serde::{Deserialize, Serialize};

use crate::operators::Sum;

#[derive(Clone, Serialize, Deserialize)]
pub struct Weights<W> {
    /// One value for all positions, or one for each.
    values: Vec<W>,
    /// Zero or all ones, so that reading needs no branch.
    mask: usize,
}

impl<W: Sum> Weights<W> {
    pub fn uniform(value: W) -> Self {
        Self {
            values: vec![value],
            mask: 0,
        }
    }

    /// The weight at every position, if they are known to be the same.
    #[inline]
    pub fn common(&self) -> Option<W> {
        (self.mask == 0).then(|| self.values[0])
    }

    #[inline]
    pub fn get(&self, at: usize) -> W {
        self.values[at & self.mask]
    }

    /// Sets a position of a column that has room for `capacity`. Positions that were never set hold
    /// anything; `len` bounds those that were.
    #[inline]
    pub fn set(&mut self, at: usize, value: W, len: usize, capacity: usize) {
        if self.mask == 0 && value == self.values[0] {
            return;
        }
        if self.mask == 0 || at >= self.values.len() {
            self.spread(len, capacity);
        }
        self.values[at] = value;
    }

    #[cold]
    fn spread(&mut self, len: usize, capacity: usize) {
        self.values
            .reserve(capacity.saturating_sub(self.values.len()));
        // Some slack, so that appending does not come here for every weight.
        self.values
            .resize((len + 256).min(capacity), self.values[0]);
        self.mask = usize::MAX;
    }
}
