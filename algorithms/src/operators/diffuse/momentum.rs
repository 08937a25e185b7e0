//! A fast approach to the answer, for when much of a symmetric graph has changed.
//!
//! It is second-order Richardson iteration: each node overshoots its target, by as much as suits
//! the slowest mode. At `c = 0.9` an error then shrinks by 0.63 a round instead of 0.9. Nothing
//! rests on it: any start is valid, and the algorithm's own rule reviews every node afterwards.

use super::{Amount, Channel, Diffusion, Reading, Rule};
use crate::operators::Local;

/// Sweeping the whole graph pays once one link in this many has changed.
const CHANGES_WORTH_SWEEPS: usize = 64;

#[derive(Clone, Copy)]
pub struct Pace {
    overshoot: f64,
    pub rounds: u64,
}

impl Pace {
    /// For a diffusion that contracts by `c`, to shrink errors to about `remaining` of themselves.
    pub fn new(c: f64, remaining: f64) -> Self {
        let overshoot = 2.0 / (1.0 + (1.0 - c * c).sqrt());
        // Values are kept as single floats, which bounds the precision that can be reached.
        let rounds = 2.0 * remaining.max(1e-6).ln() / (overshoot - 1.0).ln();
        Self {
            overshoot,
            rounds: rounds.ceil() as u64,
        }
    }

    /// The next value of a node that had `earlier` before its current one.
    #[inline]
    pub fn step(self, earlier: f64, target: f64) -> f64 {
        earlier + self.overshoot * (target - earlier)
    }
}

struct Momentum<F> {
    target: F,
    pace: Pace,
    last_round: u64,
    earlier: Local<f32>,
}

impl<A, F: Fn(&Reading<'_, A>) -> f64> Rule<A> for Momentum<F> {
    fn reviewer(&mut self, _: Channel, round: u64) -> impl FnMut(Reading<'_, A>) -> Option<f64> {
        move |reading| {
            let target = (self.target)(&reading);
            // A rate from before the links changed may be off by any factor, so it is no history.
            let earlier = &mut self.earlier[reading.node];
            let (rate, current) = if earlier.is_nan() {
                (target, target)
            } else {
                (self.pace.step(f64::from(*earlier), target), reading.rate)
            };
            *earlier = current as f32;
            (round <= self.last_round).then_some(rate)
        }
    }
}

impl<A: Amount> Diffusion<A> {
    /// Whether the last `relink` changed enough for sweeps of the whole graph to pay.
    pub async fn changed_much(&self) -> bool {
        let (changed, links) = self.wiring.count_changes(&self.peers).await;
        changed * CHANGES_WORTH_SWEEPS > links
    }

    /// Brings each rate of `channel` near its `target`, and wakes every node.
    pub async fn hasten(
        &mut self,
        channel: Channel,
        pace: Pace,
        target: impl Fn(&Reading<'_, A>) -> f64,
    ) {
        let (last_round, earlier) = (
            self.round + 1 + pace.rounds,
            Local::new(self.peers.partition(), f32::NAN),
        );
        self.settle(
            &[channel],
            &mut Momentum {
                target,
                pace,
                last_round,
                earlier,
            },
        )
        .await;
        self.wake(channel, self.channels.nodes().collect::<Vec<_>>());
    }
}
