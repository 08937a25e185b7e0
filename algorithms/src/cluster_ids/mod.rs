//! Ids for the clusters of any clustering.

mod roster;
mod sticky;

use serde::{Deserialize, Serialize};

use crate::operators::Operator;
use crate::{Collection, Graph, Name, Node};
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
    let mut operator = Operator::new(clusters.scope(), "ClusterIds");
    let clusters = operator.by_node(clusters, |member| member.0);
    let inherited = inherited.map(|rows| operator.by_node(rows, |row| row.0));
    let mut names = operator.names(graph);
    let (output, ids) = operator.output();
    let (peers, pause) = (operator.peers(), operator.pause());
    let mut roster = Roster::new(peers.partition());
    operator.run(async move |epoch| {
        names.advance();
        let inherited = inherited.as_ref().map_or_else(Vec::new, |rows| rows.take());
        let transfers = roster.begin(clusters.net(), &names);
        let mut touched = peers.union(roster::touched(&transfers)).await;
        if touched.is_empty() {
            return;
        }
        let ids = match style {
            ClusterIds::Smallest => {
                let least = roster.least_members(&touched, &transfers, &names);
                roster::agree(&peers, least, async |least| least).await
            }
            ClusterIds::Sticky => {
                let overlaps = roster.overlaps(&touched, &transfers, inherited, &names);
                let mut ids = sticky::match_by_overlap(&peers, overlaps).await;
                touched.retain(|cluster| !ids.contains_key(cluster));
                let least = roster.least_members(&touched, &transfers, &names);
                ids.extend(
                    roster::agree(&peers, least, async |least| {
                        sticky::mint(&peers, least, epoch).await
                    })
                    .await,
                );
                ids
            }
        };
        roster.finish(transfers, ids, &names, &output, &pause).await;
    });
    ids
}
