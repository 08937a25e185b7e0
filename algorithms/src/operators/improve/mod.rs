//! Improvement: local search for a clustering that maximises an [`Objective`], carried on from
//! epoch to epoch.
//!
//! It is Louvain's method (Blondel and others, 2008) with Leiden's refinement (Traag and others,
//! 2019). Nodes move between clusters; each cluster is split into groups that hold together; the
//! groups are the nodes of the next tier, and move in their turn. Labels then come back down, and
//! the nodes on changed borders look again. Every move, at any tier, is weighed against the final
//! clusters, and only nodes near a change are awake.

mod clustering;
mod hierarchy;
mod ledger;
mod moves;
mod objective;
mod patience;
mod pieces;
mod scout;
mod tier;

pub use objective::Objective;
use objective::Stats;

use super::{Directions, Figure, Operator, Sum};
use crate::{Collection, Graph, Name, Node, Total};
use hierarchy::Hierarchy;
use pieces::Pieces;

/// Each node with its cluster, and the figure `objective`. Clusters are connected, direction is
/// ignored, and a cluster is identified by an arbitrary member.
///
/// `start` may hold the rows of an earlier run, given in the epoch in which their nodes first
/// appear: the search then starts from those clusters.
pub fn improve<'scope, O: Objective>(
    graph: &Graph<'scope>,
    objective: O,
    start: Option<Collection<'scope, (Node, Name)>>,
) -> (Collection<'scope, (Node, Node)>, Collection<'scope, Figure>) {
    let mut operator = Operator::new(graph.edges.scope(), "Improve");
    let links = operator.weighted_links(&graph.edges, Directions::BothDoublingLoops);
    let nodes = operator.nodes(&graph.nodes);
    let start = start.map(|rows| operator.by_node(rows, |row| row.0));
    let mut names = operator.names(graph);
    let (output, clusters) = operator.output();
    let (mut report, figures) = operator.report();
    let peers = operator.peers();
    let mut hierarchy = Hierarchy::new(peers.clone(), objective.clone());
    let mut pieces = Pieces::new(peers.clone());
    let mut own_volume = Total::default();

    operator.run(async move |_| {
        names.advance();
        let nodes = nodes.net();
        let resized = nodes.iter().map(|&(node, diff)| {
            if diff > 0 {
                (node, 1, names[node].fingerprint() as i64)
            } else {
                (node, 0, 0)
            }
        });
        let start = start
            .iter()
            .flat_map(|rows| rows.take())
            .filter(|row| row.1 > 0)
            .map(|row| row.0);
        let relinked = hierarchy
            .absorb(links.take(), resized.collect(), start.collect())
            .await;

        let first_links = relinked
            .started
            .iter()
            .map(|&node| hierarchy.ground().nodes[node].volume);
        own_volume = first_links
            .chain(relinked.links.iter().map(|link| link.new.minus(link.old)))
            .fold(own_volume, Total::plus);
        let volume = peers
            .share(own_volume)
            .await
            .into_iter()
            .fold(Total::default(), Total::plus)
            .to_f64();

        let relabelled = hierarchy.improve(volume, relinked.nodes()).await;
        pieces
            .update(&hierarchy, &nodes, &relinked, &relabelled, &output)
            .await;
        hierarchy.settle(&relabelled);
        report.set(
            "objective",
            pieces.ledger.objective(&objective, volume).await,
        );
    });
    (clusters, figures)
}
