//! A first estimate of all scores, by sweeps of the whole graph.
//!
//! It only gives a good start after a large change: every node is reviewed afterwards.

use std::array::from_fn;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Few;
use super::cells::{self, Cells};
use super::count::Count;
use crate::Node;
use crate::labels::precision::{LEAST_SCORE, Precision};
use crate::labels::seeds::Seeds;
use crate::operators::diffuse::{Pace, Wiring};
use crate::operators::{Partition, prefetch};

/// Scores are multiples of 2^-24 and shares of 2^-26, so that their sums are exact in a double,
/// whatever the order of a node's links.
#[inline]
fn rounded(value: f64, bits: i32) -> f64 {
    let shift = 1.5 * 2_f64.powi(52 - bits);
    value + shift - shift
}

impl<C: Count> Few<C> {
    /// Moves every score close to the answer, and counts again what each node receives.
    pub(super) async fn estimate(&mut self, wiring: &Wiring, seeds: &Seeds) {
        let partition = self.peers.partition();
        for slot in 0..self.cells.slots() {
            self.cells
                .reweigh(slot, wiring.outflow(partition.node(slot)));
            self.moved.insert(partition.node(slot));
        }
        for first in (0..self.lanes.len()).step_by(8) {
            match self.lanes.len() - first {
                ..=2 => self.sweep::<2>(first, wiring, seeds).await,
                3 | 4 => self.sweep::<4>(first, wiring, seeds).await,
                5 | 6 => self.sweep::<6>(first, wiring, seeds).await,
                _ => self.sweep::<8>(first, wiring, seeds).await,
            }
        }
    }

    /// Estimates the lanes from the `first` on.
    async fn sweep<const LANES: usize>(&mut self, first: usize, wiring: &Wiring, seeds: &Seeds) {
        let partition = self.peers.partition();
        let precision = self.cells.precision;
        let Precision { decay, tolerance } = precision;
        let mut current = Vec::with_capacity(self.cells.slots() * LANES);
        for slot in 0..self.cells.slots() {
            let lines = self.cells.at(slot);
            current.extend((first..first + LANES).map(|lane| {
                let score = match self.lanes.get(lane) {
                    Some(&Some(label)) if lines[0].is_seed => {
                        seeds.score(partition.node(slot), label)
                    }
                    _ => lines[lane / cells::LANES].told[lane % cells::LANES].into(),
                };
                rounded(score, 24) as f32
            }));
        }
        let (mut earlier, pace) = (current.clone(), Pace::new(1.0 - decay, tolerance * decay));
        for _ in 0..pace.rounds {
            let own = Arc::new(Shared(current));
            let all = self.peers.share(own.clone()).await;
            let scores = earlier.as_chunks_mut::<LANES>().0;
            step(
                wiring,
                seeds,
                scores,
                &Scores::new(&all, partition),
                (1.0 - decay, pace),
            );
            // Once all have read this round's scores, their memory can take the next.
            drop(all);
            self.peers.share(()).await;
            (current, earlier) = (earlier, Arc::unwrap_or_clone(own).0);
        }
        drop(earlier);

        for scores in current.as_chunks_mut::<LANES>().0 {
            let strongest = scores
                .iter()
                .fold(0_f32, |most, score| most.max(score.abs()));
            let band = precision.band(strongest.into());
            let is_faint =
                |score: f64| score.abs() < LEAST_SCORE || precision.is_negligible(score, band);
            *scores = scores.map(|score| if is_faint(score.into()) { 0.0 } else { score });
        }
        let all = self.peers.share(Arc::new(Shared(current))).await;
        recount(
            &mut self.cells,
            first,
            wiring,
            &Scores::<LANES>::new(&all, partition),
        );
    }
}

/// One worker's scores.
#[derive(Clone, Serialize, Deserialize)]
struct Shared(#[serde(with = "crate::operators::as_bytes")] Vec<f32>);

/// Every node's scores, where their owners left them.
struct Scores<'a, const LANES: usize> {
    by_owner: Vec<&'a [[f32; LANES]]>,
    partition: Partition,
}

impl<'a, const LANES: usize> Scores<'a, LANES> {
    fn new(all: &'a [Arc<Shared>], partition: Partition) -> Self {
        let by_owner = all.iter().map(|scores| scores.0.as_chunks().0).collect();
        Self {
            by_owner,
            partition,
        }
    }

    #[inline(always)]
    fn of(&self, node: Node) -> &[f32; LANES] {
        &self.by_owner[self.partition.owner(node)][self.partition.slot(node)]
    }

    /// Starts loading the scores that a sweep will read soon after `slot`.
    #[inline(always)]
    fn look_ahead(&self, wiring: &Wiring, slot: usize) {
        for &soon in wiring.links().neighbors(self.partition.node(slot + 2)) {
            prefetch(std::slice::from_ref(self.of(soon)), 0);
        }
    }
}

/// Has every node tell its score among `all` in the lanes from the `first` on.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn recount<C: Count, const LANES: usize>(
    cells: &mut Cells<C>,
    first: usize,
    wiring: &Wiring,
    all: &Scores<'_, LANES>,
) {
    for slot in 0..cells.slots() {
        all.look_ahead(wiring, slot);
        let (node, lines) = (all.partition.node(slot), cells.at_mut(slot));
        let mut sum = [C::default(); LANES];
        for (other, weight) in wiring.weighted(node) {
            let (theirs, steps) = (all.of(other), lines[0].steps_along(C::float(weight)));
            sum = from_fn(|lane| sum[lane] + C::of(f64::from(theirs[lane]) * steps));
        }
        for (lane, (&told, received)) in (first..).zip(all.of(node).iter().zip(sum)) {
            let line = &mut lines[lane / cells::LANES];
            line.told[lane % cells::LANES] = C::float(told.into());
            line.received[lane % cells::LANES] = received;
        }
    }
}

/// Turns this worker's earlier `scores` into their next.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn step<const LANES: usize>(
    wiring: &Wiring,
    seeds: &Seeds,
    scores: &mut [[f32; LANES]],
    all: &Scores<'_, LANES>,
    (kept, pace): (f64, Pace),
) {
    let links = wiring.links();
    for (slot, scores) in scores.iter_mut().enumerate() {
        all.look_ahead(wiring, slot);
        let node = all.partition.node(slot);
        if seeds.includes(node) {
            continue;
        }
        let (outflow, mut sum) = (wiring.outflow(node), [0.0; LANES]);
        if outflow.mixed {
            for (other, weight) in links.links(node) {
                let (theirs, share) =
                    (all.of(other), rounded(weight.to_f64() / outflow.weight, 26));
                sum = from_fn(|lane| sum[lane] + f64::from(theirs[lane]) * share);
            }
        } else {
            for &other in links.neighbors(node) {
                let theirs = all.of(other);
                sum = from_fn(|lane| sum[lane] + f64::from(theirs[lane]));
            }
        }
        let share = if outflow.mixed {
            kept
        } else {
            kept / f64::from(outflow.links.max(1))
        };
        for (score, sum) in scores.iter_mut().zip(sum) {
            *score = rounded(pace.step((*score).into(), sum * share).clamp(-1.0, 1.0), 24) as f32;
        }
    }
}
