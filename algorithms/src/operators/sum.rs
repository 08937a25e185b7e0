//! Values that add up in any order.

use timely::ExchangeData;

/// An integer-like value whose default is zero.
///
/// Arithmetic wraps, so a partial sum may overflow as long as the whole does not.
pub trait Sum: ExchangeData + Copy + Default + PartialEq {
    /// The sum of two values.
    fn plus(self, other: Self) -> Self;

    /// The difference of two values.
    fn minus(self, other: Self) -> Self;

    /// The value that cancels this one.
    #[inline]
    fn negated(self) -> Self {
        Self::default().minus(self)
    }

    /// Whether this is zero.
    #[inline]
    fn is_nil(self) -> bool {
        self == Self::default()
    }
}

macro_rules! wrapping_sum {
    ($($integer:ty),*) => {$(
        impl Sum for $integer {
            #[inline]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
        }
    )*};
}

wrapping_sum!(i32, i64, i128);
