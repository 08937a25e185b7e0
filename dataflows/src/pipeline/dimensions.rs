//! Settles how many numbers a source's vectors have, before any is used.

use std::path::PathBuf;

use graphtide_sources::{FileReader, ReadOptions};

use crate::failure::{Failure, Result};

/// The number that `read` states, or else the one that the files show, which `read` then states.
pub fn settle_dimensions(paths: &[PathBuf], read: &mut ReadOptions) -> Result<usize> {
    let can_be_read_twice = |path: &PathBuf| path.is_file() || path.is_dir();
    let is_missing =
        |path: &PathBuf| !path.exists() && path.as_os_str() != "-" && !path.starts_with("kafka:");
    let shows_them = |path| can_be_read_twice(path) || is_missing(path);
    if read.dimensions.is_none() && !paths.is_empty() && paths.iter().all(shows_them) {
        read.dimensions = FileReader::dimensions(paths, read)?;
    }
    read.dimensions.ok_or_else(|| {
        Failure::Usage(
            "a topic, a pipe or an empty file does not show how many numbers its vectors have\nhint: say so with --dimensions, or dimensions in a pipeline's source".into(),
        )
    })
}
