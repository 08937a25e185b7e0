//! Ids for the clusters of any clustering.

mod agreement;
mod roster;
mod sticky;

use serde::{Deserialize, Serialize};

use crate::operators::Operator;
use crate::{Collection, Graph, Name, Node};
use agreement::Agreement;
use roster::Roster;

/// How clusters get their ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum ClusterIds {
    /// The name of the smallest member.
    Smallest,
    /// An opaque id given at birth, which the larger side keeps at a merge or split.
    Sticky,
}

/// Replaces each `(node, cluster)` by `(node, id)`. A node is in at most one cluster, and two live
/// clusters never share an id.
///
/// With sticky ids, `inherited` may hold the rows of an earlier run, given in the epoch in which
/// their nodes first appear: clusters then take over those ids by overlap. Start after the earlier
/// run's last epoch, because new ids are made from the epoch.
pub fn cluster_ids<'scope>(
    graph: &Graph<'scope>,
    clusters: Collection<'scope, (Node, Node)>,
    style: ClusterIds,
    inherited: Option<Collection<'scope, (Node, Name)>>,
) -> Collection<'scope, (Node, Name)> {
    ids_of_all(
        graph,
        vec![(clusters, inherited)],
        style,
        |node, _, _, id| (node, id),
    )
}

/// The clusters of one level, and the rows that they inherit.
pub type LevelOfClusters<'scope> = (
    Collection<'scope, (Node, Node)>,
    Option<Collection<'scope, (Node, Name)>>,
);

/// [`cluster_ids`] for each of several levels, with nodes [named](crate::named()): `(name, level, id)`.
/// Levels count from 1.
pub fn level_ids<'scope>(
    graph: &Graph<'scope>,
    levels: Vec<LevelOfClusters<'scope>>,
    style: ClusterIds,
) -> Collection<'scope, (Name, u32, Name)> {
    ids_of_all(graph, levels, style, |_, name, level, id| {
        (name.clone(), level, id)
    })
}

fn ids_of_all<'scope, D: Clone + 'static>(
    graph: &Graph<'scope>,
    levels: Vec<LevelOfClusters<'scope>>,
    style: ClusterIds,
    row: impl Fn(Node, &Name, u32, Name) -> D + 'static,
) -> Collection<'scope, D> {
    let mut operator = Operator::new(graph.edges.scope(), "ClusterIds");
    let inputs = levels.into_iter().map(|(clusters, inherited)| {
        let steps = operator.list_by_node(clusters, |member| member.0, roster::step);
        (
            steps,
            inherited.map(|rows| operator.by_node(rows, |row| row.0)),
        )
    });
    let inputs: Vec<_> = inputs.collect();
    let mut names = operator.names(graph);
    let (output, ids) = operator.output();
    let (peers, pause) = (operator.peers(), operator.pause());
    let mut rosters: Vec<_> = inputs
        .iter()
        .map(|_| Roster::new(peers.partition(), style))
        .collect();
    let mut agreement = Agreement::new(peers.clone());
    operator.run(async move |epoch| {
        names.advance();
        for (roster, (steps, inherited)) in rosters.iter_mut().zip(&inputs) {
            let inherited = inherited.as_ref().map_or_else(Vec::new, |rows| rows.take());
            let mut touched = peers.union(roster.depart(steps.take(), &names)).await;
            if touched.is_empty() {
                continue;
            }
            let is_sticky = style == ClusterIds::Sticky;
            let overlaps = is_sticky.then(|| roster.overlaps(&touched, inherited, &names));
            roster.arrive(&names);
            if let Some(overlaps) = overlaps {
                let ids = sticky::match_by_overlap(&peers, overlaps).await;
                touched.retain(|cluster| !ids.contains_key(cluster));
                ids.into_iter()
                    .for_each(|(cluster, id)| roster.set_id(cluster, id));
            }
            let least = touched.into_iter().filter_map(|cluster| {
                Some((cluster, names[roster.least(cluster, &names)?].clone()))
            });
            let ids = agreement.ids(least, is_sticky.then_some(epoch)).await;
            ids.into_iter()
                .for_each(|(cluster, id)| roster.set_id(cluster, id));
        }

        rosters.iter_mut().for_each(Roster::move_renamed);
        // A node's levels go out together, and nodes in order: rows that need no sorting.
        while let Some(node) = rosters.iter().filter_map(Roster::next_to_move).min() {
            let name = &names[node];
            for (level, roster) in (1..).zip(&mut rosters) {
                roster.give_move(node, |id, diff| {
                    output.give(row(node, name, level, id.clone()), diff)
                });
            }
            if output.is_crowded() {
                pause.take().await;
            }
        }
        rosters.iter_mut().for_each(Roster::finish);
    });
    ids
}
