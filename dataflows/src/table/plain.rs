//! The exact weights of pairs, from records without key or time, in as few bytes as each needs.

use foldhash::{HashMap, HashSet};
use graphtide_algorithms::Total;
use graphtide_algorithms::operators::Sum;

use super::pairs::Pair;

#[derive(Default)]
pub struct Plain {
    /// The pairs of weight 1: all of them, in most graphs.
    ones: HashSet<Pair>,
    others: HashMap<Pair, f64>,
    /// What a float in `others` was too coarse to hold.
    remainders: HashMap<Pair, Total>,
}

impl Plain {
    pub fn is_empty(&self) -> bool {
        self.ones.is_empty() && self.others.is_empty()
    }

    pub fn get(&self, pair: Pair) -> Option<f64> {
        if self.ones.contains(&pair) {
            Some(1.0)
        } else {
            self.others.get(&pair).copied()
        }
    }

    /// Adds to a pair's weight, and says whether it had one.
    #[inline]
    pub fn add(&mut self, pair: Pair, weight: f64) -> bool {
        if weight == 1.0 && !self.others.contains_key(&pair) && self.ones.insert(pair) {
            return false;
        }
        let old = if self.ones.remove(&pair) {
            Some(1.0)
        } else {
            self.others.get(&pair).copied()
        };
        let sum = old.map(|old| {
            let total = Total::of(old)
                .plus(self.remainders.remove(&pair).unwrap_or_default())
                .plus(Total::of(weight));
            let remainder = total.minus(Total::of(total.to_f64()));
            if !remainder.is_nil() {
                self.remainders.insert(pair, remainder);
            }
            total.to_f64()
        });
        self.others.insert(pair, sum.unwrap_or(weight));
        old.is_some()
    }

    /// Drops a pair, and says whether it was there.
    pub fn remove(&mut self, pair: Pair) -> bool {
        self.remainders.remove(&pair);
        self.ones.remove(&pair) || self.others.remove(&pair).is_some()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Pair, f64)> {
        let ones = self.ones.iter().map(|&pair| (pair, 1.0));
        ones.chain(self.others.iter().map(|(&pair, &weight)| (pair, weight)))
    }

    /// What must be added to the weights of `iter` to make them exact.
    pub fn remainders(&self) -> impl Iterator<Item = (Pair, f64)> {
        self.remainders
            .iter()
            .map(|(&pair, rest)| (pair, rest.to_f64()))
    }
}
