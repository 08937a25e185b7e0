use std::path::PathBuf;

use clap::Args;
use graphtide_algorithms::{Labelled, Labels, labels, named};
use graphtide_sinks::{Schema, Value};
use graphtide_sources::{ReadOptions, Shape};
use serde::{Deserialize, Serialize};

use super::{AnchorSpec, Inputs, View, schema, text};
use crate::engine::Publisher;
use crate::failure::Result;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct LabelsView {
    /// The known labels: node,label and optionally a weight from -1 to 1
    #[arg(long, value_name = "FILE")]
    seeds: String,
    /// The column or field of a seed's node
    #[arg(long, value_name = "FIELD")]
    seed_node: Option<String>,
    /// The column or field of a seed's label
    #[arg(long, value_name = "FIELD")]
    seed_label: Option<String>,
    /// Withhold these nodes and report accuracy on them: node,label, or ids of seeds
    #[arg(long, value_name = "FILE")]
    validate: Option<PathBuf>,
    #[command(flatten)]
    #[serde(flatten)]
    options: Labels,
}

impl View for LabelsView {
    fn schema(&self) -> Schema {
        schema(&["node", "label", "score"], 2)
    }

    fn check(&self) -> Result<()> {
        Ok(self.options.check()?)
    }

    fn anchors(&self) -> Option<AnchorSpec<'_>> {
        let read = ReadOptions {
            src: self.seed_node.clone(),
            dst: self.seed_label.clone(),
            ..ReadOptions::default()
        };
        Some(AnchorSpec {
            noun: "seed",
            shape: Shape::Seeds,
            source: Some(&self.seeds),
            read,
            listed: &[],
            validate: self.validate.as_deref(),
        })
    }

    fn build<'scope>(
        &self,
        Inputs { graph, anchors, .. }: Inputs<'scope>,
        publisher: &mut Publisher<'scope>,
    ) {
        let seeds = anchors.map(|(node, seed)| Labelled {
            node,
            label: seed.label,
            score: seed.weight,
        });
        let rows = named(
            &graph,
            labels(&graph, seeds, &self.options).map(|row| (row.node, (row.label, row.score))),
        );
        publisher.rows(rows, |(node, (label, score)), push| {
            push(&[text(node), text(label), Value::Float(score.0)])
        });
    }
}
