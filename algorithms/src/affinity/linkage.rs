//! How strongly two clusters attract, compared exactly.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::Total;

/// How the weights between clusters of `a` and `b` nodes become one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Linkage {
    /// Their sum over a * b
    #[default]
    Average,
    /// Their sum over the smaller of a and b
    CutSparsity,
    /// Their sum
    Sum,
    /// The greatest
    Max,
}

/// Decides between equal linkages: a fixed, symmetric hash of the
/// [fingerprints](crate::Name::fingerprint) of two clusters' smallest members.
#[inline]
pub fn tie_break(a: u64, b: u64) -> u64 {
    let sum = a.wrapping_add(b);
    (sum ^ sum >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A neighbour's linkage as a fraction, up to a factor that all of a cluster's neighbours share.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Pull {
    pub weight: Total,
    pub divisor: u32,
    pub tie: u64,
}

impl Linkage {
    /// The divisor of a pull on a cluster of `own` nodes from one of `other`.
    #[inline]
    pub(super) fn divisor(self, own: u32, other: u32) -> u32 {
        match self {
            Self::Average => other,
            Self::CutSparsity => own.min(other),
            Self::Sum | Self::Max => 1,
        }
    }

    pub(super) fn reaches(self, pull: Pull, own: u32, threshold: Total) -> bool {
        let divisor =
            u64::from(pull.divisor) * u64::from(if self == Self::Average { own } else { 1 });
        pull.weight.units() >= threshold.units().saturating_mul(divisor.into())
    }
}

impl Pull {
    #[inline]
    pub fn beats(self, other: Self) -> bool {
        let (a, b) = (self.weight.units() as u128, other.weight.units() as u128);
        let (over_a, over_b) = (u128::from(self.divisor), u128::from(other.divisor));
        let order = if (a | b) >> 96 == 0 {
            (a * over_b).cmp(&(b * over_a))
        } else {
            (a / over_a)
                .cmp(&(b / over_b))
                .then((a % over_a * over_b).cmp(&(b % over_b * over_a)))
        };
        order.then(self.tie.cmp(&other.tie)) == Ordering::Greater
    }
}
