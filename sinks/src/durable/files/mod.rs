//! Files that follow a log. Each keeps its progress in a hidden file beside it.

mod changelog;
mod current_table;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::progress::Receipt;
use crate::files::Place;
use crate::{Error, Result, WriteOptions};
pub(super) use changelog::Changelog;
pub(super) use current_table::CurrentTable;

/// A file sink.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileConfig {
    /// The file. Its extension gives the format and the compression.
    pub path: PathBuf,
    /// `output_format` and `verbatim`.
    #[serde(flatten)]
    pub options: WriteOptions,
}

impl FileConfig {
    pub(super) fn name(&self) -> String {
        format!("'{}'", self.path.display())
    }
}

/// A writable regular file and the hidden file that holds its progress.
struct Tracked {
    name: String,
    path: PathBuf,
    place: Place,
    progress_path: PathBuf,
    progress: Place,
}

impl Tracked {
    fn new(config: &FileConfig) -> Result<Self> {
        let place = Place::new(Some(&config.path))?;
        if place.is_stream() {
            return Err(Error::usage(format!(
                "cannot keep a sink in {}: it is not a regular file, so it could not be resumed",
                config.name()
            )));
        }
        let mut hidden = OsString::from(".");
        hidden.push(config.path.file_name().unwrap_or_default());
        hidden.push(".progress");
        let progress_path = config.path.with_file_name(hidden);
        Ok(Self {
            name: config.name(),
            path: config.path.clone(),
            place,
            progress: Place::new(Some(&progress_path))?,
            progress_path,
        })
    }

    /// Whether the file is missing or has no bytes.
    fn is_empty(&self) -> Result<bool> {
        let metadata = self.found(std::fs::metadata(&self.path))?;
        Ok(metadata.is_none_or(|metadata| metadata.len() == 0))
    }

    fn check_owner(&self) -> Result<()> {
        if !self.is_empty()? {
            Receipt::parse(self.load()?.as_deref(), &self.name)?;
        }
        Ok(())
    }

    fn load(&self) -> Result<Option<String>> {
        self.found(std::fs::read_to_string(&self.progress_path))
    }

    fn store(&self, progress: &str) -> Result<()> {
        let replace = || {
            let mut draft = self.progress.draft()?;
            draft.write_all(progress.as_bytes())?;
            draft.publish()
        };
        replace().map_err(|cause| self.progress.error(&cause))
    }

    fn found<T>(&self, result: io::Result<T>) -> Result<Option<T>> {
        match result {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            other => self.checked(other).map(Some),
        }
    }

    fn checked<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|cause| self.place.error(&cause))
    }
}
