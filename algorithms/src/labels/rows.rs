//! The published rows of one worker's nodes.

use smallvec::SmallVec;

use super::precision::LEAST_SCORE;
use super::seeds::Seeds;
use super::{Labelled, Labels};
use crate::Node;
use crate::operators::diffuse::Channel;
use crate::operators::{Local, Output, Partition, Pause};
use crate::republish::keep_close_scores;

/// The scores that nodes have told.
pub trait Scores {
    /// Starts loading those of `node`.
    fn prefetch(&self, node: Node);

    /// Visits each label that may reach `node`, with its score.
    fn visit(&self, node: Node, visit: impl FnMut(Channel, f64));
}

pub struct Rows {
    options: Labels,
    published: Local<SmallVec<[(Channel, f64); 1]>>,
    output: Output<Labelled>,
    pause: Pause,
}

impl Rows {
    pub fn new(
        options: Labels,
        partition: Partition,
        output: Output<Labelled>,
        pause: Pause,
    ) -> Self {
        Self {
            options,
            published: Local::new(partition, SmallVec::new()),
            output,
            pause,
        }
    }

    /// Every node that has rows.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        let nodes = self.published.nodes();
        nodes.filter(|&node| !self.published[node].is_empty())
    }

    /// Brings the rows of the `moved` nodes, which are in order, up to date.
    pub async fn publish(&mut self, moved: &[Node], told: &impl Scores, seeds: &Seeds) {
        let Labels {
            decay,
            tolerance,
            top,
        } = self.options;
        let mut scores = Vec::new();
        self.published.cover(moved.last().copied().unwrap_or(0));
        for (at, &node) in moved.iter().enumerate() {
            if let Some(&later) = moved.get(at + 8) {
                told.prefetch(later);
                seeds.prefetch(later);
                self.published.prefetch(later);
            }
            scores.clear();
            let mut slack = 0.0;
            if seeds.includes(node) {
                scores.extend(seeds.given(node));
            } else {
                let mut strongest = 0_f64;
                told.visit(node, |_, score| strongest = strongest.max(score.abs()));
                let least = LEAST_SCORE.max(strongest * 2.0 * tolerance / decay);
                told.visit(node, |label, score| {
                    scores.extend((score.abs() >= least).then_some((label, score)))
                });
                slack = tolerance;
            }
            if scores.len() > top {
                scores.select_nth_unstable_by(top - 1, |a, b| {
                    let by_label = || seeds.label(a.0).cmp(seeds.label(b.0));
                    b.1.total_cmp(&a.1).then_with(by_label)
                });
                scores.truncate(top);
            }
            scores.sort_unstable_by_key(|score| score.0);
            let give = |&(label, score): &(Channel, f64), diff| {
                let (label, score) = (seeds.label(label).clone(), score.into());
                self.output.give(Labelled { node, label, score }, diff);
            };
            keep_close_scores(&self.published[node], &mut scores, slack, give);
            self.published[node] = SmallVec::from_slice(&scores);
            if self.output.is_crowded() {
                self.pause.take().await;
            }
        }
    }
}
