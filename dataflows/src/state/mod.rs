//! A pipeline's durable state: one folder, owned by process 0 under a lock.
//!
//! The state is a run of *segments*. Each is a file that starts with a checkpoint of everything and
//! goes on with the epochs that followed. A restart needs only the newest; an older one stays until
//! every sink has read it. [`Writer`] appends, [`Tail`] follows one view, and [`Recovered`] is what
//! a restart finds.

mod ceilings;
pub mod fail_point;
mod manifest;
mod recovery;
mod segment;
mod tail;
#[cfg(test)]
mod tests;
mod writer;

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub use ceilings::Ceilings;
pub use manifest::{
    DEAD_LETTERS, Head, Inheritance, Manifest, OutputId, Progress, SourceEntry, fingerprint,
};
pub use recovery::{Recovered, Replayed};
pub use tail::Tail;
pub use writer::Writer;

use crate::failure::{Attempting, Failure, Result};

/// A process that was just killed may hold its lock a moment longer.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);
const DRAFT: &str = "checkpoint.partial";

/// The locked folder, and how much of it is durable.
pub struct Store {
    folder: PathBuf,
    _lock: File,
    shelf: Mutex<Shelf>,
    changed: Condvar,
}

#[derive(Default)]
struct Shelf {
    /// The first epoch of each segment, and its durable length.
    segments: BTreeMap<u64, u64>,
    next_epoch: u64,
    /// For each reader, the first epoch that it may still need.
    pins: Vec<u64>,
    closed: bool,
}

/// One reader's claim on the epochs that it has not delivered.
pub struct Pin(usize);

impl Store {
    /// Creates the folder if it is missing, and locks it.
    pub fn lock(folder: &Path) -> Result<Arc<Self>> {
        let action = format!("use the state folder {}", folder.display());
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .attempting(&action)?;
        let lock = File::create(folder.join("lock")).attempting(&action)?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(cause).attempting(&action),
                Err(TryLockError::WouldBlock) if started.elapsed() > LOCK_PATIENCE => {
                    return Err(Failure::Run(format!(
                        "cannot {action}: another instance of graphtide is using it\nhint: stop that one, or give this pipeline its own state_dir"
                    )));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PATIENCE / 50),
            }
        }
        _ = fs::remove_file(folder.join(DRAFT));
        let segments = list_segments(folder)?;
        Ok(Arc::new(Self {
            folder: folder.into(),
            _lock: lock,
            shelf: Mutex::new(Shelf {
                segments,
                ..Shelf::default()
            }),
            changed: Condvar::new(),
        }))
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.shelf.lock().expect("a panic ends the process")
    }

    /// The epoch after the last durable one.
    pub fn next_epoch(&self) -> u64 {
        self.shelf().next_epoch
    }

    /// The earliest epoch whose changes are still kept.
    pub fn oldest_epoch(&self) -> u64 {
        self.shelf().segments.keys().next().copied().unwrap_or(0)
    }

    /// The size of the segments that are kept only for sinks.
    pub fn backlog_bytes(&self) -> u64 {
        self.shelf().segments.values().rev().skip(1).sum()
    }

    /// Keeps every epoch for a new reader. Take all pins before moving any.
    pub fn pin(&self) -> Pin {
        let mut shelf = self.shelf();
        shelf.pins.push(0);
        Pin(shelf.pins.len() - 1)
    }

    /// Gives up a reader's claim on the epochs before `next`, and deletes what nobody needs.
    pub fn release(&self, pin: &Pin, next: u64) -> Result<()> {
        let mut shelf = self.shelf();
        shelf.pins[pin.0] = next;
        let needed = shelf.pins.iter().copied().fold(next, u64::min);
        let oldest_kept = shelf
            .segments
            .range(..=needed)
            .next_back()
            .map_or(0, |segment| *segment.0);
        let kept = shelf.segments.split_off(&oldest_kept);
        let unwanted = std::mem::replace(&mut shelf.segments, kept);
        drop(shelf);
        unwanted.into_keys().try_for_each(|first| {
            let path = segment_path(&self.folder, first);
            fs::remove_file(&path).attempting(format_args!("delete {}", path.display()))
        })
    }

    /// Waits until `epoch` is durable, and says whether it ever will be.
    pub fn wait_for(&self, epoch: u64) -> bool {
        let shelf = self.changed.wait_while(self.shelf(), |shelf| {
            shelf.next_epoch <= epoch && !shelf.closed
        });
        shelf.expect("a panic ends the process").next_epoch > epoch
    }

    /// Tells readers that no more epochs will come.
    pub fn close(&self) {
        self.shelf().closed = true;
        self.changed.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        self.shelf().closed
    }

    /// Shows readers more of a segment, which must be durable.
    fn publish(&self, segment: u64, length: u64, next_epoch: u64) {
        let mut shelf = self.shelf();
        shelf.segments.insert(segment, length);
        shelf.next_epoch = next_epoch;
        self.changed.notify_all();
    }

    /// Makes a rename in the folder durable.
    fn sync_folder(&self) -> std::io::Result<()> {
        File::open(&self.folder)?.sync_all()
    }
}

fn segment_path(folder: &Path, first_epoch: u64) -> PathBuf {
    folder.join(format!("segment-{first_epoch:012}"))
}

/// The first epoch and the size of each segment.
fn list_segments(folder: &Path) -> Result<BTreeMap<u64, u64>> {
    let action = format!("read the state folder {}", folder.display());
    let mut segments = BTreeMap::new();
    for entry in fs::read_dir(folder).attempting(&action)? {
        let entry = entry.attempting(&action)?;
        let name = entry.file_name();
        if let Some(first) = name
            .to_str()
            .and_then(|name| name.strip_prefix("segment-")?.parse().ok())
        {
            segments.insert(first, entry.metadata().attempting(&action)?.len());
        }
    }
    Ok(segments)
}

fn damaged(path: &Path, detail: impl std::fmt::Display) -> Failure {
    Failure::Run(format!(
        "the state is damaged: {}: {detail}\nhint: restore the state folder from a backup, or start again with an empty one and new sinks",
        path.display()
    ))
}
