use clap::Args;
use graphtide_algorithms::{Similar, similar};
use graphtide_sinks::Schema;
use serde::{Deserialize, Serialize};

use super::{AnchorSpec, Edges, Inputs, View, schema};
use crate::engine::Publisher;
use crate::failure::{Failure, Result};

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct SimilarView {
    /// A node to find matches for; repeat it for more [default: every node]
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    source: Vec<String>,
    /// A file of such nodes, one a line
    #[arg(long, value_name = "FILE")]
    sources: Option<String>,
    /// Find matches for every node
    #[arg(long, conflicts_with_all = ["source", "sources"])]
    all_sources: bool,
    #[command(flatten)]
    #[serde(flatten)]
    options: Similar,
}

impl View for SimilarView {
    fn schema(&self) -> Schema {
        schema(&["node", "other", "score"], 2)
    }

    fn check(&self) -> Result<()> {
        if self.source.iter().any(String::is_empty) {
            return Err(Failure::Usage("a source's id cannot be empty".into()));
        }
        Ok(self.options.check()?)
    }

    fn takes_negative_weights(&self) -> bool {
        true
    }

    fn anchors(&self) -> Option<AnchorSpec<'_>> {
        let is_chosen = self.sources.is_some() || !self.source.is_empty();
        is_chosen.then(|| AnchorSpec::sources(self.sources.as_deref(), &self.source))
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let Inputs { graph, anchors, .. } = inputs;
        let sources = match self.anchors() {
            Some(_) => anchors.map(|(node, _)| node),
            None => graph.nodes.clone(),
        };
        Edges::publish_directed(&graph, similar(&graph, sources, &self.options), publisher);
    }
}
