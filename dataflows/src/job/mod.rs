//! An algorithm command: one view over files, to the end of its input.

mod delivery;
mod input;
mod summary;
mod validation;

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use graphtide_algorithms::ClusterIds;
use graphtide_sources::ReadOptions;

use crate::blueprint::{Blueprint, GraphOptions};
use crate::cluster::ClusterOptions;
use crate::engine;
use crate::failure::Result;
use crate::views::Algorithm;
use delivery::{Delivery, OutputOptions};
use input::{Input, Seeding};
use summary::Summary;

/// The one source of an algorithm command.
const EDGES: usize = 0;
const VIEW: usize = 0;

#[derive(Args)]
pub struct Job {
    /// Files or folders of edges, or - for standard input
    #[arg(required = true)]
    edges: Vec<PathBuf>,
    /// Changes to apply after EDGES, which are epoch 0
    #[arg(long, value_name = "FILE", help_heading = "Changes")]
    updates: Option<PathBuf>,
    /// Records of --updates in each epoch
    #[arg(
        long,
        value_name = "N",
        default_value = "1000",
        requires = "updates",
        help_heading = "Changes"
    )]
    epoch_size: NonZero<usize>,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    graph: GraphOptions,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Job {
    pub fn run(mut self, name: &str, algorithm: Algorithm) -> Result<()> {
        let started = Instant::now();
        let default_ids = if self.updates.is_some() {
            ClusterIds::Sticky
        } else {
            ClusterIds::Smallest
        };
        let mut blueprint = Blueprint::new();
        blueprint.add_view(
            name,
            algorithm.clone(),
            &self.graph,
            vec![EDGES],
            default_ids,
        )?;
        let job = format!("{blueprint:?}");
        if !self.cluster.leads() {
            let (network, blueprint) = self.cluster.follow(&job)?;
            return engine::follow(network, blueprint);
        }
        self.graph.type_ends(&mut self.read);

        let view = algorithm.view();
        let mut delivery = Delivery::open(&self.output, view.schema())?;
        let mut seeding = view
            .anchors()
            .map(|spec| Seeding::read(&spec, &self.read))
            .transpose()?;
        let mut input = Input::open(&self, blueprint.needs(EDGES, crate::cluster::cores()))?;
        blueprint.tables[0].undirected |= input.declared_undirected();
        let network = self.cluster.lead(&blueprint, &job)?;
        let summary = engine::lead(network, blueprint, move |engine| {
            if let Some(seeding) = &mut seeding {
                engine.anchor(VIEW, seeding.anchors.take_updates());
            }
            let mut summary = Summary::default();
            while let Some(epoch) = input.next_epoch(engine)? {
                summary.count(&epoch);
                delivery.deliver(epoch)?;
            }
            (summary.census, summary.figures, summary.reading) =
                (engine.census(VIEW), engine.figures(VIEW), input.finish());
            if let Some(seeding) = &seeding {
                seeding.require_one_in_graph(&summary.census)?;
            }
            delivery.finish(|schema, rows| {
                summary.describe(schema, rows);
                summary.accuracy = seeding
                    .and_then(|seeding| Some(seeding.validation?.score(rows, &seeding.anchors)));
            })?;
            Ok(summary)
        })?;
        summary.print(started.elapsed());
        Ok(())
    }
}
