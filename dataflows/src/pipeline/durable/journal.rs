//! Worker 0's side of the log: it passes on records and epochs, and takes checkpoints.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::thread::JoinHandle;

use graphtide_sources::Records;
use indicatif::DecimalBytes;
use tracing::{info, warn};

use super::committer::Entry;
use super::overlay::Overlay;
use super::schedule::Schedule;
use super::sinks::Sinks;
use crate::blueprint::SourceId;
use crate::engine::{Anchors, Engine};
use crate::failure::Result;
use crate::pipeline::control::Control;
use crate::pipeline::status::Status;
use crate::pipeline::{Closed, Outlet, Seeding, Throttle};
use crate::state::Store;

const ANCHORS_IN_FRAME: usize = 1 << 15;
/// What an epoch's own frames weigh, in entries, and how many bytes make an entry.
const EPOCH_ENTRIES: usize = 8;
const ENTRY_BYTES: usize = 32;

pub struct Journal {
    pub store: Arc<Store>,
    pub control: Arc<Control>,
    pub status: Status,
    pub entries: SyncSender<Entry>,
    pub committer: JoinHandle<()>,
    pub sinks: Option<Sinks>,
    pub schedule: Schedule,
    pub max_backlog: u64,
    pub warnings: Throttle,
    pub anchors: KeptAnchors,
    pub views: Vec<Published>,
}

/// What each source of seeds holds, whatever the views make of it.
pub struct KeptAnchors(pub BTreeMap<SourceId, Anchors>);

impl KeptAnchors {
    pub fn apply(&mut self, source: SourceId, records: &Records) {
        if let Some(anchors) = self.0.get_mut(&source) {
            records.iter().for_each(|record| anchors.apply(record));
            anchors.take_updates();
        }
    }
}

/// What has been published of a view.
pub struct Published {
    pub overlay: Overlay,
    pub rows: usize,
    /// The changes that its table had had by the last epoch.
    pub table_changes: u64,
}

impl Journal {
    fn send(&self, entry: Entry) -> Result<()> {
        self.entries.send(entry).or_else(|_| self.control.check())
    }

    pub fn checkpoint(&mut self, engine: &mut Engine, stands_alone: bool) -> Result<()> {
        let latest_times = engine.latest_times();
        let tables = latest_times.len();
        self.send(Entry::BeginCheckpoint(latest_times))?;
        let mut entries = self.views.iter().map(|view| view.rows).sum();
        for table in 0..tables {
            engine.dump(table, |part| {
                entries += part.1.len();
                self.send(Entry::Table(table, part))
            })?;
        }
        for (&source, anchors) in &self.anchors.0 {
            let mut records = anchors.records().peekable();
            while records.peek().is_some() {
                let part: Records = records.by_ref().take(ANCHORS_IN_FRAME).collect();
                entries += part.len();
                self.send(Entry::Records(source, part))?;
            }
        }
        self.schedule.restart(entries);
        self.send(Entry::EndCheckpoint { stands_alone })
    }

    /// Logs an epoch whose rows are ready for the sinks.
    pub fn log(&mut self, closed: Closed) -> Result<()> {
        let mut entries = EPOCH_ENTRIES;
        for (view, rows) in self.views.iter_mut().zip(&closed.epoch.rows) {
            view.rows = view
                .rows
                .saturating_add_signed(rows.iter().map(|row| isize::from(row.diff())).sum());
            entries += rows.len();
        }
        entries += closed
            .rejected
            .iter()
            .map(|(_, letter)| (letter.bytes.len() + letter.cause.len()) / ENTRY_BYTES)
            .sum::<usize>();
        self.schedule.count_logged(entries);
        self.send(Entry::Epoch(closed))
    }
}

impl Outlet for Journal {
    fn record(&mut self, source: SourceId, records: &Records) -> Result<()> {
        self.anchors.apply(source, records);
        self.schedule.count_logged(records.len());
        self.send(Entry::Records(source, records.clone()))
    }

    fn close(&mut self, engine: &Engine, mut closed: Closed) -> Result<()> {
        for (index, (view, rows)) in self
            .views
            .iter_mut()
            .zip(&mut closed.epoch.rows)
            .enumerate()
        {
            let changes = engine.census(index).changes;
            let input_changed = std::mem::replace(&mut view.table_changes, changes) != changes
                || closed.reseeded.contains(&index);
            *rows = view.overlay.translate(std::mem::take(rows), input_changed);
        }
        self.log(closed)
    }

    fn tend(&mut self, engine: &mut Engine) -> Result<bool> {
        let backlog = self.store.backlog_bytes();
        if backlog > self.max_backlog {
            let (backlog, most) = (DecimalBytes(backlog), DecimalBytes(self.max_backlog));
            self.warnings.run(|| warn!("reading is paused until the sinks catch up: {backlog} of log is kept for them, and max_backlog is {most}"));
            return Ok(false);
        }
        if self
            .schedule
            .is_due(engine.edges() + self.views.iter().map(|view| view.rows).sum::<usize>())
        {
            self.checkpoint(engine, true)?;
        }
        Ok(true)
    }

    fn finish(self, _: &Engine, _: &[Seeding], verdict: Result<()>) -> Result<()> {
        drop(self.entries);
        self.committer.join().expect("a panic ends the process");
        self.store.close();
        self.sinks.map_or(Ok(()), Sinks::drain)?;
        self.control.check()?;
        info!("done: {}", self.status.figures());
        verdict
    }
}
