use clap::{Args, ValueEnum};
use graphtide_algorithms::{
    Affinity, Coconductance, Correlation, Modularity, affinity, cluster_ids, coconductance,
    components, correlation, modularity, named, personas,
};
use graphtide_sinks::Schema;
use serde::{Deserialize, Serialize};

use super::clustering::IdOptions;
use super::{Inputs, View, schema, text};
use crate::engine::Publisher;
use crate::failure::{Failure, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    Components,
    Affinity,
    Coconductance,
    #[default]
    Modularity,
    Correlation,
}

#[derive(Clone, Debug, PartialEq, Args, Serialize, Deserialize)]
pub struct PersonasView {
    /// How the split graph is clustered; of affinity, the last level counts
    #[arg(long, value_enum, default_value_t)]
    clustering: Method,
    /// As for modularity or correlation, with the same default
    #[arg(long)]
    resolution: Option<f64>,
    /// As for correlation
    #[arg(long, allow_negative_numbers = true)]
    offset: Option<f64>,
    #[command(flatten)]
    #[serde(flatten)]
    coconductance: Coconductance,
    #[command(flatten)]
    #[serde(flatten)]
    affinity: Affinity,
    #[command(flatten)]
    #[serde(flatten)]
    ids: IdOptions,
}

impl PersonasView {
    fn modularity(&self) -> Modularity {
        let resolution = self.resolution;
        resolution.map_or_else(Modularity::default, |resolution| Modularity { resolution })
    }

    fn correlation(&self) -> Correlation {
        let usual = Correlation::default();
        Correlation {
            resolution: self.resolution.unwrap_or(usual.resolution),
            offset: self.offset.unwrap_or(usual.offset),
        }
    }
}

impl View for PersonasView {
    fn schema(&self) -> Schema {
        schema(&["node", "cluster"], 2)
    }

    fn check(&self) -> Result<()> {
        use Method::*;
        let uses: [(_, _, &[Method]); 4] = [
            (
                "resolution",
                self.resolution.is_some(),
                &[Modularity, Correlation],
            ),
            ("offset", self.offset.is_some(), &[Correlation]),
            (
                "exponent",
                self.coconductance != Default::default(),
                &[Coconductance],
            ),
            (
                "an option of affinity",
                self.affinity != Default::default(),
                &[Affinity],
            ),
        ];
        for (option, is_given, methods) in uses {
            if is_given && !methods.contains(&self.clustering) {
                let name = |method: Method| format!("{method:?}").to_lowercase();
                return Err(Failure::Usage(format!(
                    "{option} is given, but the clustering is {}\nhint: set clustering to {}",
                    name(self.clustering),
                    name(methods[0])
                )));
            }
        }
        self.coconductance.check()?;
        self.affinity.check()?;
        Ok(self.correlation().check()?)
    }

    fn takes_negative_weights(&self) -> bool {
        matches!(self.clustering, Method::Components | Method::Correlation)
    }

    fn build<'scope>(&self, inputs: Inputs<'scope>, publisher: &mut Publisher<'scope>) {
        let personas = personas(&inputs.graph);
        let (split, earlier) = (
            &personas.graph,
            Some(personas.inherited(inputs.restored_ids(0))),
        );
        let mut reporting = |(clusters, figures)| {
            publisher.figures(figures);
            clusters
        };
        let clusters = match self.clustering {
            Method::Components => components(split),
            Method::Affinity => affinity(split, &self.affinity).pop().expect("a level"),
            Method::Coconductance => {
                reporting(coconductance(split, &self.coconductance, earlier.clone()))
            }
            Method::Modularity => reporting(modularity(split, &self.modularity(), earlier.clone())),
            Method::Correlation => {
                reporting(correlation(split, &self.correlation(), earlier.clone()))
            }
        };
        let ids = cluster_ids(split, clusters, self.ids.style(&inputs), earlier);
        let rows = named(&inputs.graph, personas.merged(ids));
        publisher.rows(rows, |(node, id), push| push(&[text(node), text(id)]));
    }
}
