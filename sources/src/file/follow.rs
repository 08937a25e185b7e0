//! One file of a stream: how far it has been read, and whether it is still the same file.

use std::fs::{File, Metadata};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::input::{Input, Mark, Mode, bytes_before};
use crate::Error;
use crate::fields::Mapper;
use crate::format::{Decoded, RowCount};
use crate::stream::DeadLetter;

/// A smaller file is checked from its start whenever it changes, and is not kept open.
const RECHECKED_BYTES: u64 = 1 << 20;
/// How long a last line may lack its line end before the user is told that it is waiting.
const PATIENCE: Duration = Duration::from_secs(5);

/// How long a followed file must stay different to count as replaced. An editor empties a file to
/// save it.
const SETTLING_TIME: Duration = Duration::from_millis(500);

/// Where to resume a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FilePosition {
    pub mark: Mark,
    /// Finds the file again under a new name.
    pub identity: Option<Identity>,
}

/// A file's inode and time of birth. The inode alone is given out again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity(u64, u64);

/// What changes when a file does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    modified: Option<SystemTime>,
    inode: u64,
    pub identity: Option<Identity>,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        let born = metadata
            .created()
            .ok()
            .and_then(|born| born.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            inode,
            identity: born.map(|born| Identity(inode, born.as_nanos() as u64)),
        }
    }
}

/// What came of reading a file.
pub enum Step {
    Read(Box<Decoded>, Vec<DeadLetter>),
    /// There is nothing more for now.
    Idle,
    /// What was read before is no longer there.
    Replaced,
    /// It seems so, but the file may be in the middle of being saved.
    Unsettled,
}

/// A file that a stream knows.
pub struct Followed {
    pub path: PathBuf,
    pub position: FilePosition,
    /// The file as last listed.
    pub stamp: Stamp,
    /// The file when it was last read to its end, and its last bytes then.
    finished: Option<(Stamp, Vec<u8>)>,
    open: Option<Open>,
    held_back_since: Option<Instant>,
    different_since: Option<Instant>,
}

struct Open {
    input: Input,
    stamp: Stamp,
    bytes_read: Arc<AtomicU64>,
    rows: u64,
}

impl Followed {
    pub fn new(path: PathBuf, stamp: Stamp, position: FilePosition) -> Self {
        Self {
            path,
            position,
            stamp,
            finished: None,
            open: None,
            held_back_since: None,
            different_since: None,
        }
    }

    pub fn has_news(&self) -> bool {
        self.finished
            .as_ref()
            .is_none_or(|(stamp, _)| *stamp != self.stamp)
    }

    /// About how many stored bytes are still to be read.
    pub fn unread_bytes(&self) -> u64 {
        let read = self
            .open
            .as_ref()
            .map_or(self.position.mark.offset, |open| {
                open.bytes_read.load(Relaxed)
            });
        if self.has_news() {
            self.stamp.size.saturating_sub(read)
        } else {
            0
        }
    }

    /// Starts again from the file's first byte.
    pub fn rewind(&mut self) {
        *self = Self::new(
            std::mem::take(&mut self.path),
            self.stamp,
            FilePosition::default(),
        );
    }

    /// Says once that the last line is waiting for its line end.
    pub fn report_held_back(&mut self) {
        if self
            .held_back_since
            .take_if(|since| since.elapsed() > PATIENCE)
            .is_some()
        {
            tracing::warn!(
                "{}: the last record is held back until it is complete and has its line end",
                self.path.display()
            );
        }
    }

    /// Decodes the next chunk, and moves the position past it.
    pub fn step(&mut self, mapper: &Arc<Mapper>, mode: Mode) -> Result<Step, Error> {
        if let Some((before, end)) = self.finished.take() {
            let grew = before.inode == self.stamp.inode && before.size < self.stamp.size;
            let appended = grew && self.stored_end().is_some_and(|now| now == end);
            self.open = self.open.take().filter(|_| appended).and_then(|mut open| {
                open.stamp = self.stamp;
                open.input.read_on().then_some(open)
            });
        }
        let mut open = match self.open.take() {
            Some(open) => open,
            None => match self.reopen(mapper, mode)? {
                Ok(open) => open,
                Err(step) => return Ok(step),
            },
        };
        let Some(chunk) = open.input.next_chunk()? else {
            self.held_back_since = open.input.holds_back().then(Instant::now);
            let stamp = open.stamp;
            self.open = Some(open).filter(|open| {
                mode == Mode::Follow && open.bytes_read.load(Relaxed) > RECHECKED_BYTES
            });
            self.finished = Some((stamp, self.stored_end().unwrap_or_default()));
            return Ok(Step::Idle);
        };
        let decoded = chunk.decode();
        open.rows += decoded.counts.rows;
        if let Some(count) = open
            .input
            .preamble
            .row_count
            .as_ref()
            .filter(|_| open.input.is_drained())
        {
            count
                .check(open.rows)
                .map_err(|error| error.at(&open.input.name))?;
        }
        let letters = decoded
            .rejected
            .iter()
            .map(|bad| DeadLetter::new(&chunk.text()[bad.span.clone()], &bad.error))
            .collect();
        self.position = FilePosition {
            mark: open.input.mark(),
            identity: open.stamp.identity,
        };
        self.open = Some(open);
        Ok(Step::Read(Box::new(decoded), letters))
    }

    /// Opens the file at its position, or says why there is nothing to read.
    fn reopen(&mut self, mapper: &Arc<Mapper>, mode: Mode) -> Result<Result<Open, Step>, Error> {
        let bytes_read = Arc::default();
        let fresh = self.position.mark.offset == 0;
        let input = match Input::open(&self.path, mapper, &bytes_read, mode) {
            // It was removed or renamed since it was listed; the next listing tells which.
            Err(_) if mode == Mode::Follow && !self.path.exists() => None,
            Ok(None) if !fresh => return Ok(Err(self.differs(mode))),
            input => input?,
        };
        let Some(mut input) = input else {
            self.held_back_since = (self.stamp.size > 0).then(Instant::now);
            self.finished = Some((self.stamp, Vec::new()));
            return Ok(Err(Step::Idle));
        };
        if !input.resume(self.position.mark)? {
            return Ok(Err(self.differs(mode)));
        }
        self.different_since = None;
        // Rows can be counted only from the start, and a followed file has no last row.
        input.preamble.row_count.take_if(|count| {
            !fresh || (mode == Mode::Follow && matches!(count, RowCount::Announced(_)))
        });
        Ok(Ok(Open {
            input,
            stamp: self.stamp,
            bytes_read,
            rows: 0,
        }))
    }

    fn differs(&mut self, mode: Mode) -> Step {
        let since = self.different_since.get_or_insert_with(Instant::now);
        if mode == Mode::Follow && since.elapsed() < SETTLING_TIME {
            Step::Unsettled
        } else {
            Step::Replaced
        }
    }

    /// The last bytes that the open input has read, as the file has them now.
    fn stored_end(&self) -> Option<Vec<u8>> {
        let end = self.open.as_ref()?.bytes_read.load(Relaxed);
        bytes_before(&mut File::open(&self.path).ok()?, end).ok()
    }

    /// Looks at the start of the file, and says whether it declares its edges undirected.
    pub fn declared_undirected(
        &self,
        mapper: &Arc<Mapper>,
        mode: Mode,
    ) -> Result<Option<bool>, Error> {
        Ok(Input::open(&self.path, mapper, &Arc::default(), mode)?
            .and_then(|input| input.preamble.undirected))
    }
}
