//! Personalized PageRank by local pushes (Andersen, Chung and Lang, 2006).

mod options;
mod ranking;
mod walk;

use differential_dataflow::operators::ThresholdTotal;
use serde::{Deserialize, Serialize};

pub use options::Ppr;

use crate::operators::diffuse::{Amount, Diffusion};
use crate::operators::{Adjacency, Directions, Figure, Operator};
use crate::{Collection, Graph, Node, Real};
use ranking::Ranking;
use walk::Walk;

/// How close a node is to a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Proximity {
    /// Where the walk starts and returns to.
    pub source: Node,
    /// Where it is.
    pub node: Node,
    /// The share of its time that it spends there.
    pub score: Real,
}

/// Sources settle this many at a time, so that their cells stay in the cache.
const SOURCES_AT_ONCE: usize = 128;
/// From scratch they may be fewer: as many as reach about this many nodes in all.
const REACH_AT_ONCE: f64 = 2e6;

/// For each source, the `top` nodes by the stationary distribution of a walk that returns to the
/// source with probability `1 - damping`, and always from a dead end. Ties go to the smaller name.
///
/// Each node leaves at most `epsilon` unspent for each of its out-edges, so work follows
/// `1 / epsilon`, and a source's total error is at most `epsilon` times the number of edge
/// directions, plus 0.1%. The figures are `epsilon` and the mean net `unspent mass` of a source.
///
/// # Panics
/// If the options fail [`Ppr::check`].
pub fn ppr<'scope>(
    graph: &Graph<'scope>,
    sources: Collection<'scope, Node>,
    options: &Ppr,
) -> (Collection<'scope, Proximity>, Collection<'scope, Figure>) {
    options.check().expect("valid options");
    match options.epsilon.unwrap_or(options::FINEST_DEFAULT) * (1.0 - options.damping).powi(2) {
        coarse if coarse >= 2e-7 => {
            counted_in::<i32>(graph, sources, options.clone(), 2_f64.powi(29))
        }
        fine if fine >= 1e-16 => counted_in::<i64>(graph, sources, options.clone(), 2_f64.powi(60)),
        _ => counted_in::<i128>(graph, sources, options.clone(), 2_f64.powi(100)),
    }
}

/// `one` is the amount that stands for a score of 1. Each source is a channel.
fn counted_in<'scope, A: Amount>(
    graph: &Graph<'scope>,
    sources: Collection<'scope, Node>,
    options: Ppr,
    one: f64,
) -> (Collection<'scope, Proximity>, Collection<'scope, Figure>) {
    let mut operator = Operator::new(graph.edges.scope(), "PersonalizedPageRank");
    let links = operator.weighted_links(&graph.edges, graph.walk());
    let inward = if graph.undirected {
        Directions::Both
    } else {
        Directions::Backward
    };
    let in_links = options
        .exclude_neighbors
        .then(|| operator.counted_links(&graph.edges, inward));
    let nodes = operator.nodes(&graph.nodes);
    let sources = operator.nodes(&sources.distinct_total());
    let mut names = operator.names(graph);
    let (output, rows) = operator.output();
    let (mut report, figures) = operator.report();
    let (peers, pause) = (operator.peers(), operator.pause());
    let partition = peers.partition();
    let mut diffusion = Diffusion::<A>::new(peers.clone(), true);
    let mut in_neighbors = Adjacency::new(partition);
    let mut walk = Walk::new(options.damping, one);
    let mut ranking = Ranking::new(options.top, one);
    let prefix = options.only.as_ref().map(|kind| format!("{kind}:"));

    operator.run(async move |_| {
        names.advance();
        diffusion.admit(&nodes.net());
        // A source that was a dead end has neither sent nor received, so its links do not wake it.
        for node in diffusion.relink(links.take()).await.nodes() {
            if walk.leaders.contains_key(&node) {
                diffusion.wake(node, [node]);
            }
        }
        let sources = peers.pool(sources.net()).await;
        let is_from_scratch = sources.len() > walk.leaders.len();
        for (source, diff) in sources {
            if diff > 0 {
                walk.leaders.insert(source, Default::default());
                diffusion.wake(source, partition.owns(source).then_some(source));
            } else {
                walk.leaders.remove(&source);
                diffusion.close(source);
                ranking.publish(source, Vec::new(), &output);
            }
        }
        if let Some(in_links) = &in_links {
            let relinked = in_neighbors.apply(peers.route(in_links.take()).await.batches);
            let first = relinked.started.iter().flat_map(|&node| {
                in_neighbors
                    .neighbors(node)
                    .iter()
                    .map(move |&source| (source, node))
            });
            for (source, node) in first.chain(
                relinked
                    .links
                    .iter()
                    .map(|change| (change.neighbor, change.node)),
            ) {
                if walk.leaders.contains_key(&source) {
                    diffusion.wake(source, [node]);
                }
            }
        }

        let sizes = (
            diffusion.wiring.link_count(),
            diffusion.wiring.links().nodes().len(),
        );
        let sizes = peers.share(sizes).await.into_iter();
        let (directions, nodes) = sizes.fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
        let epsilon = options.epsilon_for(directions, walk.leaders.len(), walk.epsilon);
        if epsilon < std::mem::replace(&mut walk.epsilon, epsilon) {
            walk.leaders
                .keys()
                .for_each(|&source| diffusion.wake_all(source));
        }

        let reach = if is_from_scratch {
            epsilon.recip().min(nodes as f64)
        } else {
            0.0
        };
        let at_once = ((REACH_AT_ONCE / reach) as usize).clamp(1, SOURCES_AT_ONCE);
        for sources in diffusion.unsettled().await.chunks(at_once) {
            diffusion.settle(sources, &mut walk).await;
            let mut nominees = peers.outbox();
            for &source in sources {
                let eligible = |node| {
                    prefix
                        .as_ref()
                        .is_none_or(|prefix| names[node].as_str().starts_with(prefix))
                        && !(options.exclude_neighbors
                            && (node == source || in_neighbors.weight(node, source) != 0))
                };
                let best = walk.best(source, &diffusion, options.top, &names, eligible);
                nominees.send(source, (source, best));
            }
            ranking.merge(peers.route(nominees).await, &output);
            pause.take().await;
        }

        let received: i128 = peers.share(diffusion.received()).await.iter().sum();
        report.set("epsilon", epsilon);
        report.set("unspent mass", walk.unspent(received));
    });
    (rows, figures)
}
