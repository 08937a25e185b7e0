//! A first estimate of all scores, by sweeps that handle several labels with each visit to a link.
//!
//! It only gives diffusion a good start after a large change.

use std::array::from_fn;
use std::sync::Arc;

use super::average::{FEW_LABELS, LEAST_SCORE, ONE};
use super::seeds::Seeds;
use crate::Node;
use crate::operators::diffuse::{Channel, Diffusion, Pace};
use crate::operators::{Global, Peers};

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
            ..=4 => sweep::<4>(diffusion, seeds, channels, kept, pace, peers).await,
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
    let (mut earlier, mut all) = (current.clone(), Global::new([0_f32; LANES]));
    for _ in 0..pace.rounds {
        let shared = Arc::new(current);
        for (worker, scores) in peers.share(shared.clone()).await.iter().enumerate() {
            let nodes = (worker as Node..).step_by(partition.workers());
            nodes
                .zip(scores.as_chunks().0)
                .for_each(|(node, scores)| all[node] = *scores);
        }
        for (&node, scores) in nodes
            .iter()
            .zip(earlier.as_chunks_mut::<LANES>().0)
            .filter(|(node, _)| !seeds.includes(**node))
        {
            let mean = mean(diffusion, node, &all);
            *scores = from_fn(|lane| {
                rounded(
                    pace.step(scores[lane].into(), kept * mean[lane])
                        .clamp(-1.0, 1.0),
                    24,
                ) as f32
            });
        }
        (current, earlier) = (earlier, Arc::unwrap_or_clone(shared));
    }
    drop((earlier, all));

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

/// The weighted mean of the scores of a node's neighbours.
#[inline]
fn mean<const LANES: usize>(
    diffusion: &Diffusion<i128>,
    node: Node,
    all: &Global<[f32; LANES]>,
) -> [f64; LANES] {
    let (links, outflow) = (diffusion.wiring.links(), diffusion.wiring.outflow(node));
    let add = |sum: [f64; LANES], other: Node, share: f64| {
        let scores = all[other];
        from_fn(|lane| sum[lane] + f64::from(scores[lane]) * share)
    };
    if outflow.mixed {
        return links
            .links(node)
            .fold([0.0; LANES], |sum, (other, weight)| {
                add(sum, other, rounded(weight.to_f64() / outflow.weight, 26))
            });
    }
    let sum = links
        .neighbors(node)
        .iter()
        .fold([0.0; LANES], |sum, &other| add(sum, other, 1.0));
    let share = 1.0 / f64::from(outflow.links.max(1));
    sum.map(|sum| sum * share)
}
