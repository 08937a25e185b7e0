use clap::Args;
use differential_dataflow::collection::concatenate;
use graphtide_algorithms::{Affinity, affinity, named};
use graphtide_sinks::{Schema, Value};
use serde::{Deserialize, Serialize};

use super::clustering::IdOptions;
use super::{Inputs, View, schema, text};
use crate::engine::Publisher;
use crate::failure::Result;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct AffinityView {
    #[command(flatten)]
    #[serde(flatten)]
    options: Affinity,
    #[command(flatten)]
    #[serde(flatten)]
    ids: IdOptions,
}

impl View for AffinityView {
    fn schema(&self) -> Schema {
        schema(&["node", "level", "cluster"], 2)
    }

    fn check(&self) -> Result<()> {
        Ok(self.options.check()?)
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let levels = (1..).zip(affinity(&inputs.graph, &self.options));
        let levels = levels.map(|(level, clusters)| {
            self.ids
                .ids(&inputs, level, clusters)
                .map(move |(node, id)| (node, (level, id)))
        });
        let rows = named(
            &inputs.graph,
            concatenate(inputs.graph.edges.scope(), levels),
        );
        publisher.rows(rows, |(node, (level, id)), push| {
            push(&[text(node), Value::Integer((*level).into()), text(id)])
        });
    }
}
