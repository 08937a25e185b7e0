//! What the views of all clusterings share.

use clap::Args;
use graphtide_algorithms::{ClusterIds, Collection, Name, Node, cluster_ids, named};
use serde::{Deserialize, Serialize};

use super::{Inputs, text};
use crate::engine::Publisher;

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default)]
pub struct IdOptions {
    /// How clusters are named [default: smallest for a run of one epoch, otherwise sticky]
    #[arg(long, value_name = "STYLE")]
    cluster_ids: Option<ClusterIds>,
}

impl<'scope> Inputs<'scope> {
    /// The cluster id that an earlier run published for each node at one `level`.
    pub(super) fn restored_ids(&self, level: u32) -> Collection<'scope, (Node, Name)> {
        self.restored
            .clone()
            .flat_map(move |(node, row)| (row.level == level).then_some((node, row.id)))
    }
}

impl IdOptions {
    pub fn style(&self, inputs: &Inputs<'_>) -> ClusterIds {
        self.cluster_ids.unwrap_or(inputs.default_ids)
    }

    /// Each node with the id of its cluster at one `level`, which is 0 in a view without levels.
    pub fn ids<'scope>(
        &self,
        inputs: &Inputs<'scope>,
        level: u32,
        clusters: Collection<'scope, (Node, Node)>,
    ) -> Collection<'scope, (Node, Name)> {
        cluster_ids(
            &inputs.graph,
            clusters,
            self.style(inputs),
            Some(inputs.restored_ids(level)),
        )
    }

    /// Publishes `node,cluster` rows.
    pub fn publish<'scope>(
        &self,
        inputs: &Inputs<'scope>,
        clusters: Collection<'scope, (Node, Node)>,
        publisher: &mut Publisher<'scope>,
    ) {
        let rows = named(&inputs.graph, self.ids(inputs, 0, clusters));
        publisher.rows(rows, |(node, id), push| push(&[text(node), text(id)]));
    }
}
