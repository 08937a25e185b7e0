//! A thread for each sink, which follows the log from where the sink says that it stands.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use graphtide_sinks::{DeadLetters, Delivery, Log, Position, Schema, SinkConfig, Table};
use tracing::{info, warn};

use super::journal::Journal;
use crate::failure::{Failure, Result};
use crate::pipeline::Throttle;
use crate::pipeline::config::Pipeline;
use crate::pipeline::control::Control;
use crate::pipeline::status::{SinkFigures, Status};
use crate::state::fail_point::{self, Point};
use crate::state::{Ceilings, DEAD_LETTERS, Manifest, OutputId, Pin, Store, Tail};

const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);
/// A sink that is behind takes several epochs in a transaction, for this long.
const TRANSACTION_TIME: Duration = Duration::from_secs(1);
/// How long a run that has been told to stop waits for its sinks.
const DRAINING_TIME: Duration = Duration::from_secs(20);
const IDLE: Duration = Duration::from_secs(3600);

pub struct Sinks {
    threads: Vec<(String, JoinHandle<()>)>,
    control: Arc<Control>,
    status: Status,
}

impl Sinks {
    /// `start_epoch` is the first epoch of this run, whose table a new sink gets.
    pub fn start(
        pipeline: &Pipeline,
        manifest: &Manifest,
        state_id: &str,
        start_epoch: u64,
        ceilings: Ceilings,
        journal: &Journal,
    ) -> Self {
        let ceilings = Arc::new(ceilings);
        let feeder = |name: String, config: &SinkConfig, schema, output, log_id| Feeder {
            config: config.clone(),
            store: journal.store.clone(),
            ceilings: ceilings.clone(),
            status: journal.status.clone(),
            pin: journal.store.pin(),
            next_epoch: None,
            name,
            schema,
            output,
            log_id,
            start_epoch,
        };
        let of_views = pipeline.sinks.iter().map(|sink| {
            let view = &manifest.views[sink.view];
            // A sink that is pointed at another view must not take its changes for a continuation.
            let log_id = format!("{state_id}/{}/{:08x}", view.name, view.id);
            feeder(
                format!("sink {}", sink.name),
                &sink.config,
                view.schema.clone(),
                view.id,
                log_id,
            )
        });
        let letters = feeder(
            "dead letters".into(),
            &pipeline.dead_letters.sink,
            DeadLetters::schema(),
            DEAD_LETTERS,
            state_id.into(),
        );
        let feeders: Vec<_> = of_views.chain([letters]).collect();
        let spawn = |feeder: Feeder| {
            let (name, control) = (feeder.name.clone(), journal.control.clone());
            feeder.report(|_| {});
            (
                name.clone(),
                std::thread::spawn(move || {
                    feeder
                        .run()
                        .unwrap_or_else(|failure| control.fail(failure.within(name)))
                }),
            )
        };
        Self {
            threads: feeders.into_iter().map(spawn).collect(),
            control: journal.control.clone(),
            status: journal.status.clone(),
        }
    }

    /// Waits until the sinks have all of a closed log. A run that is stopping gives up on a sink
    /// that is down, which gets the rest after the next start.
    pub fn drain(mut self) -> Result<()> {
        let mut stopped_at = None;
        while !self.threads.is_empty() {
            std::thread::sleep(Duration::from_millis(1));
            self.control.check()?;
            let is_stopping = self.control.is_stopping();
            let is_late = is_stopping
                && stopped_at.get_or_insert_with(Instant::now).elapsed() > DRAINING_TIME;
            self.threads.retain(|(name, thread)| {
                let gives_up = is_late || is_stopping && self.status.figures().sinks[name].outage.is_some();
                if gives_up && !thread.is_finished() {
                    warn!("{name} is behind; its changes are in the log, and go out after the next start");
                }
                !gives_up && !thread.is_finished()
            });
        }
        Ok(())
    }
}

struct Feeder {
    name: String,
    config: SinkConfig,
    schema: Schema,
    output: OutputId,
    log_id: String,
    store: Arc<Store>,
    ceilings: Arc<Ceilings>,
    status: Status,
    pin: Pin,
    start_epoch: u64,
    /// How far this run has brought the sink.
    next_epoch: Option<u64>,
}

enum Trouble {
    Outage(graphtide_sinks::Error),
    Fatal(Failure),
}

impl From<graphtide_sinks::Error> for Trouble {
    fn from(error: graphtide_sinks::Error) -> Self {
        if error.is_transient() {
            Self::Outage(error)
        } else {
            Self::Fatal(error.into())
        }
    }
}

impl From<Failure> for Trouble {
    fn from(failure: Failure) -> Self {
        Self::Fatal(failure)
    }
}

type Attempt<T = ()> = std::result::Result<T, Trouble>;

impl Feeder {
    fn run(mut self) -> Result<()> {
        if !self.store.wait_for(self.start_epoch) {
            return Ok(());
        }
        let (mut pause, mut warnings) = (FIRST_RETRY, Throttle::new(Throttle::WARNINGS));
        loop {
            let before = self.next_epoch;
            let error = match self.attempt() {
                Ok(()) => return Ok(()),
                Err(Trouble::Fatal(failure)) => return Err(failure),
                Err(Trouble::Outage(error)) => error,
            };
            warnings.run(|| warn!("{}: trying again: {error}", self.name));
            self.report(|figures| figures.outage = Some(error.to_string()));
            pause = if self.next_epoch == before {
                LONGEST_RETRY.min(2 * pause)
            } else {
                FIRST_RETRY
            };
            std::thread::sleep(pause);
        }
    }

    fn report(&self, change: impl FnOnce(&mut SinkFigures)) {
        change(
            self.status
                .figures()
                .sinks
                .entry(self.name.clone())
                .or_default(),
        );
    }

    /// Opens the sink and feeds it until the log closes.
    fn attempt(&mut self) -> Attempt {
        let destination = self.config.to_string();
        let log = Log {
            state_id: &self.log_id,
            last_epoch: self.ceilings.last_epoch(&destination),
        };
        let mut delivery = self.config.open(&self.schema, log)?;
        self.ceilings.lift(&destination)?;
        if delivery.takes_only_snapshots() {
            return self.rewrite(delivery);
        }
        let tail = match delivery
            .progress()
            .map(|progress| (progress.epoch, progress.position))
        {
            Some((epoch, Position::Complete)) => self.tail(epoch + 1, None)?,
            Some((epoch, Position::InEpoch(_))) => self.tail(epoch, None)?,
            Some((epoch, Position::InSnapshot(_))) => self.fill(&mut delivery, epoch)?,
            None if self.output == DEAD_LETTERS => self.tail(
                self.next_epoch.unwrap_or_else(|| self.store.oldest_epoch()),
                None,
            )?,
            None => self.fill(
                &mut delivery,
                self.next_epoch.map_or(self.start_epoch, |next| next - 1),
            )?,
        };
        self.append(delivery, tail)
    }

    fn tail(&self, next_epoch: u64, table: Option<&mut Table>) -> Result<Tail> {
        Tail::open(self.store.clone(), self.output, next_epoch, table)?.ok_or_else(|| {
            Failure::Run(format!(
                "{} needs the changes from epoch {next_epoch} on, and the log starts at {}\nhint: it was out of the pipeline or has been restored from a backup; delete what is there to have it filled afresh",
                self.config,
                self.store.oldest_epoch()
            ))
        })
    }

    /// Delivers the table as `epoch` left it.
    fn fill(&self, delivery: &mut Delivery, epoch: u64) -> Attempt<Tail> {
        let mut table = Table::new(self.schema.clone());
        let tail = self.tail(epoch + 1, Some(&mut table))?;
        snapshot(delivery, epoch, &mut table)?;
        Ok(tail)
    }

    fn append(&mut self, mut delivery: Delivery, mut tail: Tail) -> Attempt {
        loop {
            let (was_closed, began) = (self.store.is_closed(), Instant::now());
            let (mut has_rows, mut is_behind) = (false, false);
            while !is_behind && let Some((epoch, rows)) = tail.next()? {
                if let Some(rows) = rows {
                    delivery.append(epoch, &rows)?;
                    has_rows = true;
                }
                is_behind = began.elapsed() > TRANSACTION_TIME;
            }
            if has_rows {
                fail_point::reach(Point::SinkBeforeCommit);
                delivery.commit()?;
                fail_point::reach(Point::SinkAfterCommit);
            }
            self.reached(tail.next_epoch)?;
            if was_closed && !is_behind {
                return Ok(());
            }
            tail.wait(IDLE);
        }
    }

    /// Keeps a current-table file up to date.
    fn rewrite(&mut self, mut delivery: Delivery) -> Attempt {
        let mut table = Table::new(self.schema.clone());
        let mut tail = self.tail(self.store.next_epoch(), Some(&mut table))?;
        let mut rewrites = Throttle::new(Throttle::REWRITES);
        loop {
            let was_closed = self.store.is_closed();
            while let Some((_, rows)) = tail.next()? {
                rows.into_iter().for_each(|rows| table.apply(rows));
            }
            let mut is_stale = delivery
                .progress()
                .is_none_or(|written| tail.last_changed > Some(written.epoch));
            let mut write = || snapshot(&mut delivery, tail.next_epoch - 1, &mut table);
            if was_closed {
                is_stale.then(write).transpose()?;
                return Ok(self.reached(tail.next_epoch)?);
            }
            is_stale = is_stale && rewrites.run(&mut write).transpose()?.is_none();
            self.reached(tail.next_epoch)?;
            tail.wait(if is_stale { rewrites.remaining() } else { IDLE });
        }
    }

    /// Notes that the sink needs nothing before `next_epoch`.
    fn reached(&mut self, next_epoch: u64) -> Result<()> {
        self.next_epoch = Some(next_epoch);
        let mut outage = None;
        self.report(|figures| (figures.next_epoch, outage) = (next_epoch, figures.outage.take()));
        if outage.is_some() {
            info!("{} is back", self.name);
        }
        self.store.release(&self.pin, next_epoch)
    }
}

fn snapshot(delivery: &mut Delivery, epoch: u64, table: &mut Table) -> Attempt {
    delivery.snapshot(epoch, [Attempt::Ok(table.rows())])?;
    fail_point::reach(Point::SinkAfterCommit);
    Ok(())
}
