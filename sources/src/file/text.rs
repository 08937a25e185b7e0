//! Cuts a text file into chunks of whole records.

use std::io::{ErrorKind, Read};
use std::sync::Arc;

use super::bytes::{Bytes, read_failed};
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
    /// Whether a read may wait for a writer, so that what has arrived should be handed over first.
    is_pipe: bool,
    ended: bool,
    /// Text that was read and not yet handed over.
    pending: Vec<u8>,
    lines: u64,
    format: Option<Arc<dyn TextFormat>>,
}

impl TextInput {
    pub fn new(file: Arc<str>, source: Bytes, is_pipe: bool) -> Self {
        Self {
            file,
            source,
            is_pipe,
            ended: false,
            pending: Vec::new(),
            lines: 0,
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
                complete: self.ended,
            };
            match format::detect(head, mapper) {
                Ok(Some((format, preamble))) => {
                    self.format = Some(format);
                    let rest = &self.pending[preamble.length..];
                    // Leave no LF of a CRLF behind, to be counted as a second line end.
                    self.take(preamble.length + usize::from(rest.starts_with(b"\n")));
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

    /// The next chunk, or `None` at the end.
    pub fn next_chunk(&mut self) -> Result<Option<TextChunk>, Error> {
        let Some(format) = self.format.clone() else {
            return Ok(None);
        };
        loop {
            let length = if self.ended {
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
            if self.ended {
                return Ok(None);
            }
            self.fill()?;
        }
    }

    fn take(&mut self, length: usize) -> Vec<u8> {
        let rest = self.pending.split_off(length);
        self.lines += count_lines(&self.pending);
        std::mem::replace(&mut self.pending, rest)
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
            Err(cause) => return Err(read_failed(&cause)),
        }
        Ok(())
    }
}
