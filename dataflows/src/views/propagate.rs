use clap::Args;
use graphtide_algorithms::{Propagate, named, propagate};
use graphtide_sinks::{Column, Kind, Schema, Value};
use serde::{Deserialize, Serialize};

use super::{AnchorSpec, Inputs, View, schema, text};
use crate::engine::Publisher;
use crate::failure::Result;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct PropagateView {
    /// Each node's features: an id and numbers
    #[arg(long, value_name = "FILE")]
    features: String,
    #[command(flatten)]
    #[serde(flatten)]
    options: Propagate,
    /// How many features a node has, once their source has been looked at.
    #[arg(skip)]
    pub(super) width: usize,
}

impl View for PropagateView {
    fn schema(&self) -> Schema {
        let mut schema = schema(&["node", "hop"], 2);
        let values = (0..self.width).map(|index| Column::new(format!("f{index}"), Kind::Float));
        schema.columns.extend(values);
        schema
    }

    fn check(&self) -> Result<()> {
        Ok(self.options.check()?)
    }

    fn anchors(&self) -> Option<AnchorSpec<'_>> {
        Some(AnchorSpec::vectors("featured node", Some(&self.features)))
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let rows = propagate(&inputs.graph, inputs.vectors(), self.width, &self.options);
        publisher.rows(named(&inputs.graph, rows), |(node, (hop, vector)), push| {
            let key = [text(node), Value::Integer((*hop).into())];
            let values = vector.iter().map(|&value| Value::Float(value.into()));
            push(&key.into_iter().chain(values).collect::<Vec<_>>())
        });
    }
}
