//! The numbers in which a node counts what it receives.

use std::ops::{Add, Sub};

use crate::operators::wide::{narrow, widen};

/// A whole number of steps.
pub trait Count: Copy + Default + Add<Output = Self> + Sub<Output = Self> + 'static {
    /// A float that is precise enough to go with it.
    type Float: bytemuck::Pod + Default + PartialEq + Into<f64> + Send + Sync;

    /// The steps in 1. Sums up to 4 are exact.
    const STEPS: f64;

    fn float(value: f64) -> Self::Float;

    /// Rounds toward zero, so that rounding keeps no echo alive.
    fn of(steps: f64) -> Self;

    fn to_f64(self) -> f64;
}

impl Count for f64 {
    type Float = f32;
    const STEPS: f64 = (1_u64 << 50) as f64;

    #[inline(always)]
    fn float(value: f64) -> f32 {
        value as f32
    }

    #[inline(always)]
    fn of(steps: f64) -> Self {
        steps.trunc()
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }
}

impl Count for i128 {
    type Float = f64;
    const STEPS: f64 = (1_u128 << 100) as f64;

    #[inline(always)]
    fn float(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn of(steps: f64) -> Self {
        widen(steps)
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        narrow(self)
    }
}
