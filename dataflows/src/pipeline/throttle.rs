//! Spaces out work that is worth repeating, but not every time it could be.

use std::time::{Duration, Instant};

pub struct Throttle {
    least_gap: Duration,
    next: Instant,
}

impl Throttle {
    /// For rewriting a whole table.
    pub const REWRITES: Duration = Duration::from_millis(500);
    pub const WARNINGS: Duration = Duration::from_secs(10);

    pub fn new(least_gap: Duration) -> Self {
        Self {
            least_gap,
            next: Instant::now(),
        }
    }

    /// How long until it is time again.
    pub fn remaining(&self) -> Duration {
        self.next.saturating_duration_since(Instant::now())
    }

    /// Does `work` if it is time. Slow work is given a tenth of the clock at most.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> Option<T> {
        let started = Instant::now();
        (started >= self.next).then(|| {
            let outcome = work();
            self.next = started + self.least_gap.max(10 * started.elapsed());
            outcome
        })
    }
}
