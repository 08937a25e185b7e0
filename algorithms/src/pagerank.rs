//! PageRank (Brin and Page, 1998).

use serde::{Deserialize, Serialize};

use crate::operators::diffuse::{Amount, Channel, Diffusion, Outflow, Pace, Reading, Rule};
use crate::operators::{Local, NodeSet, Operator};
use crate::options::{BadOption, check_damping, require};
use crate::{Collection, Graph, Node, Real};

/// Options of [`pagerank`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default, deny_unknown_fields)]
pub struct PageRank {
    /// The chance that a walk follows an edge instead of stopping
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().damping))]
    pub damping: f64,
    /// How far a score may move, relative to itself, before it is passed on and published
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().tolerance))]
    pub tolerance: f64,
    /// Divide scores by their total, so that they sum to 1
    #[cfg_attr(feature = "clap", arg(long))]
    pub normalize: bool,
}

impl Default for PageRank {
    fn default() -> Self {
        Self {
            damping: 0.85,
            tolerance: 1e-3,
            normalize: false,
        }
    }
}

impl PageRank {
    /// Checks that each option is in range.
    pub fn check(&self) -> Result<(), BadOption> {
        check_damping(self.damping)?;
        require(
            (1e-12..=0.1).contains(&self.tolerance),
            "tolerance",
            self.tolerance,
            "from 1e-12 to 0.1",
        )
    }
}

/// Each node with its score: `(1 - d) + d * sum over u->v of score(u) * w(u,v) / out_weight(u)`.
///
/// After every epoch the total absolute error is at most `2 * tolerance / (1 - d)` of the total
/// score. A row changes only when its score has moved by more than `tolerance` of itself.
///
/// # Panics
/// If the options fail [`PageRank::check`].
pub fn pagerank<'scope>(
    graph: &Graph<'scope>,
    options: &PageRank,
) -> Collection<'scope, (Node, Real)> {
    options.check().expect("valid options");
    if options.tolerance * (1.0 - options.damping).powi(2) >= 1e-5 {
        counted_in::<i64>(graph, options, 2_f64.powi(32))
    } else {
        counted_in::<i128>(graph, options, 2_f64.powi(80))
    }
}

const ONLY: Channel = 0;

/// `one` is the amount that stands for a score of 1.
fn counted_in<'scope, A: Amount>(
    graph: &Graph<'scope>,
    options: &PageRank,
    one: f64,
) -> Collection<'scope, (Node, Real)> {
    let PageRank {
        damping,
        tolerance,
        normalize,
    } = *options;
    let mut operator = Operator::new(graph.edges.scope(), "PageRank");
    let links = operator.weighted_links(&graph.edges, graph.walk());
    let nodes = operator.nodes(&graph.nodes);
    let (output, scores) = operator.output();
    let (peers, pause, undirected) = (operator.peers(), operator.pause(), graph.undirected);
    let mut diffusion = Diffusion::<A>::new(peers.clone(), false);
    let base = (1.0 - damping) * one;
    let mut rule = PassOn {
        damping,
        tolerance,
        base,
        moved: NodeSet::new(peers.partition()),
    };
    let mut published = Local::new(peers.partition(), None::<f64>);
    let (mut population, mut divisor) = (0, one);

    operator.run(async move |_| {
        let nodes = nodes.net();
        let arrivals = || {
            nodes
                .iter()
                .filter(|(_, diff)| *diff > 0)
                .map(|&(node, _)| node)
        };
        diffusion.admit(&nodes);
        let relinked = diffusion.relink(links.take()).await;
        let change = peers
            .share(nodes.iter().map(|(_, diff)| diff).sum::<isize>())
            .await;
        let rate_for = |score: f64, outflow: &Outflow| {
            if outflow.links == 0 {
                0.0
            } else {
                damping * score / outflow.weight
            }
        };
        if population == 0 {
            // Starting at the mean score spares the slow climb of the total from `1 - d`.
            diffusion
                .impose(ONLY, arrivals(), |reading| rate_for(one, reading.outflow))
                .await;
        }
        population += change.iter().sum::<isize>();
        // Every node has a score of its own, even if it has received nothing.
        diffusion.wake(ONLY, arrivals().chain(relinked.nodes()));
        if undirected && diffusion.changed_much().await {
            let target = |reading: &Reading<'_, A>| {
                rate_for(base + reading.received.to_f64(), reading.outflow)
            };
            diffusion
                .hasten(ONLY, Pace::new(damping, tolerance), target)
                .await;
        }
        diffusion.settle(&[ONLY], &mut rule).await;

        if normalize {
            let received: i128 = peers.share(diffusion.received()).await.iter().sum();
            let total = received as f64 + base * population as f64;
            // The divisor moves in steps, so that one new node does not touch every row.
            if (total - divisor).abs() > total * tolerance / 4.0 {
                divisor = total;
                rule.moved.extend(published.nodes());
            }
        }
        let row = |node, score: Option<f64>| score.map(|score| (node, Real::from(score)));
        published.cover(nodes.last().map_or(0, |last| last.0));
        for &(node, diff) in &nodes {
            output.replace(row(node, published.take(node)), None);
            published[node] = (diff > 0).then_some(f64::NAN);
        }
        let (cell, cells) = (
            diffusion.channels.reader(ONLY),
            diffusion.channels.by_node(),
        );
        let moved = rule.moved.take();
        for (at, &node) in moved.iter().enumerate() {
            if let Some(&later) = moved.get(at + 12) {
                cells.prefetch(later);
                published.prefetch(later);
            }
            let Some(old) = published[node] else { continue };
            let score = (base + cell(node).received.to_f64()) / divisor;
            if old.is_nan() || (score - old).abs() > tolerance * old.min(score) {
                published[node] = Some(score);
                output.replace(
                    row(node, Some(old).filter(|old| !old.is_nan())),
                    row(node, Some(score)),
                );
            }
            if output.is_crowded() {
                pause.take().await;
            }
        }
    });
    scores
}

/// A node passes on `damping` of its score, once that is off by more than the tolerance.
struct PassOn {
    damping: f64,
    tolerance: f64,
    base: f64,
    moved: NodeSet,
}

impl<A: Amount> Rule<A> for PassOn {
    fn reviewer(&mut self, _: Channel, _: u64) -> impl FnMut(Reading<'_, A>) -> Option<f64> {
        let Self {
            damping,
            tolerance,
            base,
            ..
        } = *self;
        // Each link rounds by up to one unit; chasing less than this could go on for ever.
        let noise = 2.0 / (1.0 - damping);
        move |Reading {
                  node,
                  received,
                  rate,
                  outflow,
              }| {
            self.moved.insert(node);
            if outflow.links == 0 {
                return Some(0.0);
            }
            let due = damping * (base + received.to_f64());
            let band = (tolerance * due).max(noise * f64::from(outflow.links));
            ((due - rate * outflow.weight).abs() > band).then(|| due / outflow.weight)
        }
    }
}
