//! The seeds of one worker, and the channel of each label.

use foldhash::HashMap;

use super::Labelled;
use crate::operators::diffuse::Channel;
use crate::operators::{Global, Local, Numbers, Partition, Peers};
use crate::{Name, Node};

pub struct Seeds {
    is_seed: Local<bool>,
    given: HashMap<Node, Vec<(Channel, f64)>>,
    /// Each label's channel and number of seeds. The same on every worker.
    channels: HashMap<Name, (Channel, isize)>,
    labels: Global<Name>,
    numbers: Numbers,
    unseeded: Vec<Channel>,
}

impl Seeds {
    pub fn new(partition: Partition) -> Self {
        let (given, channels, labels, unseeded) = Default::default();
        let numbers = Numbers::new(Partition::new(0, 1));
        Self {
            is_seed: Local::new(partition, false),
            given,
            channels,
            labels,
            numbers,
            unseeded,
        }
    }

    #[inline]
    pub fn includes(&self, node: Node) -> bool {
        self.is_seed[node]
    }

    #[inline]
    pub fn prefetch(&self, node: Node) {
        self.is_seed.prefetch(node);
    }

    /// The scores that a seed was given.
    pub fn given(&self, node: Node) -> &[(Channel, f64)] {
        self.given.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The score that a seed was given for one label, or zero.
    pub fn score(&self, node: Node, channel: Channel) -> f64 {
        self.given(node)
            .iter()
            .find(|given| given.0 == channel)
            .map_or(0.0, |given| given.1)
    }

    /// The channels of the labels that have seeds, in order.
    pub fn channels(&self) -> Vec<Channel> {
        let mut channels: Vec<_> = self
            .channels
            .values()
            .filter(|label| label.1 > 0)
            .map(|label| label.0)
            .collect();
        channels.sort_unstable();
        channels
    }

    /// This worker's seeds.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.given.keys().copied()
    }

    /// The labels that have lost their last seed in this epoch.
    pub fn unseeded(&self) -> &[Channel] {
        &self.unseeded
    }

    /// The number of labels that have seeds.
    pub fn label_count(&self) -> usize {
        self.channels.len() - self.unseeded.len()
    }

    #[inline]
    pub fn label(&self, channel: Channel) -> &Name {
        &self.labels[channel]
    }

    /// Applies consolidated updates, and returns their nodes.
    pub async fn update(&mut self, updates: Vec<(Labelled, isize)>, peers: &Peers) -> Vec<Node> {
        let mut counts: Vec<_> = updates
            .iter()
            .map(|(seed, diff)| (seed.label.clone(), *diff))
            .collect();
        differential_dataflow::consolidation::consolidate(&mut counts);
        let mut counts = peers.pool(counts).await;
        differential_dataflow::consolidation::consolidate(&mut counts);
        for (label, diff) in counts {
            let (channel, seeds) = self
                .channels
                .entry(label.clone())
                .or_insert_with(|| (self.numbers.allocate(), 0));
            self.labels[*channel] = label;
            *seeds += diff;
            self.unseeded.extend((*seeds == 0).then_some(*channel));
        }

        let mut affected = Vec::new();
        for updates in updates.chunk_by(|a, b| a.0.node == b.0.node) {
            let node = updates[0].0.node;
            let mut given = self.given.remove(&node).unwrap_or_default();
            let of = |seed: &Labelled| (self.channels[&seed.label].0, seed.score.0);
            given.retain(|old| {
                !updates
                    .iter()
                    .any(|(seed, diff)| *diff < 0 && of(seed) == *old)
            });
            given.extend(
                updates
                    .iter()
                    .filter(|(_, diff)| *diff > 0)
                    .map(|(seed, _)| of(seed)),
            );
            self.is_seed[node] = !given.is_empty();
            if !given.is_empty() {
                self.given.insert(node, given);
            }
            affected.push(node);
        }
        affected
    }

    /// Frees the labels that have lost their last seed, once their rows are retracted.
    pub fn retire_labels(&mut self) {
        for channel in self.unseeded.drain(..) {
            self.channels.remove(&self.labels.take(channel));
            self.numbers.release(channel);
        }
        self.numbers.recycle();
    }
}
