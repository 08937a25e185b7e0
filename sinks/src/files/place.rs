//! Where bytes go: a file that is replaced in one step, or a stream.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::replacement::{Replacement, folder};
use crate::{Error, Result};

/// Linux gives up on a chain of symbolic links at this length too.
const MAX_LINKS: usize = 40;

/// A destination that has been found writable.
pub(crate) struct Place {
    /// As the user wrote it, for messages.
    name: String,
    target: Target,
}

enum Target {
    Stdout,
    /// A device, a named pipe or an open descriptor, which renaming would destroy or miss.
    Stream(PathBuf),
    /// A regular file that may not exist yet, its links followed.
    File(PathBuf),
}

impl Place {
    pub fn new(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self {
                name: "to standard output".into(),
                target: Target::Stdout,
            });
        };
        let name = format!("'{}'", path.display());
        match resolve(path) {
            Ok(target) => Ok(Self { name, target }),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Error::usage(format!(
                "cannot write {name}: its folder does not exist"
            ))),
            Err(cause) => Err(Error::io(&name, &cause).into_usage()),
        }
    }

    pub fn is_stream(&self) -> bool {
        !matches!(self.target, Target::File(_))
    }

    pub fn error(&self, cause: &io::Error) -> Error {
        Error::io(&self.name, cause)
    }

    /// Starts on new contents.
    pub fn draft(&self) -> io::Result<Draft> {
        Ok(match &self.target {
            Target::Stdout => Draft::Stream(Box::new(io::stdout())),
            Target::Stream(path) => {
                Draft::Stream(Box::new(File::options().append(true).open(path)?))
            }
            Target::File(path) => Draft::File(Replacement::new(path)?),
        })
    }
}

fn resolve(path: &Path) -> io::Result<Target> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let kind = match fs::symlink_metadata(&path) {
            Ok(metadata) => Some(metadata.file_type()),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
            Err(cause) => return Err(cause),
        };
        let is_descriptor = path.starts_with("/proc") || path.starts_with("/dev/fd");
        match kind {
            Some(kind) if kind.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(kind) if kind.is_symlink() && !is_descriptor => {
                path = folder(&path).join(fs::read_link(&path)?)
            }
            Some(kind) if !kind.is_file() || is_descriptor => return Ok(Target::Stream(path)),
            None if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            _ => {
                // Renaming would get past a read-only file's protection.
                if kind.is_some() {
                    File::options().append(true).open(&path)?;
                }
                Replacement::new(&path)?;
                return Ok(Target::File(path));
            }
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// New contents. A file's are invisible until published, and vanish if dropped.
pub(crate) enum Draft {
    Stream(Box<dyn Write + Send>),
    File(Replacement),
}

impl Draft {
    pub fn publish(self) -> io::Result<()> {
        match self {
            Self::Stream(mut stream) => stream.flush(),
            Self::File(replacement) => replacement.publish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stream(stream) => stream,
            Self::File(replacement) => &mut replacement.file,
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
