//! From the paths that the user gave to the files that are read.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::Error;

/// Stops a loop of symbolic links.
const MAX_DEPTH: usize = 16;

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

/// The files of `paths` in reading order, with their sizes, which a pipe does not have.
pub fn list(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Option<u64>)>, Error> {
    let mut files = Vec::new();
    for path in paths {
        if is_stdin(path) {
            files.push((path.clone(), None));
        } else {
            let sized = |(path, metadata): (PathBuf, Metadata)| {
                (path, metadata.is_file().then_some(metadata.len()))
            };
            files.extend(files_under(path)?.into_iter().map(sized));
        }
    }
    Ok(files)
}

/// The file at `root`, or the files of that folder in reading order.
pub fn files_under(root: &Path) -> Result<Vec<(PathBuf, Metadata)>, Error> {
    let mut files = Vec::new();
    add(root, 0, &mut files)?;
    Ok(files)
}

pub fn cannot_open(path: &Path, cause: &std::io::Error) -> Error {
    Error::new(format!("cannot open it: {cause}")).at(path.display())
}

fn add(path: &Path, depth: usize, files: &mut Vec<(PathBuf, Metadata)>) -> Result<(), Error> {
    let metadata = match fs::metadata(path) {
        // Its writer renamed it while the folder was being listed.
        Err(cause) if depth > 0 && cause.kind() == ErrorKind::NotFound && !path.is_symlink() => {
            return Ok(());
        }
        metadata => metadata.map_err(|cause| cannot_open(path, &cause))?,
    };
    if !metadata.is_dir() {
        files.push((path.into(), metadata));
        return Ok(());
    }
    if depth == MAX_DEPTH {
        return Err(
            Error::new(format!("folders are nested more than {MAX_DEPTH} deep"))
                .hint("look for a symbolic link to a parent folder")
                .at(path.display()),
        );
    }
    let names = fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect());
    let mut names: Vec<std::ffi::OsString> = names.map_err(|cause| cannot_open(path, &cause))?;
    names.retain(|name| !matches!(name.as_encoded_bytes().first(), Some(b'.' | b'_')));
    names.sort_by_cached_key(|name| (natural_order(name.as_encoded_bytes()), name.clone()));
    names
        .iter()
        .try_for_each(|name| add(&path.join(name), depth + 1, files))
}

/// A sort key that puts `part-2` before `part-10`, since changes must apply in order.
fn natural_order(name: &[u8]) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.resize(key.len() + 20_usize.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}
