//! A fast approach to the answer, for when much of a symmetric graph has changed.
//!
//! It is second-order Richardson iteration: each node overshoots its target, by as much as suits
//! the slowest mode. At `c = 0.9` an error then shrinks by 0.63 a round instead of 0.9. Nothing
//! rests on it: any start is valid, and the algorithm's own rule reviews every node afterwards.

use foldhash::HashMap;

use super::{Amount, Channel, Diffusion, Reading, Rule};
use crate::operators::{Local, Partition};

/// Momentum pays once one link in this many has changed.
const CHANGES_WORTH_IT: usize = 64;

/// It spreads each channel as far as it goes, which costs too much for more than these.
const MOST_CHANNELS: usize = 32;

/// The rate that a node should have, given what it has received.
pub enum Target {
    Free(f64),
    /// One that does not depend on the neighbours.
    Fixed(f64),
}

struct Momentum<F> {
    target: F,
    overshoot: f64,
    last_round: u64,
    partition: Partition,
    /// Each node's rate before its current one.
    earlier: HashMap<Channel, Local<f32>>,
}

impl<A, F: Fn(Channel, &Reading<'_, A>) -> Target> Rule<A> for Momentum<F> {
    fn reviewer(
        &mut self,
        channel: Channel,
        round: u64,
    ) -> impl FnMut(Reading<'_, A>) -> Option<f64> {
        let earlier = self
            .earlier
            .entry(channel)
            .or_insert_with(|| Local::new(self.partition, f32::NAN));
        let (target, overshoot, is_over) = (&self.target, self.overshoot, round > self.last_round);
        move |reading| match target(channel, &reading) {
            _ if is_over => None,
            Target::Fixed(rate) => Some(rate),
            Target::Free(rate) => {
                let earlier = f64::from(std::mem::replace(
                    &mut earlier[reading.node],
                    reading.rate as f32,
                ));
                Some(if earlier.is_nan() {
                    rate
                } else {
                    earlier + overshoot * (rate - earlier)
                })
            }
        }
    }
}

impl<A: Amount> Diffusion<A> {
    /// If the last `relink` changed enough, shrinks the errors of the unsettled channels to about
    /// `remaining` of themselves, and wakes every node that they reach. `contraction` is `c`. Says
    /// whether it did.
    pub async fn hasten(
        &mut self,
        contraction: f64,
        remaining: f64,
        target: impl Fn(Channel, &Reading<'_, A>) -> Target,
    ) -> bool {
        let counts = self
            .peers
            .share((self.relinked, self.wiring.link_count()))
            .await;
        let (changed, links) = counts
            .iter()
            .fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
        if changed * CHANGES_WORTH_IT < links {
            return false;
        }
        let channels = self.unsettled().await;
        if channels.len() > MOST_CHANNELS {
            return false;
        }
        let overshoot = 2.0 / (1.0 + (1.0 - contraction * contraction).sqrt());
        // The earlier rates are single floats, which bounds the precision that this can reach.
        let rounds = 2.0 * remaining.max(1e-6).ln() / (overshoot - 1.0).ln();
        let (last_round, partition) = (self.round + rounds.ceil() as u64, self.peers.partition());
        self.settle(
            &channels,
            &mut Momentum {
                target,
                overshoot,
                last_round,
                partition,
                earlier: HashMap::default(),
            },
        )
        .await;
        channels
            .into_iter()
            .for_each(|channel| self.wake_all(channel));
        true
    }
}
