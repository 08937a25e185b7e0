use clap::Args;
use graphtide_algorithms::components;
use graphtide_sinks::Schema;
use serde::{Deserialize, Serialize};

use super::clustering::IdOptions;
use super::{Inputs, View, schema};
use crate::engine::Publisher;

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct Components {
    #[command(flatten)]
    #[serde(flatten)]
    ids: IdOptions,
}

impl View for Components {
    fn schema(&self) -> Schema {
        schema(&["node", "component"], 1)
    }

    fn takes_negative_weights(&self) -> bool {
        true
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        self.ids
            .publish(&inputs, components(&inputs.graph), publisher);
    }
}
