//! Files and folders as a stream that can be resumed and followed.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Deserializer, Serialize};

use super::follow::{FilePosition, Followed, Stamp, Step};
use super::input::Mode;
use super::listing;
use crate::fields::Mapper;
use crate::stream::{Probation, read_options};
use crate::{Batch, Error, Needs, Op, Positions, ReadOptions, Record, Stream};

const LISTING_INTERVAL: Duration = Duration::from_millis(50);

/// A source of `type = "file"`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileConfig {
    /// A file, or a folder of files.
    pub path: PathBuf,
    /// Keep reading as files grow or appear.
    #[serde(default)]
    pub follow: bool,
    /// What to do when a part that was read has changed.
    #[serde(default)]
    pub on_replace: OnReplace,
    /// How to read the records.
    #[serde(flatten, deserialize_with = "other_keys")]
    pub read: ReadOptions,
}

fn other_keys<'de, D: Deserializer<'de>>(from: D) -> Result<ReadOptions, D::Error> {
    read_options(from, &["path", "follow", "on_replace"])
}

/// What to do when a file is replaced, truncated or edited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnReplace {
    /// Fail, and say so.
    #[default]
    Stop,
    /// Drop all that the source has given, and read its files again.
    Reload,
    /// Keep all that the source has given, and read the new content as further records.
    Append,
}

/// The records of files and folders, from saved positions on.
pub struct FileStream {
    paths: Vec<PathBuf>,
    mapper: Arc<Mapper>,
    mode: Mode,
    on_replace: OnReplace,
    /// The files as last listed, in reading order, under the names that positions use.
    files: Vec<(String, Followed)>,
    /// The files before this one have no news.
    current: usize,
    /// The position of every name ever read, and the changes to it that no batch has carried yet.
    known: BTreeMap<String, FilePosition>,
    unsent: Batch,
    next_listing: Instant,

    probation: Probation,
    undirected: Option<bool>,
}

impl FileStream {
    /// Opens the source of a pipeline.
    pub fn open(config: &FileConfig, needs: Needs, saved: &Positions) -> Result<Self, Error> {
        Self::open_paths(std::slice::from_ref(&config.path), config, needs, saved)
    }

    /// Like [`Self::open`], with `paths` in place of the configured one.
    pub fn open_paths(
        paths: &[PathBuf],
        config: &FileConfig,
        needs: Needs,
        saved: &Positions,
    ) -> Result<Self, Error> {
        if let Some((path, _)) = listing::list(paths)?
            .iter()
            .find(|(_, size)| size.is_none())
        {
            return Err(Error::usage("a pipe cannot be followed or resumed")
                .hint("give a file or a folder")
                .at(path.display()));
        }
        let mut stream = Self {
            paths: paths.to_vec(),
            mapper: Arc::new(Mapper::new(&config.read, needs)?),
            mode: if config.follow {
                Mode::Follow
            } else {
                Mode::Resumable
            },
            on_replace: config.on_replace,
            files: Vec::new(),
            current: 0,
            known: saved.files.clone(),
            unsent: Batch::default(),
            next_listing: Instant::now(),

            probation: Probation::new(saved, &config.read),
            undirected: None,
        };
        stream.list()?;
        if let Some((_, first)) = stream.files.first() {
            stream.undirected = first.declared_undirected(&stream.mapper, stream.mode)?;
        }
        Ok(stream)
    }

    /// Reads the first records, and says how.
    pub fn check(config: &FileConfig, needs: Needs) -> Result<String, Error> {
        let mut stream = Self::open(config, needs, &Positions::default())?;
        let sample = stream.poll(Duration::ZERO)?.unwrap_or_default();
        Ok(format!(
            "files: {}; {}",
            stream.files.len(),
            sample.verdict()?
        ))
    }

    /// The files that are there now, each under a name that does not depend on where the source is.
    fn present(&self) -> Result<Vec<(String, PathBuf, Stamp)>, Error> {
        let mut present = Vec::new();
        for (index, root) in self
            .paths
            .iter()
            .enumerate()
            .filter(|(_, root)| root.exists())
        {
            for (path, metadata) in listing::files_under(root)? {
                let name = match path.strip_prefix(root) {
                    Ok(inner) if path != *root => inner.as_os_str(),
                    _ => path.file_name().unwrap_or_default(),
                };
                let name = if index == 0 {
                    name.display().to_string()
                } else {
                    format!("/{index}/{}", name.display())
                };
                if metadata.is_file() {
                    present.push((name, path, Stamp::of(&metadata)));
                }
            }
        }
        Ok(present)
    }

    fn list(&mut self) -> Result<(), Error> {
        let started = Instant::now();
        let present = self.present()?;
        let mut before: HashMap<_, _> = std::mem::take(&mut self.files).into_iter().collect();
        let is_new = |name: &String, stamp: &Stamp| {
            self.known
                .get(name)
                .is_none_or(|known| known.identity != stamp.identity)
        };
        if present.iter().any(|(name, _, stamp)| is_new(name, stamp)) {
            for (name, position) in self.renames(&present) {
                before.remove(&name);
                self.moved(name, position);
            }
        }
        for (name, path, stamp) in present {
            let position = self.known.get(&name).copied().unwrap_or_default();
            let mut file = before
                .remove(&name)
                .unwrap_or_else(|| Followed::new(path, stamp, position));
            file.stamp = stamp;
            file.report_held_back();
            self.files.push((name, file));
        }
        // What a rotated file still holds comes before the file that took its name.
        self.files
            .sort_by_key(|(_, file)| file.position.mark.offset == 0);
        self.current = 0;
        // A large folder is listed less often, to keep an idle stream under 1% of a core.
        self.next_listing = Instant::now()
            + LISTING_INTERVAL
                .max(100 * started.elapsed())
                .min(Duration::from_secs(10));
        Ok(())
    }

    /// The positions that change because files were renamed: a file takes its position along.
    fn renames(&self, present: &[(String, PathBuf, Stamp)]) -> BTreeMap<String, FilePosition> {
        let now: HashMap<_, _> = present
            .iter()
            .map(|(name, _, stamp)| (name, stamp.identity))
            .collect();
        let left = self
            .known
            .iter()
            .filter(|(name, position)| now.get(name) != Some(&position.identity));
        let left: HashMap<_, _> = left
            .filter_map(|(name, position)| Some((position.identity?, (name, *position))))
            .collect();
        let mut changes = BTreeMap::new();
        for (name, _, stamp) in present {
            if let Some(&(old_name, position)) =
                stamp.identity.and_then(|identity| left.get(&identity))
            {
                changes.entry(old_name.clone()).or_default();
                changes.insert(name.clone(), position);
            }
        }
        changes
    }

    fn moved(&mut self, name: String, position: FilePosition) {
        self.known.insert(name.clone(), position);
        self.unsent.positions.files.insert(name, position);
    }

    /// The next batch that the listed files give, if any.
    fn read(&mut self) -> Result<Option<Batch>, Error> {
        while let Some((name, file)) = self.files.get_mut(self.current) {
            if !file.has_news() {
                self.current += 1;
                continue;
            }
            match file.step(&self.mapper, self.mode)? {
                Step::Idle => self.current += 1,
                Step::Unsettled => return Ok(None),
                Step::Replaced => self.replace()?,
                Step::Read(decoded, rejected) => {
                    if let Some(bad) = decoded
                        .rejected
                        .first()
                        .filter(|_| self.mode != Mode::Follow && !self.mapper.options.skip_bad)
                    {
                        return Err(bad.error.clone());
                    }
                    let (name, position) = (name.clone(), file.position);
                    self.moved(name, position);
                    let mut batch = std::mem::take(&mut self.unsent);
                    match batch.records.is_empty() {
                        true => batch.records = decoded.records,
                        false => batch.records.extend(decoded.records.iter()),
                    }
                    return self
                        .probation
                        .admit(Batch {
                            rejected,
                            filtered: decoded.counts.filtered,
                            ..batch
                        })
                        .map(Some);
                }
            }
        }
        let unsent = std::mem::take(&mut self.unsent);
        (!unsent.positions.is_empty())
            .then(|| self.probation.admit(unsent))
            .transpose()
    }

    /// Deals with the current file having been replaced.
    fn replace(&mut self) -> Result<(), Error> {
        let (name, file) = &mut self.files[self.current];
        match self.on_replace {
            OnReplace::Stop => {
                return Err(Error::new("the file was replaced, truncated or edited after it was read")
                    .hint("put it back, or set on_replace: \"reload\" makes the source what its files now hold, and \"append\" adds the new content to the old")
                    .at(file.path.display()));
            }
            OnReplace::Append => {
                file.rewind();
                let name = name.clone();
                self.moved(name, FilePosition::default());
            }
            OnReplace::Reload => {
                tracing::info!(
                    "{} has changed; reading its source again",
                    file.path.display()
                );
                self.unsent.records.push(Record::new(Op::Truncate, "", ""));
                self.files.iter_mut().for_each(|(_, file)| file.rewind());
                for name in self.known.keys().cloned().collect::<Vec<_>>() {
                    self.moved(name, FilePosition::default());
                }
                self.list()?;
            }
        }
        Ok(())
    }
}

impl Stream for FileStream {
    fn poll(&mut self, timeout: Duration) -> Result<Option<Batch>, Error> {
        let deadline = Instant::now() + timeout;
        loop {
            if self.mode == Mode::Follow && Instant::now() >= self.next_listing {
                self.list()?;
            }
            if let Some(batch) = self.read()? {
                return Ok(Some(batch));
            }
            let now = Instant::now();
            if self.mode != Mode::Follow || now >= deadline {
                return Ok(None);
            }
            std::thread::sleep(
                deadline
                    .min(self.next_listing)
                    .saturating_duration_since(now),
            );
        }
    }

    fn caught_up(&self) -> bool {
        self.unsent.positions.is_empty()
            && self.files[self.current..]
                .iter()
                .all(|(_, file)| !file.has_news())
    }

    fn ended(&self) -> bool {
        self.mode != Mode::Follow && self.caught_up()
    }

    fn lag(&self) -> Option<u64> {
        Some(
            self.files[self.current..]
                .iter()
                .map(|(_, file)| file.unread_bytes())
                .sum(),
        )
    }

    fn declared_undirected(&self) -> Option<bool> {
        self.undirected
    }
}
