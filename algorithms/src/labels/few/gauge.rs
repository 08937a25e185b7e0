//! Whether a node's scores are off, and what it then tells.

use std::array::from_fn;

use super::cells::{LANES, Line};
use super::count::Count;
use crate::labels::precision::Precision;

/// What one node's scores are judged by. Nothing here branches, so that lanes go side by side.
#[derive(Clone, Copy)]
pub struct Gauge {
    precision: Precision,
    step: f64,
    noise: f64,
    band: f64,
}

/// Unlike `max`, this is one instruction.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Gauge {
    #[inline(always)]
    pub fn new<C: Count>(precision: Precision, lines: &[Line<C>]) -> Self {
        let (step, mut most): (f64, _) = (lines[0].step.into(), [0.0; LANES]);
        for line in lines {
            most = from_fn(|lane| greater(most[lane], line.received[lane].to_f64().abs()));
        }
        let [a, b, c, d] = most;
        Self {
            precision,
            step,
            noise: lines[0].noise.into(),
            band: precision.band(greater(greater(a, c), greater(b, d)) * step),
        }
    }

    #[inline(always)]
    pub fn scores<C: Count>(self, line: &Line<C>) -> [f64; LANES] {
        from_fn(|lane| line.received[lane].to_f64() * self.step)
    }

    #[inline(always)]
    pub fn is_off(self, score: f64, told: f64) -> bool {
        ((score - told).abs() > greater(self.band, self.noise))
            | self.precision.drains(score, told)
            | self.precision.is_negligible(score, self.band) & (told != 0.0)
    }

    /// Scores go along with the one that is off, unless that could make them flicker.
    #[inline(always)]
    pub fn anew(self, score: f64, told: f64) -> f64 {
        let goes_along = (told != 0.0) & ((score - told).abs() > self.noise);
        let new = if goes_along | self.is_off(score, told) {
            score
        } else {
            told
        };
        if self.precision.is_negligible(score, self.band) {
            0.0
        } else {
            new
        }
    }
}
