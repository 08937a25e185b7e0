//! Tells a sink that is ahead of a state restored from a backup, however late the sink is reached.
//!
//! Such a state gives its next epochs numbers that the sink already has. So each start notes, for
//! every sink, the last epoch that it can truly have been given, and the note stays until the sink
//! has been opened and found to agree.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Store, damaged, writer};
use crate::failure::{Attempting, Result};

/// By destination: the first epoch that it cannot have, or `None` once it has been checked.
type Notes = BTreeMap<String, Option<u64>>;

pub struct Ceilings {
    store: Arc<Store>,
    notes: Mutex<Notes>,
}

impl Ceilings {
    pub(super) fn path(folder: &Path) -> PathBuf {
        folder.join("sinks.json")
    }

    /// Call it before this run commits any epoch.
    pub fn note(store: Arc<Store>, destinations: impl Iterator<Item = String>) -> Result<Self> {
        let path = Self::path(&store.folder);
        let mut notes: Notes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Notes::new(),
            read => {
                serde_json::from_slice(&read.attempting(format_args!("read {}", path.display()))?)
                    .map_err(|cause| damaged(&path, cause))?
            }
        };
        destinations.for_each(|destination| _ = notes.entry(destination).or_default());
        notes
            .values_mut()
            .for_each(|note| _ = note.get_or_insert(store.next_epoch()));
        let ceilings = Self {
            store,
            notes: Mutex::new(notes),
        };
        ceilings.save(&ceilings.notes())?;
        Ok(ceilings)
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().expect("a panic ends the process")
    }

    /// The last epoch that `destination` may hold.
    pub fn last_epoch(&self, destination: &str) -> Option<u64> {
        self.notes()[destination]
            .unwrap_or_else(|| self.store.next_epoch())
            .checked_sub(1)
    }

    /// Call it once the sink has been opened, before giving it anything.
    pub fn lift(&self, destination: &str) -> Result<()> {
        let mut notes = self.notes();
        match notes.get_mut(destination).and_then(Option::take) {
            Some(_) => self.save(&notes),
            None => Ok(()),
        }
    }

    fn save(&self, notes: &Notes) -> Result<()> {
        let path = Self::path(&self.store.folder);
        let draft = path.with_extension("partial");
        let replace = || {
            let mut file = File::create(&draft)?;
            file.write_all(&serde_json::to_vec(notes)?)?;
            file.sync_data()?;
            fs::rename(&draft, &path)?;
            self.store.sync_folder()
        };
        replace().map_err(|cause| writer::failure(&self.store, &cause))
    }
}
