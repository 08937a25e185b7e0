//! The integers in which diffusion counts.

use crate::operators::Sum;
use crate::operators::wide::{narrow, widen};

/// A fixed-point amount. Each algorithm picks the narrowest that its tolerance allows.
pub trait Amount: Sum + Ord + bytemuck::Pod {
    /// How a node's rate is stored.
    type Rate: Copy + Default + PartialEq + Into<f64> + 'static;

    fn rate(rate: f64) -> Self::Rate;

    /// Drops the fraction, and saturates.
    fn of(value: f64) -> Self;

    fn to_f64(self) -> f64;

    fn wide(self) -> i128;
}

macro_rules! amount {
    ($integer:ty, $rate:ty, $of:expr, $to_f64:expr) => {
        impl Amount for $integer {
            type Rate = $rate;

            #[inline]
            fn rate(rate: f64) -> $rate {
                rate as $rate
            }

            #[inline]
            fn of(value: f64) -> Self {
                $of(value)
            }

            #[inline]
            fn to_f64(self) -> f64 {
                $to_f64(self)
            }

            #[inline]
            fn wide(self) -> i128 {
                self.into()
            }
        }
    };
}

amount!(i32, f32, |value| value as i32, f64::from);
amount!(i64, f64, |value| value as i64, |amount| amount as f64);
amount!(i128, f64, widen, narrow);
