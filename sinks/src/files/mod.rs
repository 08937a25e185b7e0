//! The table and the changelog of a finite run.

mod place;
mod replacement;

use std::path::Path;

use crate::formats::{Encoder, Layout};
use crate::{Result, Rows, Schema, WriteOptions};
pub(crate) use place::{Draft, Place};

/// A file that holds a view's current rows.
pub struct TableFile {
    place: Place,
    layout: Layout,
}

impl TableFile {
    /// Checks that `path` can be written, and leaves it untouched. `None` and `-` are stdout.
    pub fn create(path: Option<&Path>, schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let layout = Layout::table(path, schema, options)?;
        Ok(Self {
            place: Place::new(path)?,
            layout,
        })
    }

    /// Replaces the file with `rows`: a reader sees the old table or the new one, whole.
    pub fn write(&mut self, rows: &Rows) -> Result<()> {
        let replace = || {
            let mut encoder = Encoder::new(&self.layout, self.place.draft()?)?;
            encoder.write(None, rows.iter())?;
            encoder.finish()?.publish()
        };
        replace().map_err(|cause| self.place.error(&cause))
    }
}

/// A file that lists every change to a view. Dropped unfinished, it leaves the old file as it was.
pub struct ChangesFile {
    place: Place,
    encoder: Encoder<Draft>,
}

impl ChangesFile {
    /// Starts a changelog that will replace `path`. `None` and `-` are stdout.
    pub fn create(path: Option<&Path>, schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let layout = Layout::changes(path, schema, options)?;
        let place = Place::new(path)?;
        let encoder = place
            .draft()
            .and_then(|draft| Encoder::new(&layout, draft))
            .map_err(|cause| place.error(&cause))?;
        Ok(Self { place, encoder })
    }

    /// Adds an epoch. The reader of a stream gets it at once.
    pub fn append(&mut self, epoch: u64, rows: &Rows) -> Result<()> {
        let mut written = self.encoder.write(Some(epoch), rows.iter());
        if self.place.is_stream() {
            written = written.and_then(|()| self.encoder.flush());
        }
        written.map_err(|cause| self.place.error(&cause))
    }

    /// Puts the changelog in the old file's place.
    pub fn finish(self) -> Result<()> {
        self.encoder
            .finish()
            .and_then(Draft::publish)
            .map_err(|cause| self.place.error(&cause))
    }
}
