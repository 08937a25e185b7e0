//! What `run` adds to a stream of epochs: a log, restarts from it, and sinks that follow it.
//!
//! Three stages overlap. Worker 0 computes an epoch ([`journal`]) while the one before is made
//! durable ([`committer`]) and earlier ones are delivered ([`sinks`]).

mod committer;
mod journal;
mod overlay;
mod restore;
mod schedule;
mod sinks;

use std::sync::Arc;

use graphtide_sinks::Table;
use graphtide_sources::Positions;

use super::config::Pipeline;
use super::{Closed, Leader};
use crate::cluster::ClusterOptions;
use crate::failure::Result;
use crate::state::{Inheritance, Manifest, Progress, Recovered, Store};

/// Sees what has been made durable, on process 0. It holds up the next commit while it works.
pub trait Observer: Send {
    /// Gets each view's stored rows, before any epoch. They are empty on a first run.
    fn restored(&mut self, _tables: &mut [Table]) -> Result<()> {
        Ok(())
    }

    /// Gets each later epoch, with its row changes as sinks get them.
    fn committed(&mut self, closed: &Closed) -> Result<()>;
}

/// A pipeline's state, locked, checked and found to fit it.
pub struct State {
    store: Arc<Store>,
    manifest: Manifest,
    stored: Option<(Recovered, Inheritance)>,
}

impl State {
    pub fn open(pipeline: &mut Pipeline) -> Result<Self> {
        let store = Store::lock(&pipeline.state_dir)?;
        let mut manifest = pipeline.manifest()?;
        let inherit = |recovered: Recovered| {
            let inheritance = manifest.inherit(&recovered.head.manifest, &recovered.progress);
            inheritance.map(|inheritance| (recovered, inheritance))
        };
        let stored = store.recover()?.map(inherit).transpose()?;
        Ok(Self {
            store,
            manifest,
            stored,
        })
    }

    /// How far each of the pipeline's sources has come.
    fn progress(&self) -> Vec<Progress> {
        let mut progress = vec![Progress::default(); self.manifest.sources.len()];
        if let Some((recovered, inheritance)) = &self.stored {
            for (stored, now) in recovered.progress.iter().zip(&inheritance.sources) {
                now.iter().for_each(|&now| progress[now] = stored.clone());
            }
        }
        progress
    }
}

/// Runs a pipeline on process 0.
pub fn run(
    pipeline: Pipeline,
    state: State,
    leader: Leader,
    cluster: &ClusterOptions,
    observers: Vec<Box<dyn Observer>>,
) -> Result<()> {
    let saved: Vec<Positions> = state
        .progress()
        .into_iter()
        .map(|progress| progress.positions)
        .collect();
    let (plan, seedings) = (pipeline.plan.clone(), pipeline.seedings());
    let (control, status) = (leader.control.clone(), leader.status.clone());
    leader.run(
        plan,
        cluster,
        saved,
        seedings,
        move |engine, seedings, receipts| {
            let surroundings = restore::Surroundings {
                control,
                status,
                receipts,
                observers,
            };
            restore::start(&pipeline, state, engine, seedings, surroundings)
        },
    )
}
