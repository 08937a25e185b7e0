//! One open file, of any format.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::bytes::{self, Bytes, Counted, read_failed};
use super::listing::{cannot_open, is_stdin};
use super::text::{TextChunk, TextInput};
use crate::fields::Mapper;
use crate::format::parquet::{self, ParquetChunk, ParquetInput};
use crate::format::{Decoded, Preamble};
use crate::{Error, Format};

/// How a file is going to be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// From start to end.
    Once,
    /// To its end, with marks to resume from.
    Resumable,
    /// Likewise, but its writer may not have finished.
    Follow,
}

/// How far a file has been read, with proof of what it held.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// Bytes of text, or rows of Parquet.
    pub offset: u64,
    /// Of that text, or of the end of the Parquet file.
    pub checksum: u32,
}

/// Records that can be decoded on any thread.
pub struct Chunk {
    file: Arc<str>,
    content: Content,
}

enum Content {
    Text(TextChunk),
    Parquet(ParquetChunk),
}

impl Chunk {
    pub fn decode(&self) -> Decoded {
        match &self.content {
            Content::Text(chunk) => chunk.decode(&self.file),
            Content::Parquet(chunk) => chunk.decode(&self.file),
        }
    }

    /// The text that the spans of rejected records refer to.
    pub fn text(&self) -> &[u8] {
        match &self.content {
            Content::Text(chunk) => &chunk.bytes,
            Content::Parquet(_) => &[],
        }
    }
}

/// A file whose format is known.
pub struct Input {
    pub name: Arc<str>,
    pub preamble: Preamble,
    reader: Reader,
}

enum Reader {
    Text {
        input: TextInput,
        plain: bool,
    },
    Parquet {
        input: ParquetInput,
        checksum: u32,
        size: u64,
        progress: Arc<AtomicU64>,
        reported: u64,
    },
}

impl Input {
    /// Opens a file, or gives `None` if it holds no record. Bytes read are added to `progress`.
    pub fn open(
        path: &Path,
        mapper: &Arc<Mapper>,
        progress: &Arc<AtomicU64>,
        mode: Mode,
    ) -> Result<Option<Self>, Error> {
        if matches!(mapper.options.format, Some(Format::Debezium | Format::Avro)) {
            return Err(
                Error::usage("Debezium and Avro are read from Kafka, not from files")
                    .hint("use csv, json or parquet, or leave --format out"),
            );
        }
        let name: Arc<str> = if is_stdin(path) {
            "standard input".into()
        } else {
            path.display().to_string().into()
        };
        let opened =
            Reader::open(path, &name, mapper, progress, mode).map_err(|error| error.at(&name))?;
        Ok(opened.map(|(reader, preamble)| Self {
            name,
            preamble,
            reader,
        }))
    }

    /// The next chunk, or `None` at the end.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, Error> {
        let content = match &mut self.reader {
            Reader::Text { input, .. } => input.next_chunk().map(|chunk| chunk.map(Content::Text)),
            Reader::Parquet {
                input,
                size,
                progress,
                reported,
                ..
            } => {
                let chunk = input.next_chunk();
                let done = (*size as f64 * input.fraction_read()) as u64;
                progress.fetch_add(done - std::mem::replace(reported, done), Relaxed);
                chunk.map(|chunk| chunk.map(Content::Parquet))
            }
        };
        let content = content.map_err(|error| error.at(&self.name))?;
        Ok(content.map(|content| Chunk {
            file: self.name.clone(),
            content,
        }))
    }

    /// Where the chunks so far end.
    pub fn mark(&self) -> Mark {
        match &self.reader {
            Reader::Text { input, .. } => input.mark(),
            Reader::Parquet {
                input, checksum, ..
            } => Mark {
                offset: input.rows,
                checksum: *checksum,
            },
        }
    }

    /// Moves on to `mark`, and says whether the file up to there is what it was.
    pub fn resume(&mut self, mark: Mark) -> Result<bool, Error> {
        if mark.offset == 0 {
            return Ok(true);
        }
        match &mut self.reader {
            Reader::Text { input, .. } => input
                .skip_to(mark.offset)
                .map_err(|error| error.at(&self.name))?,
            Reader::Parquet { .. } => {
                while self.mark().offset < mark.offset && self.next_chunk()?.is_some() {}
            }
        }
        Ok(self.mark() == mark)
    }

    /// Whether the end of the file has been met and every whole record handed over.
    pub fn is_drained(&self) -> bool {
        matches!(&self.reader, Reader::Text { input, .. } if input.ended && input.pending.is_empty())
    }

    /// Whether text without a line end is being held back.
    pub fn holds_back(&self) -> bool {
        matches!(&self.reader, Reader::Text { input, .. } if !input.pending.trim_ascii().is_empty())
    }

    /// Gets ready to read what has been appended. Only a plain text file can.
    pub fn read_on(&mut self) -> bool {
        match &mut self.reader {
            Reader::Text { input, plain: true } => input.ended = false,
            _ => return false,
        }
        true
    }
}

impl Reader {
    fn open(
        path: &Path,
        name: &Arc<str>,
        mapper: &Arc<Mapper>,
        progress: &Arc<AtomicU64>,
        mode: Mode,
    ) -> Result<Option<(Self, Preamble)>, Error> {
        let encoding = bytes::encoding(mapper.options.encoding.as_deref())?;
        let is_pipe = is_stdin(path) || !path.is_file();
        let stored: Bytes = if is_stdin(path) {
            Box::new(io::stdin())
        } else {
            let mut file = File::open(path).map_err(|cause| cannot_open(path, &cause))?;
            if !is_pipe && is_parquet(&mut file, mapper).map_err(|cause| read_failed(&cause))? {
                return Self::open_parquet(file, mapper, progress, mode);
            }
            Box::new(file)
        };
        let (source, plain) =
            match bytes::text(Box::new(Counted(stored, progress.clone())), encoding) {
                Err(cause) if cause.kind() == ErrorKind::UnexpectedEof && mode == Mode::Follow => {
                    return Ok(None);
                }
                text => text.map_err(|cause| read_failed(&cause))?,
            };
        let mut input = TextInput::new(name.clone(), source, is_pipe, mode);
        Ok(input
            .start(mapper)?
            .map(|preamble| (Self::Text { input, plain }, preamble)))
    }

    fn open_parquet(
        mut file: File,
        mapper: &Arc<Mapper>,
        progress: &Arc<AtomicU64>,
        mode: Mode,
    ) -> Result<Option<(Self, Preamble)>, Error> {
        let size = file.metadata().map_err(|cause| read_failed(&cause))?.len();
        let footer = bytes_before(&mut file, size).map_err(|cause| read_failed(&cause))?;
        if mode == Mode::Follow && !footer.ends_with(b"PAR1") {
            return Ok(None);
        }
        let mut checksum = flate2::Crc::new();
        checksum.update(&footer);
        let (input, preamble) = ParquetInput::open(file, mapper)?;
        Ok(Some((
            Self::Parquet {
                input,
                checksum: checksum.sum(),
                size,
                progress: progress.clone(),
                reported: 0,
            },
            preamble,
        )))
    }
}

fn is_parquet(file: &mut File, mapper: &Mapper) -> io::Result<bool> {
    let mut start = Vec::new();
    file.by_ref().take(5).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(parquet::has_magic(&start)
        || (mapper.options.format == Some(Format::Parquet) && !start.is_empty()))
}

/// The last few thousand bytes before `end`.
pub fn bytes_before(file: &mut File, end: u64) -> io::Result<Vec<u8>> {
    let start = file.seek(SeekFrom::Start(end.saturating_sub(8 << 10)))?;
    let mut bytes = Vec::new();
    file.take(end - start).read_to_end(&mut bytes)?;
    Ok(bytes)
}
