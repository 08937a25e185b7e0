//! Follows one output through the durable epochs.

use std::sync::Arc;
use std::time::Duration;

use graphtide_sinks::{Rows, Table};

use super::segment::{Kind, SegmentReader};
use super::{OutputId, Shelf, Store, damaged, segment_path};
use crate::failure::Result;

/// Its owner must hold a pin that is no later than its position.
pub struct Tail {
    store: Arc<Store>,
    output: OutputId,
    /// The first epoch of the segment being read.
    segment: u64,
    reader: SegmentReader,
    /// The epoch that comes next.
    pub next_epoch: u64,
    /// The last epoch before that one to change the output.
    pub last_changed: Option<u64>,
}

impl Tail {
    /// A tail at `next_epoch`, or `None` if changes since then are no longer kept. `table` gets the
    /// output's rows as they were before that epoch.
    pub fn open(
        store: Arc<Store>,
        output: OutputId,
        next_epoch: u64,
        mut table: Option<&mut Table>,
    ) -> Result<Option<Self>> {
        let mut tail = Self::enter(store, output, next_epoch, table.as_deref_mut())?;
        if tail.last_changed >= Some(next_epoch) {
            return Ok(None);
        }
        while tail.next_epoch < next_epoch {
            let Some((_, rows)) = tail.next()? else {
                return Err(damaged(
                    &tail.reader.path,
                    format_args!("epoch {} is missing", tail.next_epoch),
                ));
            };
            if let Some((table, rows)) = table.as_deref_mut().zip(rows) {
                table.apply(rows);
            }
        }
        Ok(Some(tail))
    }

    /// A tail just after the checkpoint of the segment that holds `epoch`, or else of the oldest.
    fn enter(
        store: Arc<Store>,
        output: OutputId,
        epoch: u64,
        mut table: Option<&mut Table>,
    ) -> Result<Self> {
        let (segment, mut reader) = {
            // Under the lock, so that the file is not deleted before it is open.
            let shelf = store.shelf();
            let holder = shelf.segments.range(..=epoch).next_back();
            let (&first, &length) = holder
                .or(shelf.segments.first_key_value())
                .expect("a state has a segment");
            (
                first,
                SegmentReader::open(segment_path(&store.folder, first), length)?,
            )
        };
        let last_changed = reader.head()?.last_changed.get(&output).copied();
        while let Some(frame) = reader
            .next()?
            .filter(|frame| frame.kind != Kind::Checkpoint)
        {
            if let Some(table) = &mut table
                && (frame.kind, frame.subject) == (Kind::Rows, output)
            {
                table.apply(reader.content(&frame)?);
            }
        }
        Ok(Self {
            store,
            output,
            segment,
            reader,
            next_epoch: segment,
            last_changed,
        })
    }

    /// The next durable epoch, if there is one yet, with its changes to the output.
    pub fn next(&mut self) -> Result<Option<(u64, Option<Rows>)>> {
        let mut rows = None;
        loop {
            let Some(frame) = self.reader.next()? else {
                if self.extend()? {
                    continue;
                }
                return Ok(None);
            };
            match frame.kind {
                Kind::Rows if frame.subject == self.output => {
                    rows = Some(self.reader.content(&frame)?);
                    self.last_changed = Some(self.next_epoch);
                }
                Kind::Seal | Kind::Commit => {
                    self.next_epoch = frame.subject + 1;
                    return Ok(Some((frame.subject, rows)));
                }
                _ => {}
            }
        }
    }

    /// Looks for more to read, in this segment or the next.
    fn extend(&mut self) -> Result<bool> {
        let shelf = self.store.shelf();
        if let Some(&length) = shelf
            .segments
            .get(&self.segment)
            .filter(|&&length| length > self.reader.end)
        {
            self.reader.end = length;
            return Ok(true);
        }
        let following = shelf
            .segments
            .range(self.segment + 1..)
            .next()
            .map(|segment| *segment.0);
        drop(shelf);
        match following {
            None => return Ok(false),
            Some(first) if first == self.next_epoch => {
                *self = Self::enter(self.store.clone(), self.output, first, None)?
            }
            Some(first) => {
                return Err(damaged(
                    &self.store.folder,
                    format_args!("epochs {} to {} are missing", self.next_epoch, first - 1),
                ));
            }
        }
        Ok(true)
    }

    /// Waits until there is more to read, the store closes or `timeout` has passed.
    pub fn wait(&self, timeout: Duration) {
        let is_quiet = |shelf: &mut Shelf| {
            !shelf.closed
                && shelf.segments.last_key_value() == Some((&self.segment, &self.reader.end))
        };
        drop(
            self.store
                .changed
                .wait_timeout_while(self.store.shelf(), timeout, is_quiet),
        );
    }
}
