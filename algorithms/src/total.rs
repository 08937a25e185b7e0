//! Exact sums of weights.

use differential_dataflow::difference::{Abelian, IsZero, Monoid, Multiply, Semigroup};
use serde::{Deserialize, Serialize};

use crate::operators::wide::narrow;
use crate::operators::{Sum, Weight};

const UNITS_IN_ONE: i128 = 1_000_000_000_000_000;

/// A sum of weights, in units of 1e-15.
///
/// Sums do not depend on their order and a retraction cancels exactly. A weight counts with its
/// first 15 significant decimal digits, so 0.7 + 0.1 is 0.8. The range is ±1.7e23.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[repr(Rust, packed(8))] // Saves a quarter of each link in transit.
pub struct Total(i128);

impl Total {
    /// No weight.
    pub const ZERO: Self = Self(0);

    /// The total of one weight.
    #[inline]
    pub fn of(weight: f64) -> Self {
        let whole = weight as i64;
        if whole as f64 == weight {
            return Self(i128::from(whole) * UNITS_IN_ONE);
        }
        let (mut scale, mut dropped) = (1e15_f64, 1_i64);
        while (weight * scale).abs() >= 1e15 && scale > 1.0 {
            scale /= 10.0;
            dropped *= 10;
        }
        Self((weight * scale).round() as i128 * i128::from(dropped))
    }

    /// The total as a float, within two roundings.
    #[inline]
    pub fn to_f64(self) -> f64 {
        narrow(self.0) / 1e15
    }

    /// Like [`Self::to_f64`], but faster, and not exact for whole numbers.
    #[inline]
    pub fn roughly(self) -> f64 {
        narrow(self.0) * 1e-15
    }

    /// The total in its own units, for exact comparisons.
    #[inline]
    pub fn units(self) -> i128 {
        self.0
    }

    /// The total without its sign.
    #[inline]
    pub fn magnitude(self) -> Self {
        Self(self.units().wrapping_abs())
    }

    /// The total taken `times` times.
    #[inline]
    pub fn times(self, times: isize) -> Self {
        Self(self.0.wrapping_mul(times as i128))
    }
}

impl Sum for Total {
    #[inline]
    fn plus(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    #[inline]
    fn minus(self, other: Self) -> Self {
        Self(self.0.wrapping_sub(other.0))
    }
}

impl Weight for Total {
    #[inline]
    fn to_small(self) -> Option<i32> {
        // One is 2^15 * 5^15 units. Multiplying by the inverse of 5^15 divides its multiples exactly.
        const INVERSE: u32 = 0xcccc_cccd_u32.wrapping_pow(15);
        let small = ((self.0 >> 15) as u32).wrapping_mul(INVERSE).cast_signed();
        (Self::of_small(small) == self).then_some(small)
    }

    #[inline]
    fn of_small(small: i32) -> Self {
        Self(i128::from(small) * UNITS_IN_ONE)
    }
}

impl IsZero for Total {
    fn is_zero(&self) -> bool {
        self.units() == 0
    }
}

impl Semigroup for Total {
    fn plus_equals(&mut self, other: &Self) {
        *self = self.plus(*other);
    }
}

impl Monoid for Total {
    fn zero() -> Self {
        Self(0)
    }
}

impl Abelian for Total {
    fn negate(&mut self) {
        *self = self.negated();
    }
}

impl Multiply<isize> for Total {
    type Output = Self;

    fn multiply(self, times: &isize) -> Self {
        self.times(*times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_small_whole_totals_fit_four_bytes() {
        for whole in [0, 1, -1, 7, i32::MAX, i32::MIN] {
            assert_eq!(Total::of(whole.into()).to_small(), Some(whole));
        }
        for other in [0.5, 1e-9, -2.25, 2_147_483_648.0, 1e12] {
            assert_eq!(Total::of(other).to_small(), None);
        }
    }

    #[test]
    fn decimal_weights_add_up_exactly() {
        assert_eq!(Total::of(0.7).plus(Total::of(0.1)), Total::of(0.8));
        assert_eq!(Total::of(1234.1).plus(Total::of(0.2)), Total::of(1234.3));
        let tiny = Total::of(1e12).plus(Total::of(1e-9)).plus(Total::of(-1e12));
        assert_eq!(tiny.to_f64(), 1e-9);
    }
}
