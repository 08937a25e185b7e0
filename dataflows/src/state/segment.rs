//! The bytes of a segment: a preamble, then checksummed frames.
//!
//! The preamble holds the format's version and a length that is known to be durable. It is updated
//! after each sync, so a fault before that length is damage, and one after it is a write that a
//! crash cut short.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use super::damaged;
use crate::failure::{Attempting, Failure, Result};

const MAGIC: u64 = u64::from_le_bytes(*b"graphtid");
const VERSION: u64 = 1;
/// A preamble and a frame's header are each four words and their checksum.
const HEADER_BYTES: u64 = 40;

/// What a frame holds, and what its subject is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A `Head` as JSON. It starts the checkpoint.
    Head,
    /// Part of the dump of a table.
    Table,
    /// Records of a source.
    Records,
    /// How far a source has come.
    Progress,
    /// Row changes of an output.
    Rows,
    /// The end of the checkpoint.
    Checkpoint,
    /// The end of an epoch that counts only if a commit follows.
    Seal,
    /// The end of an epoch, after which a restart can resume.
    Commit,
}

impl Kind {
    const ALL: [Self; 8] = [
        Self::Head,
        Self::Table,
        Self::Records,
        Self::Progress,
        Self::Rows,
        Self::Checkpoint,
        Self::Seal,
        Self::Commit,
    ];
}

pub struct Frame {
    pub kind: Kind,
    pub subject: u64,
    offset: u64,
    length: u64,
    checksum: u64,
}

/// The checksum covers the offset, so that a header is valid only where it was written.
fn header(words: [u64; 4], offset: u64) -> Vec<u8> {
    let mut bytes = words.map(u64::to_le_bytes).concat();
    bytes.extend(xxh3_64_with_seed(&bytes, offset).to_le_bytes());
    bytes
}

pub struct SegmentWriter {
    file: BufWriter<File>,
    pub length: u64,
    synced: u64,
}

impl SegmentWriter {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(path)?;
        Self::at(file, HEADER_BYTES)
    }

    /// Goes on from `length`, dropping whatever lies past it.
    pub fn resume(path: &Path, length: u64) -> io::Result<Self> {
        let file = File::options().write(true).open(path)?;
        file.set_len(length)?;
        Self::at(file, length)
    }

    fn at(mut file: File, length: u64) -> io::Result<Self> {
        file.seek(SeekFrom::Start(length))?;
        Ok(Self {
            file: BufWriter::with_capacity(1 << 16, file),
            length,
            synced: length,
        })
    }

    pub fn append(&mut self, kind: Kind, subject: u64, content: &impl Serialize) -> io::Result<()> {
        // The header comes first, and a view's first rows are too large to hold a copy of.
        let length = bincode::serialized_size(content).map_err(io::Error::other)?;
        let mut checksum = BufWriter::new(Xxh3Default::new());
        bincode::serialize_into(&mut checksum, content).map_err(io::Error::other)?;
        checksum.flush()?;
        let words = [kind as u64, subject, length, checksum.get_ref().digest()];
        self.file.write_all(&header(words, self.length))?;
        bincode::serialize_into(&mut self.file, content).map_err(|cause| match *cause {
            bincode::ErrorKind::Io(cause) => cause,
            other => io::Error::other(other),
        })?;
        self.length += HEADER_BYTES + length;
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.flush()?;
        self.file.get_ref().sync_data()?;
        self.synced = self.length;
        Ok(())
    }

    /// Cuts off what has not been synced, if that is still possible.
    pub fn abandon(&self) {
        _ = self.file.get_ref().set_len(self.synced);
    }

    /// Declares everything written so far durable.
    pub fn vouch(&mut self) -> io::Result<()> {
        self.file
            .get_ref()
            .write_all_at(&header([MAGIC, VERSION, self.length, 0], 0), 0)
    }
}

pub struct SegmentReader {
    file: File,
    pub path: PathBuf,
    /// Where the next frame starts.
    pub offset: u64,
    /// Where reading stops.
    pub end: u64,
}

impl SegmentReader {
    /// Opens a segment at its first frame, to be read up to `end`.
    pub fn open(path: PathBuf, end: u64) -> Result<Self> {
        let file = File::open(&path).attempting(format_args!("read {}", path.display()))?;
        Ok(Self {
            file,
            path,
            offset: HEADER_BYTES,
            end,
        })
    }

    /// The length that the preamble vouches for.
    pub fn vouched(&self) -> Result<u64> {
        match self.header(0)? {
            [MAGIC, VERSION, length, _] if length <= self.end => Ok(length),
            [MAGIC, VERSION, length, _] => Err(damaged(
                &self.path,
                format_args!("it has been cut to {} of its {length} bytes", self.end),
            )),
            [_, version, ..] => Err(Failure::Run(format!(
                "{} is in state format {version}, and this graphtide reads format {VERSION}\nhint: run the graphtide that wrote it, or start again with an empty state folder",
                self.path.display()
            ))),
        }
    }

    fn bytes(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        if length > self.end.saturating_sub(offset) {
            return Err(damaged(
                &self.path,
                format_args!("it ends early, at byte {}", self.end),
            ));
        }
        let mut bytes = vec![0; length as usize];
        self.file
            .read_exact_at(&mut bytes, offset)
            .attempting(format_args!("read {}", self.path.display()))?;
        Ok(bytes)
    }

    fn header(&self, offset: u64) -> Result<[u64; 4]> {
        let bytes = self.bytes(offset, HEADER_BYTES)?;
        let words = std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]));
        if header(words, offset) != bytes {
            return Err(self.mismatch(offset));
        }
        Ok(words)
    }

    fn mismatch(&self, offset: u64) -> Failure {
        damaged(
            &self.path,
            format_args!("the checksum at byte {offset} does not match"),
        )
    }

    /// The next frame. Its content is not read.
    pub fn next(&mut self) -> Result<Option<Frame>> {
        if self.offset == self.end {
            return Ok(None);
        }
        let [kind, subject, length, checksum] = self.header(self.offset)?;
        let kind = *Kind::ALL
            .get(kind as usize)
            .ok_or_else(|| self.mismatch(self.offset))?;
        let offset = self.offset + HEADER_BYTES;
        self.offset = offset.saturating_add(length);
        Ok(Some(Frame {
            kind,
            subject,
            offset,
            length,
            checksum,
        }))
    }

    /// A frame's bytes, checked.
    pub fn payload(&self, frame: &Frame) -> Result<Vec<u8>> {
        let payload = self.bytes(frame.offset, frame.length)?;
        if xxh3_64(&payload) != frame.checksum {
            return Err(self.mismatch(frame.offset));
        }
        Ok(payload)
    }

    pub fn content<T: DeserializeOwned>(&self, frame: &Frame) -> Result<T> {
        bincode::deserialize(&self.payload(frame)?).map_err(|cause| damaged(&self.path, cause))
    }

    /// Reads the first frame.
    pub fn head(&mut self) -> Result<super::Head> {
        let frame = self.next()?.filter(|frame| frame.kind == Kind::Head);
        let json: String =
            self.content(&frame.ok_or_else(|| damaged(&self.path, "it has no checkpoint"))?)?;
        serde_json::from_str(&json).map_err(|cause| damaged(&self.path, cause))
    }
}
