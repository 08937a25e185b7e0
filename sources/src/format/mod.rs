//! Formats: how bytes divide into records, and records into fields.

pub(crate) mod avro;
pub(crate) mod delimited;
pub(crate) mod json;
pub(crate) mod parquet;

use std::ops::Range;
use std::sync::Arc;

use crate::fields::Mapper;
use crate::{Error, Format, Records, Shape};

/// What a chunk of input turned into.
#[derive(Default)]
pub(crate) struct Decoded {
    pub records: Records,
    pub rejected: Vec<Rejected>,
    pub counts: Counts,
    /// Room for the vector that is being read.
    pub values: Vec<f32>,
}

/// A bad record, and where it lies in its chunk.
pub(crate) struct Rejected {
    pub span: Range<usize>,
    pub error: Error,
}

/// How many rows were met, and why some gave no record.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Counts {
    /// Records of the input, whether good, bad or filtered.
    pub rows: u64,
    pub filtered: u64,
    pub comments: u64,
}

/// A text format, set up for one file.
pub(crate) trait TextFormat: Send + Sync {
    /// The length of the longest prefix of `bytes` that is whole records.
    fn whole_records(&self, bytes: &[u8]) -> usize;

    /// Decodes whole records, the last of which needs no line end.
    fn decode(&self, bytes: &[u8], out: &mut Decoded);

    /// Checks the last byte of the file that is not white space.
    fn check_end(&self, _last: u8) -> Result<(), Error> {
        Ok(())
    }
}

/// What the start of a file says about the rest.
#[derive(Default)]
pub(crate) struct Preamble {
    /// How many bytes come before the first record.
    pub length: usize,
    /// How the columns are read, for the summary.
    pub reading: String,
    pub undirected: Option<bool>,
    pub row_count: Option<RowCount>,
}

/// A check that has to wait until the file's rows are counted.
#[derive(Clone)]
pub(crate) enum RowCount {
    /// The file announces this many.
    Announced(u64),
    /// With this many, the first row may be the node and edge counts.
    Suspicious(u64, Error),
}

impl RowCount {
    pub fn check(&self, rows: u64) -> Result<(), Error> {
        match self {
            Self::Announced(count) if *count != rows => Err(Error::new(format!(
                "the size line announces {count} entries, but there are {rows}"
            ))
            .hint("the file was cut short or edited: fetch it again, or correct the size line")),
            Self::Suspicious(count, error) if *count == rows => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

/// The first bytes of a text file.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub file: &'a str,
    pub bytes: &'a [u8],
    /// Whether the file ends here.
    pub complete: bool,
}

impl Head<'_> {
    /// The file and line of a byte, for a message.
    pub fn place(&self, offset: usize) -> String {
        format!(
            "{}, line {}",
            self.file,
            1 + count_lines(&self.bytes[..offset])
        )
    }
}

/// A file's format and what precedes its records.
pub(crate) type Detected = (Arc<dyn TextFormat>, Preamble);

/// Works out the format of a text file, or gives `None` if `head` has no record yet.
pub(crate) fn detect(head: Head<'_>, mapper: &Arc<Mapper>) -> Result<Option<Detected>, Error> {
    if parquet::has_magic(head.bytes) {
        return Err(
            Error::new("Parquet cannot be read from a pipe or from inside gzip or zstd")
                .hint("give the path of the plain file"),
        );
    }
    if memchr::memchr(0, &head.bytes[..head.bytes.len().min(4096)]).is_some() {
        return Err(Error::new("this is a binary file, not text")
            .hint("give delimited text, JSON or Parquet, plain or in gzip or zstd; save a spreadsheet as CSV, and unpack an archive; for UTF-16 with no byte-order mark pass --encoding utf-16le"));
    }
    match mapper.options.format {
        Some(Format::Json) => json::detect(head, mapper),
        None if json::is_json(head) => json::detect(head, mapper),
        _ if mapper.needs.shape == Shape::Vectors => delimited::vectors::detect(head, mapper),
        _ => delimited::detect(head, mapper),
    }
}

/// Counts line ends: LF, CRLF or a bare CR.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    let bare = memchr::memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    (memchr::memchr_iter(b'\n', bytes).count() + bare.count()) as u64
}

/// The length of the whole lines in `bytes`. A final CR does not count: its LF may follow.
pub(crate) fn whole_lines(bytes: &[u8]) -> usize {
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |at| at + 1)
}

/// Where the line that holds `from` ends, before its line end.
pub(crate) fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[from..]).map_or(bytes.len(), |at| from + at)
}

pub(crate) fn not_utf8() -> Error {
    Error::new("the text is not valid UTF-8")
        .hint("name its encoding with --encoding, such as --encoding windows-1252")
}

pub(crate) fn too_long() -> Error {
    Error::new("the record is longer than the limit of 16 MiB")
        .hint("look for a quote that is never closed, or for missing line ends")
}

/// A number of days since 1970, as a JSON string that reads as that date.
pub(crate) fn date_json(days: i64) -> Option<String> {
    time_json(days.checked_mul(crate::fields::MICROS_A_DAY)?)
}

/// Microseconds since 1970, as a JSON string that reads as that time.
pub(crate) fn time_json(micros: i64) -> Option<String> {
    Some(format!(
        "\"{}\"",
        jiff::Timestamp::from_microsecond(micros).ok()?
    ))
}
