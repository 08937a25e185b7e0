//! Cuts a text file into chunks of whole records.

use std::io::{ErrorKind, Read};
use std::sync::Arc;

use flate2::Crc;

use super::bytes::{Bytes, read_failed};
use super::input::{Mark, Mode};
use crate::fields::Mapper;
use crate::format::{self, Decoded, Head, Preamble, TextFormat, count_lines, too_long};
use crate::{Error, MAX_RECORD_BYTES};

/// Small enough to stay in a core's cache while it is decoded.
const CHUNK_BYTES: usize = 512 << 10;

/// Whole records of a text file.
pub struct TextChunk {
    format: Arc<dyn TextFormat>,
    pub bytes: Vec<u8>,
    /// How many lines come before it, and how many end in it.
    lines_before: u64,
    lines: u64,
}

impl TextChunk {
    pub fn decode(&self, file: &str) -> Decoded {
        let mut out = Decoded::default();
        out.records.reserve(
            self.lines as usize,
            self.bytes.len().min(self.lines as usize * 32),
        );
        self.format.decode(&self.bytes, &mut out);
        let (mut line, mut counted) = (self.lines_before + 1, 0);
        for rejected in &mut out.rejected {
            line += count_lines(&self.bytes[counted..rejected.span.start]);
            counted = rejected.span.start;
            rejected.error = rejected
                .error
                .clone()
                .at(format_args!("{file}, line {line}"));
        }
        out
    }
}

/// An open text file.
pub struct TextInput {
    file: Arc<str>,
    source: Bytes,
    mode: Mode,
    /// Whether a read may wait for a writer, so that what has arrived should be handed over first.
    is_pipe: bool,
    /// Whether the last read met the end, which a followed file may yet move.
    pub ended: bool,
    /// Text that was read and not yet handed over.
    pub pending: Vec<u8>,
    /// What has been handed over: its length and checksum, its lines, and its last visible byte.
    taken: (u64, Crc),
    lines: u64,
    last_mark: u8,
    format: Option<Arc<dyn TextFormat>>,
}

impl TextInput {
    pub fn new(file: Arc<str>, source: Bytes, is_pipe: bool, mode: Mode) -> Self {
        Self {
            file,
            source,
            mode,
            is_pipe,
            ended: false,
            pending: Vec::new(),
            taken: (0, Crc::new()),
            lines: 0,
            last_mark: 0,
            format: None,
        }
    }

    /// Reads far enough to know the format. Gives `None` if the file has no record.
    pub fn start(&mut self, mapper: &Arc<Mapper>) -> Result<Option<Preamble>, Error> {
        loop {
            self.fill()?;
            let head = Head {
                file: &self.file,
                bytes: &self.pending,
                complete: self.is_complete(),
            };
            match format::detect(head, mapper) {
                Ok(Some((format, preamble))) => {
                    self.format = Some(format);
                    self.take(preamble.length);
                    return Ok(Some(preamble));
                }
                Ok(None) if self.ended => return Ok(None),
                Ok(None) => {}
                // The rows still to come through a pipe may settle the question.
                Err(error)
                    if error.is_usage() && !self.ended && self.pending.len() < CHUNK_BYTES => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn is_complete(&self) -> bool {
        self.ended && self.mode != Mode::Follow
    }

    /// The next chunk, or `None` at the end.
    pub fn next_chunk(&mut self) -> Result<Option<TextChunk>, Error> {
        let Some(format) = self.format.clone() else {
            return Ok(None);
        };
        loop {
            let length = if self.is_complete() {
                self.pending.len()
            } else {
                format.whole_records(&self.pending)
            };
            if length > 0 {
                let lines_before = self.lines;
                let bytes = self.take(length);
                return Ok(Some(TextChunk {
                    format,
                    bytes,
                    lines_before,
                    lines: self.lines - lines_before,
                }));
            }
            if self.is_complete() {
                format.check_end(self.last_mark)?;
            }
            if self.ended {
                return Ok(None);
            }
            self.fill()?;
        }
    }

    /// How much text has been handed over.
    pub fn mark(&self) -> Mark {
        Mark {
            offset: self.taken.0,
            checksum: self.taken.1.sum(),
        }
    }

    /// Passes over the text before `offset`, or all of it if there is less.
    pub fn skip_to(&mut self, offset: u64) -> Result<(), Error> {
        while self.taken.0 < offset {
            let wanted = (offset - self.taken.0).try_into().unwrap_or(usize::MAX);
            if self.ended || wanted <= self.pending.len() {
                self.take(wanted.min(self.pending.len()));
                break;
            }
            // Keeps a CRLF together, to count as one line end.
            self.take(
                self.pending
                    .strip_suffix(b"\r")
                    .unwrap_or(&self.pending)
                    .len(),
            );
            self.fill()?;
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> Vec<u8> {
        let rest = self.pending.split_off(length);
        let taken = std::mem::replace(&mut self.pending, rest);
        self.lines += count_lines(&taken);
        self.last_mark = *taken.trim_ascii_end().last().unwrap_or(&self.last_mark);
        self.taken.0 += length as u64;
        if self.mode != Mode::Once {
            self.taken.1.update(&taken);
        }
        taken
    }

    /// Reads more, for want of a whole record.
    fn fill(&mut self) -> Result<(), Error> {
        let before = self.pending.len();
        if before > MAX_RECORD_BYTES {
            return Err(too_long().at(format_args!("{}, line {}", self.file, self.lines + 1)));
        }
        // Doubling keeps the rescanning of one long record in proportion to its length.
        let wanted = CHUNK_BYTES.max(before).min(MAX_RECORD_BYTES + 2 - before);
        let result = if self.is_pipe && before < CHUNK_BYTES {
            let mut arrived = [0; 64 << 10];
            self.source.read(&mut arrived).map(|length| {
                self.pending.extend(&arrived[..length]);
                length == 0
            })
        } else {
            self.pending.reserve(wanted);
            self.source
                .by_ref()
                .take(wanted as u64)
                .read_to_end(&mut self.pending)
                .map(|length| length < wanted)
        };
        match result {
            Ok(ended) => self.ended = ended,
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            // The rest of a compressed file is still being written.
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof && self.mode == Mode::Follow => {
                self.ended = true
            }
            Err(cause) => return Err(read_failed(&cause)),
        }
        Ok(())
    }
}
