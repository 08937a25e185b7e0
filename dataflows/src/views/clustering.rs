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

impl IdOptions {
    /// Each node with the id of its cluster.
    pub fn ids<'scope>(
        &self,
        inputs: &Inputs<'scope>,
        clusters: Collection<'scope, (Node, Node)>,
    ) -> Collection<'scope, (Node, Name)> {
        cluster_ids(
            &inputs.graph,
            clusters,
            self.cluster_ids.unwrap_or(inputs.default_ids),
            Some(inputs.restored.clone().map(|(node, row)| (node, row.id))),
        )
    }

    /// Publishes `node,cluster` rows.
    pub fn publish<'scope>(
        &self,
        inputs: &Inputs<'scope>,
        clusters: Collection<'scope, (Node, Node)>,
        publisher: &mut Publisher<'scope>,
    ) {
        let rows = named(&inputs.graph, self.ids(inputs, clusters));
        publisher.rows(rows, |(node, id), push| push(&[text(node), text(id)]));
    }
}
