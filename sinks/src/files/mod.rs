//! The table and the changelog of a finite run.

mod place;
mod replacement;

use std::path::Path;

use crate::formats::{Encoder, Layout};
use crate::{Result, Rows, Schema, WriteOptions};
pub(crate) use place::{Draft, Place};
use replacement::Replacement;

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

    /// Whether it is a pipe or a device, which can take only one table.
    pub fn is_stream(&self) -> bool {
        self.place.is_stream()
    }

    /// Replaces the file with `rows`: a reader sees the old table or the new one, whole.
    pub fn write(&mut self, rows: &Rows) -> Result<()> {
        let replace = || {
            let mut encoder = Encoder::new(&self.layout, self.place.draft()?)?;
            encoder.write_table(rows)?;
            encoder.finish()?.publish()
        };
        replace().map_err(|cause| self.place.error(&cause))
    }
}

/// A file that lists every change to a view. Dropped unfinished, it leaves the old file as it was.
pub struct ChangesFile {
    place: Place,
    encoder: Encoder<Draft>,
    /// The file that the encoder writes, until it has taken the old one's place.
    unpublished: Option<Replacement>,
}

impl ChangesFile {
    /// Starts a changelog that will replace `path`. `None` and `-` are stdout.
    pub fn create(path: Option<&Path>, schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let layout = Layout::changes(path, schema, options)?;
        let place = Place::new(path)?;
        let start = || {
            let (draft, unpublished) = match place.draft()? {
                Draft::File(new) => (Draft::Stream(Box::new(new.file.try_clone()?)), Some(new)),
                stream => (stream, None),
            };
            Ok((Encoder::new(&layout, draft)?, unpublished))
        };
        let (encoder, unpublished) = start().map_err(|cause| place.error(&cause))?;
        Ok(Self {
            place,
            encoder,
            unpublished,
        })
    }

    /// Adds an epoch. The reader of a stream gets it at once.
    pub fn append(&mut self, epoch: u64, rows: &Rows) -> Result<()> {
        let mut written = self.encoder.write(Some(epoch), rows.iter());
        if self.place.is_stream() {
            written = written.and_then(|()| self.encoder.flush());
        }
        written.map_err(|cause| self.place.error(&cause))
    }

    /// Puts the changelog so far in the old file's place, where it goes on growing.
    pub fn show(&mut self) -> Result<()> {
        let flushed = self.encoder.flush();
        flushed
            .and_then(|()| self.unpublished.take().map_or(Ok(()), Replacement::publish))
            .map_err(|cause| self.place.error(&cause))
    }

    /// Puts the changelog in the old file's place.
    pub fn finish(self) -> Result<()> {
        self.encoder
            .finish()
            .and_then(Draft::publish)
            .and_then(|()| self.unpublished.map_or(Ok(()), Replacement::publish))
            .map_err(|cause| self.place.error(&cause))
    }
}
