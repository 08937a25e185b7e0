//! Appends epochs and checkpoints, and makes them durable.

use std::io;
use std::sync::Arc;

use graphtide_sinks::Rows;
use graphtide_sources::Records;
use serde::Serialize;

use super::fail_point::{self, Point};
use super::segment::{Kind, SegmentWriter};
use super::{DRAFT, Head, OutputId, Progress, Recovered, Store, segment_path};
use crate::blueprint::SourceId;
use crate::failure::{Failure, Result};
use crate::table::Dumped;

/// Nothing that it is given counts until [`sync`](Self::sync) returns. After a failure, drop it.
pub struct Writer {
    store: Arc<Store>,
    segment: SegmentWriter,
    first_epoch: u64,
    next_epoch: u64,
    /// Whether the segment has yet to get its name.
    is_draft: bool,
}

impl Writer {
    /// Starts a segment with a checkpoint, which holds what is written up to `end_checkpoint`.
    pub fn begin_checkpoint(store: Arc<Store>, head: &Head) -> Result<Self> {
        let segment = SegmentWriter::create(&store.folder.join(DRAFT))
            .map_err(|cause| failure(&store, &cause))?;
        let mut writer = Self {
            store,
            segment,
            first_epoch: head.first_epoch,
            next_epoch: head.first_epoch,
            is_draft: true,
        };
        writer.append(
            Kind::Head,
            0,
            &serde_json::to_string(head).expect("a head is plain data"),
        )?;
        Ok(writer)
    }

    /// Continues the newest segment.
    pub fn resume(store: Arc<Store>, recovered: &Recovered) -> Result<Self> {
        let first_epoch = recovered.head.first_epoch;
        let segment =
            SegmentWriter::resume(&segment_path(&store.folder, first_epoch), recovered.length)
                .map_err(|cause| failure(&store, &cause))?;
        Ok(Self {
            store,
            segment,
            first_epoch,
            next_epoch: recovered.next_epoch,
            is_draft: false,
        })
    }

    fn append(&mut self, kind: Kind, subject: u64, content: &impl Serialize) -> Result<()> {
        self.segment
            .append(kind, subject, content)
            .map_err(|cause| failure(&self.store, &cause))
    }

    pub fn table(&mut self, table: usize, part: &Dumped) -> Result<()> {
        self.append(Kind::Table, table as u64, part)
    }

    pub fn records(&mut self, source: SourceId, records: &Records) -> Result<()> {
        self.append(Kind::Records, source as u64, records)
    }

    pub fn progress(&mut self, source: SourceId, progress: &Progress) -> Result<()> {
        if *progress == Progress::default() {
            return Ok(());
        }
        self.append(Kind::Progress, source as u64, progress)
    }

    /// Adds an output's changes; once at most in an epoch.
    pub fn rows(&mut self, output: OutputId, rows: &Rows) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.append(Kind::Rows, output, rows)
    }

    pub fn end_checkpoint(&mut self) -> Result<()> {
        self.append(Kind::Checkpoint, 0, &())
    }

    /// Ends the next epoch. Unless it `is_resumable`, it stands or falls with the following one.
    pub fn end_epoch(&mut self, is_resumable: bool) -> Result<()> {
        self.next_epoch += 1;
        self.append(
            if is_resumable {
                Kind::Commit
            } else {
                Kind::Seal
            },
            self.next_epoch - 1,
            &(),
        )
    }

    /// Makes everything so far durable, and only then shows it to the sinks.
    pub fn sync(&mut self) -> Result<()> {
        let synced = if self.is_draft {
            self.name_draft()
        } else {
            self.sync_epochs()
        };
        synced.map_err(|cause| failure(&self.store, &cause))?;
        self.store
            .publish(self.first_epoch, self.segment.length, self.next_epoch);
        Ok(())
    }

    fn sync_epochs(&mut self) -> io::Result<()> {
        fail_point::reach(Point::LogBeforeWrite);
        self.segment.flush()?;
        fail_point::reach(Point::LogBeforeSync);
        // After a failed sync the cache can go on showing bytes that never reach the disk.
        self.segment
            .sync()
            .inspect_err(|_| self.segment.abandon())?;
        self.segment.vouch()?;
        fail_point::reach(Point::LogAfterSync);
        Ok(())
    }

    fn name_draft(&mut self) -> io::Result<()> {
        self.segment.vouch()?;
        self.segment.sync()?;
        fail_point::reach(Point::CheckpointBeforeRename);
        let folder = &self.store.folder;
        std::fs::rename(folder.join(DRAFT), segment_path(folder, self.first_epoch))?;
        self.is_draft = false;
        self.store.sync_folder()?;
        fail_point::reach(Point::CheckpointAfterRename);
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.is_draft {
            _ = std::fs::remove_file(self.store.folder.join(DRAFT));
        }
    }
}

pub(super) fn failure(store: &Store, cause: &io::Error) -> Failure {
    Failure::Run(format!(
        "cannot write the state in {}: {cause}\nhint: nothing is lost; once there is room and the folder can be written, start again",
        store.folder.display()
    ))
}
