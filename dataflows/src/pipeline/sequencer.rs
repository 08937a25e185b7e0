//! Puts the batches of all readers in one order, and cuts it into epochs.

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use graphtide_sources::{Batch, DeadLetter, Records, Shape};
use tracing::{info, warn};

use super::control::{Control, Event};
use super::reading::{Reading, Standing};
use super::status::Status;
use super::{Closed, Outlet, Plan, Seeding, Throttle, Until};
use crate::blueprint::SourceId;
use crate::engine::Engine;
use crate::failure::Result;
use crate::state::{Progress, fingerprint};

/// While a source is behind, an epoch stays open this long, or until the readers fall silent.
const BACKLOG_TIME: Duration = Duration::from_secs(10);
const BACKLOG_SILENCE: Duration = Duration::from_secs(1);
/// Ids are freed only between epochs, so with a window an epoch is no larger than this or the graph.
const WINDOWED_RECORDS: usize = 100_000;
const REJECTED_BYTES: usize = 16 << 20;
/// Smaller batches are joined, since each costs a round among the workers.
const BATCH_RECORDS: usize = 4096;
const TICK: Duration = Duration::from_millis(250);
const REPORT_INTERVAL: Duration = Duration::from_secs(60);

pub struct Sequencer<'a, 'w, O> {
    plan: &'a Plan,
    engine: &'a mut Engine<'w>,
    seedings: &'a mut [Seeding],
    outlet: &'a mut O,
    status: &'a Status,
    /// By source and process.
    readers: Vec<Vec<LastHeard>>,
    open: Open,
    last_closed: Instant,
    warnings: Throttle,
}

/// What a reader last said, and when.
#[derive(Clone, Copy)]
struct LastHeard {
    standing: Standing,
    lag: u64,
    at: Instant,
}

/// The epoch that is being filled.
#[derive(Default)]
struct Open {
    /// When it first got anything.
    since: Option<Instant>,
    records: usize,
    /// By source, records that wait for more.
    unfed: Vec<Records>,
    progress: Vec<Progress>,
    rejected: Vec<(SourceId, DeadLetter)>,
    rejected_bytes: usize,
}

impl Open {
    fn new(sources: usize) -> Self {
        Self {
            unfed: vec![Records::default(); sources],
            progress: vec![Progress::default(); sources],
            ..Self::default()
        }
    }
}

impl<'a, 'w, O: Outlet> Sequencer<'a, 'w, O> {
    pub fn new(
        plan: &'a Plan,
        processes: usize,
        engine: &'a mut Engine<'w>,
        seedings: &'a mut [Seeding],
        outlet: &'a mut O,
        status: &'a Status,
    ) -> Self {
        let now = Instant::now();
        let unheard = LastHeard {
            standing: Standing::Behind,
            lag: 0,
            at: now,
        };
        let mut open = Open::new(plan.sources.len());
        // There is an epoch 0 even without input, so that the outputs come to exist.
        open.since = (engine.open_epoch() == 0).then_some(now);
        Self {
            readers: vec![vec![unheard; processes]; plan.sources.len()],
            last_closed: now.checked_sub(plan.pace.interval).unwrap_or(now),
            warnings: Throttle::new(Throttle::WARNINGS),
            plan,
            engine,
            seedings,
            outlet,
            status,
            open,
        }
    }

    pub fn run(mut self, control: &Control, events: Receiver<Event>) -> Result<()> {
        let mut reported = Instant::now();
        loop {
            control.check()?;
            let is_done = self.plan.until != Until::Stopped
                && self
                    .readers
                    .iter()
                    .flatten()
                    .all(|reader| reader.standing == Standing::Done);
            if is_done || control.is_stopping() {
                if self.open.since.is_some() {
                    self.close(true)?;
                }
                // A series of short runs needs its checkpoints too.
                return if is_done {
                    self.outlet.tend(self.engine).map(drop)
                } else {
                    Ok(())
                };
            }
            let wait = match self.open.since {
                Some(_) => self.deadline().saturating_duration_since(Instant::now()),
                None if self.outlet.tend(self.engine)? => TICK,
                None => {
                    std::thread::sleep(TICK);
                    continue;
                }
            };
            if self.open.since.is_none() && self.last_closed > reported + REPORT_INTERVAL {
                reported = Instant::now();
                info!("{}", self.status.figures());
            }
            // What is already waiting still joins an epoch that is due, which lets a busy run catch up.
            let is_due = match events.recv_timeout(wait) {
                Ok(Event::Reading(reading)) => {
                    self.take(reading)?;
                    self.is_full()
                }
                Ok(Event::Errand(errand)) => {
                    errand(self.engine);
                    self.is_full()
                }
                Ok(Event::Wake) => false,
                Err(_) => self.open.since.is_some(),
            };
            if is_due {
                self.close(true)?;
            }
        }
    }

    /// Until when more of a backlog is expected. A source that is down holds no other up.
    fn backlog_until(&self) -> Option<Instant> {
        let patience = if self.plan.until == Until::CaughtUp {
            BACKLOG_TIME
        } else {
            BACKLOG_SILENCE
        };
        let behind = self
            .readers
            .iter()
            .flatten()
            .filter(|reader| reader.standing == Standing::Behind);
        behind.map(|reader| reader.at + patience).max()
    }

    /// When the open epoch closes if nothing more is waiting.
    fn deadline(&self) -> Instant {
        let paced = self.last_closed + self.plan.pace.interval;
        self.backlog_until().map_or(paced, |until| until.max(paced))
    }

    /// Whether the open epoch closes even though more is waiting.
    fn is_full(&self) -> bool {
        let Some(since) = self.open.since else {
            return false;
        };
        let (pace, blueprint) = (self.plan.pace, &self.plan.blueprint);
        let windowed = blueprint
            .views
            .iter()
            .enumerate()
            .filter(|(_, view)| blueprint.tables[view.table].window.is_some());
        let most = pace.max_records.map(usize::from).or_else(|| {
            windowed
                .map(|(view, _)| WINDOWED_RECORDS.max(self.engine.census(view).edges as usize))
                .min()
        });
        let longest = if self.backlog_until() > Some(Instant::now()) {
            pace.interval.max(BACKLOG_TIME)
        } else {
            pace.interval
        };
        since.elapsed() >= longest
            || most.is_some_and(|most| self.open.records >= most)
            || self.open.rejected_bytes >= REJECTED_BYTES
    }

    fn take(
        &mut self,
        Reading {
            source,
            process,
            batch,
            standing,
            lag,
        }: Reading,
    ) -> Result<()> {
        let at = Instant::now();
        self.readers[source][process] = LastHeard { standing, lag, at };
        let (name, needs) = (
            &self.plan.sources[source].name,
            self.plan.sources[source].needs,
        );
        if let Some(figures) = self.status.figures().sources.get_mut(name) {
            figures.lag = self.readers[source].iter().map(|reader| reader.lag).sum();
            figures.records += batch.as_ref().map_or(0, |batch| batch.records.len() as u64);
            figures.rejected += batch
                .as_ref()
                .map_or(0, |batch| batch.rejected.len() as u64);
        }
        let Some(Batch {
            records,
            rejected,
            positions,
            ..
        }) = batch.map(|batch| *batch)
        else {
            return Ok(());
        };
        if let Some(letter) = rejected.first() {
            self.warnings.run(|| {
                warn!(
                    "source {name}: rejected a record: {}: {}",
                    letter.position, letter.cause
                )
            });
        }
        let unconsumed = rejected.iter().filter(|_| positions.is_empty());
        let progress = Progress {
            unconsumed: unconsumed.map(fingerprint).collect(),
            positions,
            records: records.len() as u64,
            rejected: rejected.len() as u64,
            negative_weights: needs.negative_weights
                && records.iter().any(|record| record.weight < 0.0),
        };
        let was_cut = self.admit(source, records)?;
        self.open.since.get_or_insert(at);
        self.open.progress[source].add(&progress);
        self.open.rejected_bytes += rejected
            .iter()
            .map(|letter| letter.bytes.len() + letter.cause.len())
            .sum::<usize>();
        self.open
            .rejected
            .extend(rejected.into_iter().map(|letter| (source, letter)));
        if was_cut { self.close(true) } else { Ok(()) }
    }

    /// Adds a batch, closing epochs inside it as `max_records` demands, and says whether it did.
    fn admit(&mut self, source: SourceId, records: Records) -> Result<bool> {
        let most = self.plan.pace.max_records.map_or(usize::MAX, usize::from);
        let mut start = 0;
        while records.len() - start > most - self.open.records {
            let end = start + most - self.open.records;
            self.add(source, records.slice(start..end))?;
            self.close(false)?;
            start = end;
        }
        self.add(
            source,
            if start == 0 {
                records
            } else {
                records.slice(start..records.len())
            },
        )?;
        Ok(start > 0)
    }

    fn add(&mut self, source: SourceId, records: Records) -> Result<()> {
        self.open.records += records.len();
        match &mut self.open.unfed[source] {
            unfed if unfed.is_empty() => *unfed = records,
            unfed => unfed.extend(records.iter()),
        }
        if self.open.unfed[source].len() >= BATCH_RECORDS {
            self.feed(source)
        } else {
            Ok(())
        }
    }

    fn feed(&mut self, source: SourceId) -> Result<()> {
        let records = std::mem::take(&mut self.open.unfed[source]);
        if records.is_empty() {
            return Ok(());
        }
        self.outlet.record(source, &records)?;
        self.seedings
            .iter_mut()
            .filter(|seeding| seeding.source == Some(source))
            .for_each(|seeding| seeding.apply(&records));
        // No table reads vectors, but they count among the epoch's records.
        if let Shape::Edges | Shape::Vectors = self.plan.sources[source].needs.shape {
            self.engine.feed(source, records);
        }
        Ok(())
    }

    fn close(&mut self, is_resumable: bool) -> Result<()> {
        self.last_closed = Instant::now();
        let sources = self.plan.sources.len();
        (0..sources).try_for_each(|source| self.feed(source))?;
        let reseeded = self
            .seedings
            .iter_mut()
            .filter_map(|seeding| seeding.flush(self.engine).then_some(seeding.view))
            .collect();
        let epoch = self.engine.close_epoch();
        {
            let mut figures = self.status.figures();
            figures.last_epoch = Some((epoch.number, epoch.elapsed));
            figures.rows_changed += epoch.rows.iter().map(|rows| rows.len() as u64).sum::<u64>();
        }
        let Open {
            progress, rejected, ..
        } = std::mem::replace(&mut self.open, Open::new(sources));
        self.outlet.close(
            self.engine,
            Closed {
                epoch,
                progress,
                rejected,
                reseeded,
                is_resumable,
            },
        )
    }
}
