use clap::Args;
use graphtide_algorithms::{Affinity, affinity, level_ids};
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
        let levels = levels.map(|(level, clusters)| (clusters, Some(inputs.restored_ids(level))));
        let ids = level_ids(&inputs.graph, levels.collect(), self.ids.style(&inputs));
        publisher.rows(ids, |(node, level, id), push| {
            push(&[text(node), Value::Integer((*level).into()), text(id)])
        });
    }
}
