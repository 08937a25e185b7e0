//! The thread that writes the log, and keeps what a checkpoint needs besides the tables.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::SystemTime;

use graphtide_sinks::{DeadLetters, Table};
use graphtide_sources::Records;

use super::Observer;
use crate::blueprint::SourceId;
use crate::failure::Result;
use crate::pipeline::Closed;
use crate::pipeline::control::Control;
use crate::pipeline::launch::Receipts;
use crate::state::{DEAD_LETTERS, Head, Progress, Store, Writer, fingerprint};
use crate::table::Dumped;

/// Worker 0 waits when this many entries do.
const WAITING_ENTRIES: usize = 16;

pub enum Entry {
    Records(SourceId, Records),
    Epoch(Closed),
    /// Starts a checkpoint, given each table's greatest time.
    BeginCheckpoint(Vec<Option<i64>>),
    Table(usize, Dumped),
    /// Unless it `stands_alone`, the checkpoint counts only together with the next epoch.
    EndCheckpoint {
        stands_alone: bool,
    },
}

/// Everything is as of the last epoch written.
pub struct Committer {
    pub store: Arc<Store>,
    /// `None` until the first checkpoint of a new or changed pipeline.
    pub writer: Option<Writer>,
    pub head: Head,
    pub next_epoch: u64,
    pub progress: Vec<Progress>,
    pub tables: Vec<Table>,
    pub dead_letters: DeadLetters,
    pub receipts: Receipts,
    pub observers: Vec<Box<dyn Observer>>,
    /// Epochs that are written, and wait for a commit.
    pub unsynced: Vec<Closed>,
}

impl Committer {
    /// Runs until the sender is dropped. After a failure, which `control` gets, sending fails.
    pub fn spawn(mut self, control: Arc<Control>) -> (SyncSender<Entry>, JoinHandle<()>) {
        let (sender, entries) = sync_channel(WAITING_ENTRIES);
        let thread = std::thread::spawn(move || {
            let restored = self
                .observers
                .iter_mut()
                .try_for_each(|observer| observer.restored(&mut self.tables));
            let outcome =
                restored.and_then(|()| entries.iter().try_for_each(|entry| self.write(entry)));
            drop(self.writer.take());
            outcome.unwrap_or_else(|failure| control.fail(failure));
        });
        (sender, thread)
    }

    pub fn write(&mut self, entry: Entry) -> Result<()> {
        match entry {
            Entry::Records(source, records) => self.writer().records(source, &records),
            Entry::Epoch(closed) => self.end_epoch(closed),
            Entry::BeginCheckpoint(latest_times) => {
                (
                    self.head.first_epoch,
                    self.head.written_at,
                    self.head.latest_times,
                ) = (self.next_epoch, SystemTime::now(), latest_times);
                self.writer = Some(Writer::begin_checkpoint(self.store.clone(), &self.head)?);
                Ok(())
            }
            Entry::Table(table, part) => self.writer().table(table, &part),
            Entry::EndCheckpoint { stands_alone } => {
                let writer = self.writer.as_mut().expect("the checkpoint has begun");
                for (source, progress) in self.progress.iter().enumerate() {
                    writer.progress(source, progress)?;
                }
                for (view, table) in self.head.manifest.views.iter().zip(&mut self.tables) {
                    writer.rows(view.id, table.rows())?;
                }
                writer.end_checkpoint()?;
                if stands_alone { writer.sync() } else { Ok(()) }
            }
        }
    }

    fn writer(&mut self) -> &mut Writer {
        self.writer.as_mut().expect("a checkpoint comes first")
    }

    fn end_epoch(&mut self, mut closed: Closed) -> Result<()> {
        assert_eq!(
            closed.epoch.number, self.next_epoch,
            "epochs are logged in order"
        );
        closed.rejected.retain(|(source, letter)| {
            !self.progress[*source]
                .unconsumed
                .contains(&fingerprint(letter))
        });
        let manifest = &self.head.manifest;
        let letters = closed.letters(&self.dead_letters, |source| &manifest.sources[source].name);
        let writer = self.writer.as_mut().expect("a checkpoint comes first");
        let outputs = manifest
            .views
            .iter()
            .map(|view| view.id)
            .zip(&closed.epoch.rows);
        for (output, rows) in outputs
            .chain([(DEAD_LETTERS, &letters)])
            .filter(|(_, rows)| !rows.is_empty())
        {
            writer.rows(output, rows)?;
            self.head.last_changed.insert(output, self.next_epoch);
        }
        for (source, progress) in closed.progress.iter().enumerate() {
            writer.progress(source, progress)?;
            self.progress[source].add(progress);
        }
        let is_resumable = closed.is_resumable;
        writer.end_epoch(is_resumable)?;
        self.next_epoch += 1;
        self.unsynced.push(closed);
        if !is_resumable {
            return Ok(());
        }
        writer.sync()?;
        for closed in self.unsynced.drain(..) {
            self.receipts.send(&closed);
            self.observers
                .iter_mut()
                .try_for_each(|observer| observer.committed(&closed))?;
            self.tables
                .iter_mut()
                .zip(closed.epoch.rows)
                .for_each(|(table, rows)| table.apply(rows));
        }
        Ok(())
    }
}
