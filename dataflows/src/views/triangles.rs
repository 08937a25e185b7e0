use clap::Args;
use graphtide_algorithms::{named, triangles};
use graphtide_sinks::{Schema, Value};
use serde::{Deserialize, Serialize};

use super::{Inputs, View, schema, text};
use crate::engine::Publisher;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct TrianglesView {}

impl View for TrianglesView {
    fn schema(&self) -> Schema {
        schema(&["node", "triangles", "coefficient"], 1)
    }

    fn takes_negative_weights(&self) -> bool {
        true
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let (rows, figures) = triangles(&inputs.graph);
        publisher.rows(named(&inputs.graph, rows), |(node, row), push| {
            let count = Value::Integer(row.count.cast_signed());
            push(&[text(node), count, Value::Float(row.coefficient.0)])
        });
        publisher.figures(figures);
    }
}
