//! A column of weights that takes as little room as its values allow.

use serde::{Deserialize, Serialize};

use crate::operators::{Sum, prefetch};

/// What a link can carry.
pub trait Weight: Sum {
    /// The weight in four bytes, if it is a small whole number.
    fn to_small(self) -> Option<i32>;

    /// Undoes [`Self::to_small`].
    fn of_small(small: i32) -> Self;
}

macro_rules! integer_weight {
    ($($integer:ty),*) => {$(
        impl Weight for $integer {
            #[inline]
            fn to_small(self) -> Option<i32> {
                self.try_into().ok()
            }

            #[inline]
            fn of_small(small: i32) -> Self {
                small.into()
            }
        }
    )*};
}

integer_weight!(i32, i64, i128);

#[derive(Clone, Serialize, Deserialize)]
pub enum Weights<W> {
    /// The same at every position, as in an unweighted graph.
    Uniform(W),
    /// Counts, as in the contraction of an unweighted graph.
    Small(Vec<i32>),
    Wide(Vec<W>),
}

impl<W: Weight> Weights<W> {
    /// The weight at every position, if they are known to be the same.
    #[inline]
    pub fn common(&self) -> Option<W> {
        match self {
            Self::Uniform(weight) => Some(*weight),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> W {
        match self {
            Self::Uniform(weight) => *weight,
            Self::Small(weights) => W::of_small(weights[at]),
            Self::Wide(weights) => weights[at],
        }
    }

    #[inline]
    pub fn prefetch(&self, at: usize) {
        match self {
            Self::Uniform(_) => {}
            Self::Small(weights) => prefetch(weights, at),
            Self::Wide(weights) => prefetch(weights, at),
        }
    }

    /// Sets the weight at a position of the column `beside`. Positions that were never set hold anything.
    #[inline(always)]
    pub fn set<T>(&mut self, at: usize, value: W, beside: &Vec<T>) {
        if !self.try_set(at, value) {
            self.make_room(at, value, beside.len(), beside.capacity());
        }
    }

    #[inline(always)]
    fn try_set(&mut self, at: usize, value: W) -> bool {
        match self {
            Self::Uniform(weight) => *weight == value,
            Self::Small(weights) => (weights.get_mut(at).zip(value.to_small()))
                .map(|(weight, small)| *weight = small)
                .is_some(),
            Self::Wide(weights) => weights.get_mut(at).map(|weight| *weight = value).is_some(),
        }
    }

    #[cold]
    fn make_room(&mut self, at: usize, value: W, len: usize, capacity: usize) {
        fn extend<T: Clone>(column: &mut Vec<T>, filler: T, len: usize, capacity: usize) {
            column.reserve_exact(capacity.saturating_sub(column.len()));
            // Some slack, so that appending does not come here for every weight.
            column.resize((len + 256).min(capacity), filler);
        }
        let filler = self.common().unwrap_or_default();
        let small_filler = filler.to_small().filter(|_| value.to_small().is_some());
        match (&*self, small_filler) {
            (Self::Uniform(_), Some(_)) => *self = Self::Small(Vec::new()),
            (Self::Uniform(_), None) => *self = Self::Wide(Vec::new()),
            (Self::Small(weights), None) => {
                *self = Self::Wide(weights.iter().map(|&small| W::of_small(small)).collect())
            }
            _ => {}
        }
        match self {
            Self::Small(weights) => extend(weights, small_filler.unwrap_or(0), len, capacity),
            Self::Wide(weights) => extend(weights, filler, len, capacity),
            Self::Uniform(_) => unreachable!("replaced above"),
        }
        assert!(self.try_set(at, value));
    }
}
