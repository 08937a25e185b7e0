//! Starts a streaming run on one process, and ends it.

use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard};

use graphtide_sources::{Positions, Share};
use tracing::info;

use super::control::{Control, Event};
use super::reading::remote::{self, Followers};
use super::reading::{Courier, Readers};
use super::sequencer::Sequencer;
use super::status::Status;
use super::{Closed, Outlet, Plan, Seeding, Until};
use crate::cluster::{ClusterOptions, supervisor};
use crate::engine::{self, Engine};
use crate::failure::Result;
use crate::http::{self, Access, Feed};

/// Runs any process but the first, until that one ends the run.
pub fn follow(plan: Plan, cluster: &ClusterOptions) -> Result<()> {
    let (mut network, blueprint) = cluster.follow(&plan.fingerprint)?;
    let share = Share {
        process: network.index,
        processes: network.processes(),
    };
    info!(
        "joined the cluster as process {} of {}",
        share.process, share.processes
    );
    remote::serve(plan, share, network.feeds.remove(0))?;
    engine::follow(network, blueprint)
}

/// Process 0, before it runs.
pub struct Leader {
    pub control: Arc<Control>,
    pub status: Status,
    events: Receiver<Event>,
}

/// Tells the readers on every process what is durable.
#[derive(Clone)]
pub struct Receipts(Arc<Mutex<(Readers, Followers)>>);

impl Receipts {
    fn lock(&self) -> MutexGuard<'_, (Readers, Followers)> {
        self.0.lock().expect("a panic ends the process")
    }

    pub fn send(&self, closed: &Closed) {
        let (readers, followers) = &*self.lock();
        for (source, progress) in closed
            .progress
            .iter()
            .enumerate()
            .filter(|(_, progress)| !progress.positions.is_empty())
        {
            readers.acknowledge(source, progress.positions.clone());
            followers.acknowledge(source, &progress.positions);
        }
    }
}

impl Leader {
    pub fn new(plan: &Plan) -> Self {
        let (control, events) = Control::new();
        let status = Status::default();
        status.figures().sources.extend(
            plan.sources
                .iter()
                .map(|source| (source.name.clone(), Default::default())),
        );
        Self {
            control,
            status,
            events,
        }
    }

    /// Starts the API and the dashboard, which must then be fed every epoch.
    pub fn serve(&self, access: Access, plan: &mut Plan) -> Result<Feed> {
        let events = self.control.events.clone();
        let send = move |errand| _ = events.send(Event::Errand(errand));
        http::serve(access, &mut plan.blueprint, self.status.clone(), send)
    }

    /// Gathers the cluster and reads the sources from `saved` on, into the outlet that `open` makes.
    pub fn run<O: Outlet>(
        self,
        plan: Plan,
        cluster: &ClusterOptions,
        saved: Vec<Positions>,
        mut seedings: Vec<Seeding>,
        open: impl FnOnce(&mut Engine, &mut [Seeding], Receipts) -> Result<O> + Send + 'static,
    ) -> Result<()> {
        let Self {
            control,
            status,
            events,
        } = self;
        let mut network = cluster.lead(&plan.blueprint, &plan.fingerprint)?;
        let share = Share {
            process: 0,
            processes: network.processes(),
        };
        let inbox = control.clone();
        let courier: Courier = Arc::new(move |news| match news {
            Ok(reading) => _ = inbox.events.send(Event::Reading(reading)),
            Err(failure) => inbox.fail(failure),
        });
        let followers = Followers::start(
            std::mem::take(&mut network.feeds),
            &saved,
            &courier,
            &control,
        )?;
        let receipts = Receipts(Arc::new(Mutex::new((
            Readers::start(&plan, share, saved, &courier),
            followers,
        ))));

        let (is_durable, is_finite) = (plan.is_durable, plan.until == Until::CaughtUp);
        let (stopper, for_outlet) = (control.clone(), receipts.clone());
        let outcome = engine::lead(network, plan.blueprint.clone(), move |engine| {
            let mut outlet = open(engine, &mut seedings, for_outlet)?;
            let control = stopper.clone();
            supervisor::on_stop(move || stopper.stop());
            info!(
                "running; processes: {}, workers in all: {}",
                share.processes,
                engine.workers()
            );
            Sequencer::new(
                &plan,
                share.processes,
                engine,
                &mut seedings,
                &mut outlet,
                &status,
            )
            .run(&control, events)?;
            let verdict = match control.is_stopping() {
                true => Ok(()),
                false => seedings
                    .iter()
                    .try_for_each(|seeding| seeding.require_one_in_graph(engine)),
            };
            outlet.finish(engine, &seedings, verdict)
        });

        let was_stopped = control.is_stopping();
        if is_durable && outcome.is_ok() && was_stopped && !supervisor::is_signalled() {
            supervisor::peer_lost("another process has stopped");
        }
        supervisor::settle(outcome.clone());
        let (readers, followers) = &mut *receipts.lock();
        // The others wait for a pipeline that can be resumed.
        if !is_durable || is_finite && !was_stopped {
            followers.dismiss(&outcome);
        }
        readers.close();
        outcome
    }
}
