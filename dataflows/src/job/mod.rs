//! An algorithm command: one view over files to their end, or over a stream.

mod delivery;
mod input;
mod serving;
mod stream;
mod summary;
mod validation;

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use graphtide_algorithms::ClusterIds;
use graphtide_sources::{Needs, ReadOptions, Shape};

use crate::blueprint::{Blueprint, GraphOptions, SourceId};
use crate::cluster::ClusterOptions;
use crate::engine;
use crate::failure::{Failure, Result};
use crate::http::HttpOptions;
use crate::pipeline::{Seeding, settle_dimensions};
use crate::side_files::SideFiles;
use crate::views::{Algorithm, AnchorSpec};
use delivery::{Delivery, OutputOptions};
use input::{Input, read_all};
use serving::Serving;
use stream::StreamOptions;
use validation::Validation;

/// The one source of an algorithm command.
const EDGES: usize = 0;
const VIEW: usize = 0;

#[derive(Args)]
pub struct Job {
    /// Files or folders of edges, - for standard input, or kafka://HOST:PORT/TOPIC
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
    stream: StreamOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    graph: GraphOptions,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    side_files: SideFiles,
    #[command(flatten)]
    http: HttpOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
}

/// What the view needs from the files or topics given as EDGES.
fn needs(blueprint: &Blueprint) -> Needs {
    let view = blueprint.views[VIEW].algorithm.view();
    match view.anchors().filter(|_| view.makes_graph()) {
        Some(spec) => Seeding::needs(spec.shape),
        None => blueprint.needs(EDGES, crate::cluster::cores()),
    }
}

impl Job {
    pub fn run(mut self, name: &str, mut algorithm: Algorithm) -> Result<()> {
        self.graph.type_ends(&mut self.read);
        let anchors = algorithm.view().anchors().map(|spec| {
            [
                spec.source.map(PathBuf::from),
                spec.validate.map(PathBuf::from),
            ]
        });
        let others = anchors
            .into_iter()
            .flatten()
            .flatten()
            .chain(self.updates.clone());
        self.output
            .spare(self.edges.iter().cloned().chain(others))?;
        if self.is_stream() {
            return self.run_stream(name, algorithm);
        }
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

        self.settle_dimensions(&mut algorithm, &mut blueprint)?;
        let view = algorithm.view();
        let mut delivery = Delivery::open(&self.output, view.schema())?;
        let mut seedings = Vec::new();
        if let Some(spec) = view.anchors() {
            let mut seeding =
                self.seeding(&spec, view.makes_graph().then_some(EDGES), &mut delivery)?;
            if let Some(path) = spec.source {
                read_all(
                    path.into(),
                    &self.like_edges(&spec.read),
                    spec.shape,
                    |records| seeding.apply(records),
                )?;
            }
            seedings.push(seeding);
        }
        let mut input = Input::open(&self, needs(&blueprint))?;
        blueprint.tables[0].undirected |= input.declared_undirected();
        let serving = self
            .http
            .access(None)?
            .map(|access| Serving::start(access, &mut blueprint))
            .transpose()?;
        let network = self.cluster.lead(&blueprint, &job)?;
        engine::lead(network, blueprint, move |engine| {
            while let Some(epoch) = input.next_epoch(engine, &mut seedings)? {
                serving
                    .iter()
                    .for_each(|serving| serving.publish(engine, &epoch));
                delivery.deliver(epoch)?;
            }
            seedings
                .iter()
                .try_for_each(|seeding| seeding.require_one_in_graph(engine))?;
            delivery.finish(engine, &seedings, input.finish())?;
            serving.map_or(Ok(()), |serving| serving.until_stopped(engine))
        })
    }

    /// Finds out how many numbers the view's points or features have, if it has any.
    fn settle_dimensions(
        &mut self,
        algorithm: &mut Algorithm,
        blueprint: &mut Blueprint,
    ) -> Result<()> {
        let view = algorithm.view();
        let Some(spec) = view.anchors().filter(|spec| spec.shape == Shape::Vectors) else {
            return Ok(());
        };
        let dimensions = match spec.source {
            Some(_) if view.makes_graph() => {
                let hint = "give the file without an option, in place of EDGES";
                return Err(Failure::Usage(format!(
                    "--{}s is for pipelines\nhint: {hint}",
                    spec.noun
                )));
            }
            Some(path) => settle_dimensions(&[path.into()], &mut self.like_edges(&spec.read))?,
            // Points that are read once, and are all there is, need only agree with the first.
            None if self.updates.is_none() && !self.is_stream() => return Ok(()),
            None => settle_dimensions(&self.edges, &mut self.read)?,
        };
        self.read.dimensions = Some(dimensions);
        algorithm.set_dimensions(dimensions);
        blueprint.views[VIEW].algorithm = algorithm.clone();
        Ok(())
    }

    /// The view's anchors so far, without those that `delivery` is to be judged on.
    fn seeding(
        &self,
        spec: &AnchorSpec<'_>,
        source: Option<SourceId>,
        delivery: &mut Delivery,
    ) -> Result<Seeding> {
        let read = |path| Validation::read(path, &self.like_edges(&ReadOptions::default()));
        delivery.validation = spec.validate.map(read).transpose()?;
        let withheld = delivery
            .validation
            .iter()
            .flat_map(Validation::nodes)
            .collect();
        Ok(Seeding::new(VIEW, spec, source, withheld))
    }

    /// Adds the options that concern every file of the run.
    fn like_edges(&self, read: &ReadOptions) -> ReadOptions {
        ReadOptions {
            id: self.read.id.clone(),
            no_id: self.read.no_id,
            ignore: self.read.ignore.clone(),
            vector: self.read.vector.clone(),
            dimensions: self.read.dimensions,
            ..self.side_files.options(read, &self.read)
        }
    }
}
