use clap::Args;
use graphtide_algorithms::{
    BadOption, Clustered, Coconductance, Correlation, Graph, Modularity, Start, coconductance,
    correlation, modularity,
};
use graphtide_sinks::Schema;
use serde::{Deserialize, Serialize};

use super::clustering::IdOptions;
use super::{Inputs, View, schema};
use crate::engine::Publisher;
use crate::failure::Result;

/// The options of a clustering that maximises an objective.
pub trait Goal: Args {
    const CHECK: fn(&Self) -> std::result::Result<(), BadOption>;
    const CLUSTER: for<'scope> fn(&Graph<'scope>, &Self, Start<'scope>) -> Clustered<'scope>;
    const TAKES_NEGATIVE_WEIGHTS: bool = false;
}

impl Goal for Coconductance {
    const CHECK: fn(&Self) -> std::result::Result<(), BadOption> = Self::check;
    const CLUSTER: for<'scope> fn(&Graph<'scope>, &Self, Start<'scope>) -> Clustered<'scope> =
        coconductance;
}

impl Goal for Modularity {
    const CHECK: fn(&Self) -> std::result::Result<(), BadOption> = Self::check;
    const CLUSTER: for<'scope> fn(&Graph<'scope>, &Self, Start<'scope>) -> Clustered<'scope> =
        modularity;
}

impl Goal for Correlation {
    const CHECK: fn(&Self) -> std::result::Result<(), BadOption> = Self::check;
    const CLUSTER: for<'scope> fn(&Graph<'scope>, &Self, Start<'scope>) -> Clustered<'scope> =
        correlation;
    const TAKES_NEGATIVE_WEIGHTS: bool = true;
}

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct Clustering<G: Goal> {
    #[command(flatten)]
    #[serde(flatten)]
    goal: G,
    #[command(flatten)]
    #[serde(flatten)]
    ids: IdOptions,
}

impl<G: Goal> View for Clustering<G> {
    fn schema(&self) -> Schema {
        schema(&["node", "cluster"], 1)
    }

    fn check(&self) -> Result<()> {
        Ok(G::CHECK(&self.goal)?)
    }

    fn takes_negative_weights(&self) -> bool {
        G::TAKES_NEGATIVE_WEIGHTS
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let (clusters, figures) =
            G::CLUSTER(&inputs.graph, &self.goal, Some(inputs.restored_ids(0)));
        self.ids.publish(&inputs, clusters, publisher);
        publisher.figures(figures);
    }
}
