use clap::Args;
use graphtide_algorithms::{Ppr, named, ppr};
use graphtide_sinks::{Schema, Value};
use serde::{Deserialize, Serialize};

use super::{AnchorSpec, Inputs, View, schema, text};
use crate::engine::Publisher;
use crate::failure::{Failure, Result};

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default)]
pub struct PprView {
    /// A node to start walks from; repeat it for more
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    source: Vec<String>,
    /// A file of such nodes, one a line
    #[arg(long, value_name = "FILE")]
    sources: Option<String>,
    /// Start from every node
    #[arg(long)]
    all_sources: bool,
    #[command(flatten)]
    #[serde(flatten)]
    options: Ppr,
}

impl View for PprView {
    fn schema(&self) -> Schema {
        schema(&["source", "node", "score"], 2)
    }

    fn check(&self) -> Result<()> {
        if self.all_sources == (self.sources.is_some() || !self.source.is_empty()) {
            return Err(Failure::Usage(
                "ppr needs its sources: give --source ID or --sources FILE, or else --all-sources"
                    .into(),
            ));
        }
        if self.source.iter().any(String::is_empty) {
            return Err(Failure::Usage("a source's id cannot be empty".into()));
        }
        Ok(self.options.check()?)
    }

    fn anchors(&self) -> Option<AnchorSpec<'_>> {
        (!self.all_sources).then(|| AnchorSpec::sources(self.sources.as_deref(), &self.source))
    }

    fn build<'scope>(
        &self,
        Inputs { graph, anchors, .. }: Inputs<'scope>,
        publisher: &mut Publisher<'scope>,
    ) {
        let sources = if self.all_sources {
            graph.nodes.clone()
        } else {
            anchors.map(|(node, _)| node)
        };
        let (rows, figures) = ppr(&graph, sources, &self.options);
        let rows = named(&graph, rows.map(|row| (row.node, (row.source, row.score))));
        let rows = named(
            &graph,
            rows.map(|(node, (source, score))| (source, (node, score))),
        );
        publisher.rows(rows, |(source, (node, score)), push| {
            push(&[text(source), text(node), Value::Float(score.0)])
        });
        publisher.figures(figures);
    }
}
