//! Seeded label propagation (Zhu and Ghahramani, 2002), with decay.

mod average;
mod estimate;
mod seeds;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::operators::diffuse::{Channel, Diffusion, Pace};
use crate::operators::{Directions, Local, Operator};
use crate::options::{BadOption, check_top, require};
use crate::republish::keep_close_scores;
use crate::{Collection, Graph, Name, Node, Real};
use average::{Average, LEAST_SCORE};

/// Options of [`labels`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    /// The share of a score that is lost at each step away from a seed
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().decay))]
    pub decay: f64,
    /// How far a score may move, relative to its node's strongest, before it is passed on; at most
    /// a tenth of the decay
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().tolerance))]
    pub tolerance: f64,
    /// Rows for each node
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().top))]
    pub top: usize,
}

impl Default for Labels {
    fn default() -> Self {
        Self {
            decay: 0.1,
            tolerance: 1e-3,
            top: 1,
        }
    }
}

impl Labels {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        require(
            (1e-3..1.0).contains(&self.decay),
            "decay",
            self.decay,
            "at least 0.001 and less than 1",
        )?;
        let fine_enough = (1e-12..=self.decay * (0.1 + 1e-12)).contains(&self.tolerance);
        require(
            fine_enough,
            "tolerance",
            self.tolerance,
            "from 1e-12 to a tenth of the decay",
        )?;
        check_top(self.top)
    }
}

/// A node's score for a label: given, in a seed, or computed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Labelled {
    /// The node.
    pub node: Node,
    /// The label.
    pub label: Name,
    /// From -1 to 1.
    pub score: Real,
}

/// Each node's `top` labels by score; equal scores go to the smaller label.
///
/// A seed keeps its given scores, one for each of its labels. Any other node's score is
/// `1 - decay` times the weighted mean of its neighbours', ignoring direction and self-loops. The
/// absolute error is at most `2 * tolerance / decay`. A score of magnitude under 1e-6, or under
/// that fraction of the node's strongest, has no row.
///
/// # Panics
/// If the options fail [`Labels::check`].
pub fn labels<'scope>(
    graph: &Graph<'scope>,
    seeds: Collection<'scope, Labelled>,
    options: &Labels,
) -> Collection<'scope, Labelled> {
    options.check().expect("valid options");
    let Labels {
        decay,
        tolerance,
        top,
    } = *options;
    let mut operator = Operator::new(graph.edges.scope(), "Labels");
    let links = operator.weighted_links(&graph.edges, Directions::BothWithoutLoops);
    let nodes = operator.nodes(&graph.nodes);
    let seeds = operator.by_node(seeds, |seed| seed.node);
    let (output, rows) = operator.output();
    let (peers, pause) = (operator.peers(), operator.pause());
    let mut diffusion = Diffusion::new(peers.clone(), false);
    let mut average = Average::new(peers.partition(), decay, tolerance);
    let mut published = Local::new(peers.partition(), SmallVec::<[(Channel, f64); 1]>::new());

    operator.run(async move |_| {
        diffusion.admit(&nodes.net());
        diffusion.relink(links.take()).await;
        let reseeded = average
            .seeds
            .update(seeds.net(), &mut diffusion, &peers)
            .await;
        average.moved.extend(reseeded);
        let pace = Pace::new(1.0 - decay, tolerance * decay);
        if diffusion.changed_much().await
            && estimate::estimate(&mut diffusion, &average.seeds, 1.0 - decay, pace, &peers).await
        {
            average.moved.extend(diffusion.channels.nodes());
        }

        // A node whose strongest score has fallen must be held to a finer tolerance, and settle again.
        let mut moved = Vec::new();
        loop {
            let channels = diffusion.unsettled().await;
            if channels.is_empty() && !peers.any(!average.moved.is_empty()).await {
                break;
            }
            diffusion.settle(&channels, &mut average).await;
            let nodes = average.moved.take();
            average.rescale(&nodes, &mut diffusion);
            moved.extend(nodes);
        }

        average.moved.extend(moved);
        let (moved, cells, mut scores) = (
            average.moved.take(),
            diffusion.channels.by_node(),
            Vec::new(),
        );
        published.cover(moved.last().copied().unwrap_or(0));
        for (at, &node) in moved.iter().enumerate() {
            if let Some(&later) = moved.get(at + 4) {
                cells.prefetch(later);
                published.prefetch(later);
            }
            scores.clear();
            average.scores(node, &cells, |channel, score| scores.push((channel, score)));
            if !average.seeds.includes(node) {
                let strongest = scores.iter().map(|score| score.1.abs()).fold(0.0, f64::max);
                scores.retain(|score| {
                    score.1.abs() >= LEAST_SCORE.max(strongest * 2.0 * tolerance / decay)
                });
            }
            let label = |channel| average.seeds.label(channel);
            if scores.len() > top {
                scores.select_nth_unstable_by(top, |a, b| {
                    b.1.total_cmp(&a.1).then_with(|| label(a.0).cmp(label(b.0)))
                });
                scores.truncate(top);
            }
            scores.sort_unstable_by_key(|score| score.0);
            let slack = if average.seeds.includes(node) {
                0.0
            } else {
                tolerance
            };
            keep_close_scores(
                &published[node],
                &mut scores,
                slack,
                |&(channel, score), diff| {
                    output.give(
                        Labelled {
                            node,
                            label: label(channel).clone(),
                            score: score.into(),
                        },
                        diff,
                    );
                },
            );
            published[node] = scores.as_slice().into();
            if output.is_crowded() {
                pause.take().await;
            }
        }
        average.seeds.retire_labels();
    });
    rows
}
