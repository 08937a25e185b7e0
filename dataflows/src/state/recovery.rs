//! Reads the newest segment at a restart. All of it is checked before any of it is used.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use graphtide_sinks::{Rows, Table};
use graphtide_sources::Records;

use super::segment::{Kind, SegmentReader, SegmentWriter};
use super::{
    Ceilings, Head, OutputId, Progress, Store, damaged, list_segments, segment_path, writer,
};
use crate::blueprint::SourceId;
use crate::failure::Result;
use crate::table::Dumped;

/// The state as its last commit left it. Sources and tables are numbered as in `head.manifest`.
pub struct Recovered {
    /// The checkpoint's head, with `last_changed` brought up to date.
    pub head: Head,
    pub next_epoch: u64,
    pub progress: Vec<Progress>,
    /// The published rows of each view.
    pub rows: BTreeMap<OutputId, Table>,
    /// How many rows and row changes the segment holds.
    pub logged_rows: usize,
    path: PathBuf,
    pub(super) length: u64,
}

/// Stored input, in the order in which it must be applied.
pub enum Replayed {
    Table(usize, Dumped),
    Records(SourceId, Records),
}

impl Store {
    /// Reads the state, if there is any, and makes it available to sinks.
    pub fn recover(&self) -> Result<Option<Recovered>> {
        let Some(recovered) = Recovered::read(&self.folder)? else {
            return Ok(None);
        };
        // A killed process may have left its last commit in the page cache only.
        let settle = || {
            let mut segment = SegmentWriter::resume(&recovered.path, recovered.length)?;
            segment.sync()?;
            segment.vouch()?;
            self.sync_folder()
        };
        settle().map_err(|cause| writer::failure(self, &cause))?;
        self.publish(
            recovered.head.first_epoch,
            recovered.length,
            recovered.next_epoch,
        );
        Ok(Some(recovered))
    }
}

impl Recovered {
    /// Reads the state in `folder` without changing or locking it.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let Some((first_epoch, size)) = list_segments(folder)?.pop_last() else {
            if Ceilings::path(folder).exists() {
                return Err(damaged(folder, "its segment files are missing"));
            }
            return Ok(None);
        };
        let path = segment_path(folder, first_epoch);
        let mut reader = SegmentReader::open(path.clone(), committed_length(&path, size)?)?;
        let head = reader.head()?;
        if head.first_epoch != first_epoch {
            return Err(damaged(&path, "it has been renamed"));
        }
        let views = head.manifest.views.iter();
        let mut state = Self {
            next_epoch: first_epoch,
            progress: vec![Progress::default(); head.manifest.sources.len()],
            rows: views
                .map(|view| (view.id, Table::new(view.schema.clone())))
                .collect(),
            logged_rows: 0,
            length: reader.end,
            head,
            path,
        };
        let mut in_checkpoint = true;
        while let Some(frame) = reader.next()? {
            match frame.kind {
                Kind::Progress => {
                    state.progress[frame.subject as usize].add(&reader.content(&frame)?)
                }
                Kind::Rows => {
                    let rows: Rows = reader.content(&frame)?;
                    state.logged_rows += rows.len();
                    if let Some(table) = state.rows.get_mut(&frame.subject) {
                        table.apply(rows);
                    }
                    if !in_checkpoint {
                        state
                            .head
                            .last_changed
                            .insert(frame.subject, state.next_epoch);
                    }
                }
                Kind::Checkpoint => in_checkpoint = false,
                Kind::Seal | Kind::Commit => state.next_epoch = frame.subject + 1,
                Kind::Head | Kind::Table | Kind::Records => drop(reader.payload(&frame)?),
            }
        }
        Ok(Some(state))
    }

    /// Visits the checkpoint's tables and anchors, then the records of the epochs since.
    pub fn replay(&self, mut visit: impl FnMut(Replayed)) -> Result<()> {
        let mut reader = SegmentReader::open(self.path.clone(), self.length)?;
        while let Some(frame) = reader.next()? {
            match frame.kind {
                Kind::Table => visit(Replayed::Table(
                    frame.subject as usize,
                    reader.content(&frame)?,
                )),
                Kind::Records => visit(Replayed::Records(
                    frame.subject as usize,
                    reader.content(&frame)?,
                )),
                _ => {}
            }
        }
        Ok(())
    }
}

/// The end of the last whole commit. One past the vouched length counts too: after a power cut the
/// preamble may be older than a commit that sinks have seen.
fn committed_length(path: &Path, size: u64) -> Result<u64> {
    let mut reader = SegmentReader::open(path.into(), size)?;
    let mut committed = reader.vouched()?;
    reader.offset = committed;
    while let Ok(Some(frame)) = reader.next()
        && reader.payload(&frame).is_ok()
    {
        if frame.kind == Kind::Commit {
            committed = reader.offset;
        }
    }
    Ok(committed)
}
