//! Runs views over sources that go on.
//!
//! Every process reads its share of each source ([`reading`]). Process 0 cuts what arrives into
//! epochs ([`sequencer`]) and hands each to an [`Outlet`]: for `run` the log that sinks follow
//! ([`durable`]), and for an algorithm command its output files.

mod check;
mod config;
mod control;
mod dimensions;
mod durable;
mod launch;
mod outlet;
mod plan;
mod reading;
mod seeding;
mod sequencer;
mod stats;
mod status;
mod throttle;

use std::path::PathBuf;

use clap::Args;

pub use check::Check;
pub use dimensions::settle_dimensions;
pub use durable::Observer;
pub use launch::{Leader, Receipts, follow};
pub use outlet::{Closed, Outlet};
pub use plan::{Pace, Plan, Source, Until};
pub use seeding::Seeding;
pub use stats::Stats;
pub use status::{Figures, Status};
pub use throttle::Throttle;

use crate::cluster::{ClusterOptions, supervisor};
use crate::failure::Result;
use crate::http::HttpOptions;
use config::Pipeline;

#[derive(Args)]
pub struct Run {
    /// The pipeline file
    #[arg(value_name = "PIPELINE.toml")]
    pipeline: PathBuf,
    /// Stop when every source is caught up and every sink has the result
    #[arg(long)]
    once: bool,
    /// A JSON line for each epoch: epoch, records, rows_changed, millis
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    http: HttpOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Run {
    pub fn run(mut self) -> Result<()> {
        supervisor::supervise(true)?;
        let mut pipeline = Pipeline::read(&self.pipeline, self.cluster.leads())?;
        pipeline.plan.until = if self.once {
            Until::CaughtUp
        } else {
            Until::Stopped
        };
        self.cluster.secret = pipeline.secret.take();
        if !self.cluster.leads() {
            return follow(pipeline.plan, &self.cluster);
        }
        let state = durable::State::open(&mut pipeline)?;
        let mut observers: Vec<Box<dyn Observer>> = Vec::new();
        if let Some(path) = &self.stats {
            observers.push(Box::new(Stats::create(path)?));
        }
        let leader = Leader::new(&pipeline.plan);
        if let Some(access) = self.http.access(pipeline.http.take())? {
            observers.push(Box::new(leader.serve(access, &mut pipeline.plan)?));
        }
        durable::run(pipeline, state, leader, &self.cluster, observers)
    }
}
