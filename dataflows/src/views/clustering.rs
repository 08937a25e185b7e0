//! What the views of all clusterings share.

use clap::Args;
use graphtide_algorithms::{ClusterIds, Collection, Name, Node, level_ids};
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
    /// The cluster id that an earlier run published for each node at one `level`: 0 in a view without levels.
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

    /// Publishes `node,cluster` rows.
    pub fn publish<'scope>(
        &self,
        inputs: &Inputs<'scope>,
        clusters: Collection<'scope, (Node, Node)>,
        publisher: &mut Publisher<'scope>,
    ) {
        let level = (clusters, Some(inputs.restored_ids(0)));
        let rows = level_ids(&inputs.graph, vec![level], self.style(inputs));
        publisher.rows(rows, |(node, _, id), push| push(&[text(node), text(id)]));
    }
}
