//! A first estimate of all scores, by sweeps that handle several labels with each visit to a link.
//!
//! It only gives diffusion a good start after a large change.

use std::array::from_fn;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::average::{FEW_LABELS, LEAST_SCORE, ONE};
use super::seeds::Seeds;
use crate::Node;
use crate::operators::diffuse::{Channel, Diffusion, Pace};
use crate::operators::{Partition, Peers, prefetch};

/// Scores are multiples of 2^-24 and shares of 2^-26, so that their sums are exact in a double,
/// whatever the order of a node's links.
#[inline]
fn rounded(value: f64, bits: i32) -> f64 {
    let shift = 1.5 * 2_f64.powi(52 - bits);
    value + shift - shift
}

/// Moves every label's rates close to the answer, and says whether it did.
pub async fn estimate(
    diffusion: &mut Diffusion<i128>,
    seeds: &Seeds,
    kept: f64,
    pace: Pace,
    peers: &Peers,
) -> bool {
    if seeds.label_count() > FEW_LABELS {
        return false;
    }
    for channels in seeds.channels().chunks(8) {
        match channels.len() {
            ..=2 => sweep::<2>(diffusion, seeds, channels, kept, pace, peers).await,
            3 | 4 => sweep::<4>(diffusion, seeds, channels, kept, pace, peers).await,
            5 | 6 => sweep::<6>(diffusion, seeds, channels, kept, pace, peers).await,
            _ => sweep::<8>(diffusion, seeds, channels, kept, pace, peers).await,
        }
    }
    true
}

async fn sweep<const LANES: usize>(
    diffusion: &mut Diffusion<i128>,
    seeds: &Seeds,
    channels: &[Channel],
    kept: f64,
    pace: Pace,
    peers: &Peers,
) {
    let (partition, nodes): (_, Vec<Node>) =
        (peers.partition(), diffusion.channels.nodes().collect());
    let mut current = vec![0_f32; nodes.len() * LANES];
    for (lane, &channel) in channels.iter().enumerate() {
        let cell = diffusion.channels.reader(channel);
        for (&node, scores) in nodes.iter().zip(current.as_chunks_mut::<LANES>().0) {
            let score = if seeds.includes(node) {
                seeds.score(node, channel)
            } else {
                cell(node).rate / ONE
            };
            scores[lane] = rounded(score, 24) as f32;
        }
    }
    let mut earlier = current.clone();
    for _ in 0..pace.rounds {
        let own = Arc::new(Shared(current));
        let all = peers.share(own.clone()).await;
        let scores = earlier.as_chunks_mut::<LANES>().0;
        step(
            diffusion,
            seeds,
            (&nodes, scores),
            &Scores::new(&all, partition),
            (kept, pace),
        );
        // Once all have read this round's scores, their memory can take the next.
        drop(all);
        peers.share(()).await;
        (current, earlier) = (earlier, Arc::unwrap_or_clone(own).0);
    }
    drop(earlier);

    for (lane, &channel) in channels.iter().enumerate() {
        let score = |node| {
            f64::from(
                current
                    .get(partition.slot(node) * LANES + lane)
                    .copied()
                    .unwrap_or(0.0),
            )
        };
        let rate = |node| {
            if score(node).abs() < LEAST_SCORE {
                0.0
            } else {
                score(node) * ONE
            }
        };
        let cell = diffusion.channels.reader(channel);
        let changed: Vec<Node> = nodes
            .iter()
            .copied()
            .filter(|&node| rate(node) != cell(node).rate)
            .collect();
        drop(cell);
        diffusion
            .impose(channel, changed, |reading| rate(reading.node))
            .await;
        // A seed that is too faint for the estimate must still be heard.
        diffusion.wake(channel, seeds.nodes_of(channel));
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
}

/// Turns the earlier `scores` of the `nodes` into their next.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn step<const LANES: usize>(
    diffusion: &Diffusion<i128>,
    seeds: &Seeds,
    (nodes, scores): (&[Node], &mut [[f32; LANES]]),
    all: &Scores<'_, LANES>,
    (kept, pace): (f64, Pace),
) {
    let links = diffusion.wiring.links();
    for (at, (&node, scores)) in nodes.iter().zip(scores).enumerate() {
        for &soon in nodes
            .get(at + 2)
            .map_or(&[][..], |&next| links.neighbors(next))
        {
            prefetch(std::slice::from_ref(all.of(soon)), 0);
        }
        if seeds.includes(node) {
            continue;
        }
        let (outflow, mut sum) = (diffusion.wiring.outflow(node), [0.0; LANES]);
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
