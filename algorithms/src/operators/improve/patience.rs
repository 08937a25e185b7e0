//! How much may change around a node before it looks for a better cluster. This keeps a hub from
//! scanning its links for every leaf.

use crate::Total;

/// A node looks again once this share of its links' weight has been disturbed.
const DISTURBED_SHARE: f32 = 1.0 / 16.0;
const FULL: i32 = 1 << 24;

/// It is counted in whole steps, so that the order of disturbances does not matter.
#[derive(Clone, Copy, Default)]
pub struct Patience {
    steps: i32,
    steps_for_weight: f32,
}

/// An amount of change around a node.
#[inline]
pub fn disturbance(weight: Total) -> f32 {
    weight.roughly().abs() as f32
}

impl Patience {
    /// For a node that has just looked at links of this much weight.
    #[inline]
    pub fn renewed(weight: Total) -> Self {
        match disturbance(weight) {
            0.0 => Self::default(),
            weight => Self {
                steps: FULL,
                steps_for_weight: FULL as f32 / DISTURBED_SHARE / weight,
            },
        }
    }

    /// Takes a [`disturbance`], and says whether patience has run out.
    #[inline]
    pub fn wear(&mut self, disturbance: f32) -> bool {
        let steps = (disturbance * self.steps_for_weight) as i32;
        self.steps = self.steps.saturating_sub(steps).saturating_sub(1);
        self.steps <= 0
    }
}
