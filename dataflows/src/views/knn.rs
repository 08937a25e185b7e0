use clap::Args;
use graphtide_algorithms::{Knn, knn};
use graphtide_sinks::Schema;
use serde::{Deserialize, Serialize};

use super::{AnchorSpec, Edges, Inputs, View};
use crate::engine::Publisher;
use crate::failure::Result;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct KnnView {
    /// In a pipeline, the source of the points
    #[arg(long, hide = true)]
    points: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    options: Knn,
}

impl View for KnnView {
    fn schema(&self) -> Schema {
        Edges {}.schema()
    }

    fn check(&self) -> Result<()> {
        Ok(self.options.check()?)
    }

    fn makes_graph(&self) -> bool {
        true
    }

    fn anchors(&self) -> Option<AnchorSpec<'_>> {
        Some(AnchorSpec::vectors("point", self.points.as_deref()))
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let edges = knn(&inputs.graph, inputs.vectors(), &self.options);
        publisher.edges = Some(edges.clone());
        Edges::publish_directed(&inputs.graph, edges, publisher);
    }
}
