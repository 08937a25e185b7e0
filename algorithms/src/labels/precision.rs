//! When a node tells its neighbours of a score.

/// Fainter scores have no row.
pub const LEAST_SCORE: f64 = 1e-6;

#[derive(Clone, Copy)]
pub struct Precision {
    pub decay: f64,
    pub tolerance: f64,
}

impl Precision {
    /// How far the scores of a node may be from what it has told, given its `strongest`.
    #[inline(always)]
    pub fn band(self, strongest: f64) -> f64 {
        self.tolerance * strongest.max(LEAST_SCORE)
    }

    /// Whether a score is told as zero. A region that is cut off must drain instead of living on
    /// its own echo. The gap from here to the band is wider than any echo, so nodes do not flicker.
    #[inline(always)]
    pub fn is_negligible(self, score: f64, band: f64) -> bool {
        score.abs() < band * self.decay / 4.0
    }

    /// Whether a score has fallen so far that what is told may be nothing but echo.
    #[inline(always)]
    pub fn drains(self, score: f64, told: f64) -> bool {
        told.abs() > score.abs() * (1.0 + self.decay / 2.0)
    }
}
