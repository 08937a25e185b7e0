//! Diffusion of many labels, each in a channel of its own that reaches only part of the graph.

use super::precision::Precision;
use super::rows::Scores;
use super::seeds::Seeds;
use crate::Node;
use crate::operators::diffuse::{Amount, ByNode, Channel, Diffusion, Outflow, Reading, Rule};
use crate::operators::{Local, NodeSet, Peers};

/// Up to this many labels, each may reach every node. With more, a node passes on only its strongest.
pub const FEW_LABELS: usize = 32;

/// The amount that a score of 1 sends along a weight of 1. It leaves 36 bits below a weight of
/// 1e-9, and room for a weighted degree of 2e18.
const ONE: f64 = (1_u128 << 66) as f64;

/// A node's strongest score, which sets its tolerance.
#[derive(Clone, Copy, Default)]
struct Scale {
    /// As of the end of the round before `round`, so that the order of channels does not matter.
    settled: f32,
    rising: f32,
    /// The number of labels that the node tells, likewise.
    settled_labels: u16,
    labels: u16,
    round: u32,
}

pub struct Many {
    peers: Peers,
    precision: Precision,
    scales: Local<Scale>,
    moved: NodeSet,
}

/// A node's rate is the score that its neighbours know it to have.
struct Average<'a> {
    many: &'a mut Many,
    seeds: &'a Seeds,
}

impl Precision {
    #[inline]
    fn score(self, received: i128, outflow: &Outflow) -> f64 {
        if outflow.links == 0 {
            0.0
        } else {
            (1.0 - self.decay) / ONE * received.to_f64() / outflow.weight
        }
    }

    /// Whether a change to one of a node's weaker labels can wait. The more labels it tells, the
    /// larger a change must be; but one above the tolerance itself always passes, which keeps the
    /// absolute bound, and so does one that drains.
    fn is_lost_in_crowd(self, score: f64, told: f64, scale: &Scale) -> bool {
        let (strongest, labels) = (f64::from(scale.settled), f64::from(scale.settled_labels));
        let band = self.tolerance * (strongest * (1.0 + labels * labels)).min(1.0);
        score.abs() < strongest / 2.0 && (score - told).abs() <= band && !self.drains(score, told)
    }

    /// The score to tell in place of `told`, if that is too far from `score`.
    #[inline]
    fn correction(self, score: f64, told: f64, strongest: f64, outflow: &Outflow) -> Option<f64> {
        let band = self.band(strongest.max(score.abs()));
        if self.is_negligible(score, band) {
            return (told != 0.0).then_some(0.0);
        }
        let off = (score - told).abs();

        // Each link rounds by up to one unit; chasing less than this could go on for ever.
        let above_noise =
            off * outflow.weight * (ONE * self.decay / 2.0) > f64::from(outflow.links);
        ((off > band || self.drains(score, told)) && above_noise).then_some(score)
    }
}

impl Rule<i128> for Average<'_> {
    #[inline]
    fn prefetch(&self, node: Node) {
        self.many.scales.prefetch(node);
        self.seeds.prefetch(node);
    }

    fn reviewer(
        &mut self,
        channel: Channel,
        round: u64,
    ) -> impl FnMut(Reading<'_, i128>) -> Option<f64> {
        let is_crowded = self.seeds.label_count() > FEW_LABELS;
        move |reading| {
            if self.seeds.includes(reading.node) {
                return Some(self.seeds.score(reading.node, channel) * ONE);
            }
            let score = self.many.precision.score(reading.received, reading.outflow);
            let scale = &mut self.many.scales[reading.node];
            if scale.round != round as u32 {
                (scale.settled, scale.settled_labels, scale.round) =
                    (scale.rising, scale.labels, round as u32);
            }
            scale.rising = scale.rising.max(score.abs() as f32);
            let correction = self.many.precision.correction(
                score,
                reading.rate / ONE,
                scale.settled.into(),
                reading.outflow,
            )?;
            if is_crowded
                && self
                    .many
                    .precision
                    .is_lost_in_crowd(correction, reading.rate / ONE, scale)
            {
                return None;
            }
            scale.labels = scale
                .labels
                .wrapping_add_signed(i16::from(correction != 0.0) - i16::from(reading.rate != 0.0));
            self.many.moved.insert(reading.node);
            Some(correction * ONE)
        }
    }
}

impl Scores for ByNode<'_, i128> {
    #[inline]
    fn prefetch(&self, node: Node) {
        ByNode::prefetch(self, node);
    }

    #[inline]
    fn visit(&self, node: Node, mut visit: impl FnMut(Channel, f64)) {
        self.at(node)
            .for_each(|(channel, cell)| visit(channel, cell.rate / ONE));
    }
}

impl Many {
    pub fn new(peers: Peers, precision: Precision) -> Self {
        Self {
            precision,
            scales: Local::new(peers.partition(), Scale::default()),
            moved: NodeSet::new(peers.partition()),
            peers,
        }
    }

    /// Follows the changed links and `reseeded` nodes, and returns the nodes whose scores moved.
    pub async fn update(
        &mut self,
        diffusion: &mut Diffusion<i128>,
        seeds: &Seeds,
        reseeded: &[Node],
    ) -> Vec<Node> {
        for &node in reseeded {
            let mut channels: Vec<_> = seeds.given(node).iter().map(|seed| seed.0).collect();
            channels.extend(diffusion.channels.by_node().at(node).map(|cell| cell.0));
            channels
                .into_iter()
                .for_each(|channel| diffusion.wake(channel, [node]));
            self.moved.insert(node);
        }
        // A label without seeds is zero everywhere; there is no need to let it fade.
        for &channel in seeds.unseeded() {
            diffusion
                .channels
                .for_each_node(channel, |node, _| _ = self.moved.insert(node));
            diffusion.close(channel);
        }

        // A node whose strongest score has fallen must be held to a finer tolerance, and settle again.
        let mut moved = Vec::new();
        loop {
            let channels = diffusion.unsettled().await;
            if channels.is_empty() && !self.peers.any(!self.moved.is_empty()).await {
                break;
            }
            diffusion
                .settle(&channels, &mut Average { many: self, seeds })
                .await;
            let nodes = self.moved.take();
            self.rescale(&nodes, diffusion, seeds);
            moved.extend(nodes);
        }
        self.moved.extend(moved);
        self.moved.take()
    }

    /// Finds the strongest score of each of `nodes` anew, and wakes it for the labels that are then
    /// too far off.
    fn rescale(&mut self, nodes: &[Node], diffusion: &mut Diffusion<i128>, seeds: &Seeds) {
        let (cells, mut off) = (diffusion.channels.by_node(), Vec::new());
        for (at, &node) in nodes.iter().enumerate() {
            if let Some(&later) = nodes.get(at + 4) {
                cells.prefetch(later);
                self.scales.prefetch(later);
            }
            if seeds.includes(node) {
                self.scales[node] = Scale::default();
                continue;
            }
            let (mut strongest, mut labels) = (0_f32, 0_u16);
            cells.visit(node, |_, score| {
                strongest = strongest.max(score.abs() as f32);
                labels = labels.wrapping_add((score != 0.0).into());
            });
            let scale = &mut self.scales[node];
            scale.labels = labels;
            if strongest >= scale.rising * 0.9 {
                continue;
            }
            scale.rising = strongest;
            let outflow = diffusion.wiring.outflow(node);
            for (channel, cell) in cells.at(node) {
                let score = self.precision.score(cell.received, outflow);
                let correction =
                    self.precision
                        .correction(score, cell.rate / ONE, strongest.into(), outflow);
                off.extend(correction.map(|_| (channel, node)));
            }
        }
        off.into_iter()
            .for_each(|(channel, node)| diffusion.wake(channel, [node]));
    }
}
