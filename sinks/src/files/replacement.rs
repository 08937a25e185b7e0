//! New contents for a file, which take its place in one step.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD};
use tempfile::{Builder, TempPath};

const HIDDEN_PREFIX: &str = ".graphtide-";
const OWN_DESCRIPTORS: &str = "/proc/self/fd";

/// A file beside the one that it will replace, with the same owner and permissions.
pub(crate) struct Replacement {
    pub file: File,
    /// Where it can be, the file is nameless until published, so that a kill leaves nothing behind.
    name: Option<TempPath>,
    target: PathBuf,
}

impl Replacement {
    pub fn new(target: &Path) -> io::Result<Self> {
        let old = fs::metadata(target).ok();
        let mode = if old.is_some() { 0o600 } else { 0o666 };
        let (file, name) = match nameless(folder(target), mode) {
            Some(file) => (file, None),
            None => {
                let (file, name) = Builder::new()
                    .prefix(HIDDEN_PREFIX)
                    .permissions(Permissions::from_mode(mode))
                    .tempfile_in(folder(target))
                    .map_err(|cause| cause.kind())?
                    .into_parts();
                (file, Some(name))
            }
        };
        if let Some(old) = old {
            // Only root may give a file away, and only a member may give it to a group.
            _ = fchown(&file, None, Some(old.gid()));
            _ = fchown(&file, Some(old.uid()), None);
            file.set_permissions(old.permissions())?;
        }
        Ok(Self {
            file,
            name,
            target: target.to_owned(),
        })
    }

    /// Takes the target's place, durably.
    pub fn publish(self) -> io::Result<()> {
        self.file.sync_data()?;
        let folder = folder(&self.target);
        let name = match self.name {
            Some(name) => name,
            None => {
                let own = format!("{OWN_DESCRIPTORS}/{}", self.file.as_raw_fd());
                let link = |name: &Path| {
                    Ok(rustix::fs::linkat(
                        CWD,
                        &own,
                        CWD,
                        name,
                        AtFlags::SYMLINK_FOLLOW,
                    )?)
                };
                Builder::new()
                    .prefix(HIDDEN_PREFIX)
                    .make_in(folder, link)?
                    .into_temp_path()
            }
        };
        name.persist(&self.target)?;
        File::open(folder)?.sync_all()
    }
}

pub(super) fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(target_os = "linux")]
fn nameless(folder: &Path, mode: u32) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?;
    Path::new(OWN_DESCRIPTORS).is_dir().then(|| file.into())
}

#[cfg(not(target_os = "linux"))]
fn nameless(_folder: &Path, _mode: u32) -> Option<File> {
    None
}
