//! CSV, TSV and JSON Lines.

use std::io::{self, Write};
use std::sync::mpsc::sync_channel;
use std::thread;

use crate::{Column, Rows, Value};

/// Lines are written out in pieces of about this size.
const BUFFER_BYTES: usize = 64 << 10;

/// A larger table is turned into text on several threads, this many rows at a time.
const ROWS_AT_ONCE: usize = 1 << 14;

/// Writes records as buffered lines.
pub(crate) struct Lines<W> {
    syntax: Syntax,
    buffer: Vec<u8>,
    out: W,
}

#[derive(Clone)]
pub(super) enum Syntax {
    Delimited(Delimited),
    Json(JsonObject),
}

impl Syntax {
    #[inline]
    fn line<'a>(&self, values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
        match self {
            Self::Delimited(syntax) => syntax.encode(values, out),
            Self::Json(syntax) => syntax.encode(values, out),
        }
        out.push(b'\n');
    }

    /// The same syntax, made faster if no text of `rows` can need care.
    fn for_rows(&self, rows: &Rows) -> Self {
        match *self {
            Self::Delimited(syntax) => Self::Delimited(Delimited {
                is_all_plain: rows.texts().all(|text| syntax.is_plain(text)),
                ..syntax
            }),
            Self::Json(_) => self.clone(),
        }
    }

    pub fn delimited(separator: u8, verbatim: bool) -> Self {
        Self::Delimited(Delimited {
            separator,
            verbatim,
            is_all_plain: false,
        })
    }
}

impl<W: Write> Lines<W> {
    pub(super) fn new(syntax: Syntax, out: W) -> Self {
        Self {
            syntax,
            buffer: Vec::new(),
            out,
        }
    }

    pub fn header(&mut self, columns: &[Column]) -> io::Result<()> {
        match self.syntax {
            Syntax::Delimited(_) => {
                self.push(columns.iter().map(|column| Value::Text(&column.name)))
            }
            Syntax::Json(_) => Ok(()),
        }
    }

    #[inline]
    pub fn push<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) -> io::Result<()> {
        self.syntax.line(values, &mut self.buffer);
        if self.buffer.len() >= BUFFER_BYTES {
            self.drain()?;
        }
        Ok(())
    }

    /// Adds a line for each of `rows`.
    pub fn push_all(&mut self, rows: &Rows) -> io::Result<()> {
        if rows.len() <= ROWS_AT_ONCE {
            return rows.iter().try_for_each(|row| self.push(row.values()));
        }
        self.drain()?;
        let (syntax, starts) = (
            &self.syntax.for_rows(rows),
            (0..rows.len()).step_by(ROWS_AT_ONCE),
        );
        let threads = super::threads();
        thread::scope(|scope| {
            let spawn = |index| {
                let (sender, blocks) = sync_channel(1);
                let mut starts = starts.clone().skip(index).step_by(threads);
                let encode = move |start: usize| {
                    let (mut text, end) = (Vec::new(), rows.len().min(start + ROWS_AT_ONCE));
                    (start..end).for_each(|at| syntax.line(rows.row(at).values(), &mut text));
                    sender.send(text)
                };
                // Sending fails once writing has.
                scope.spawn(move || starts.try_for_each(encode).is_ok());
                blocks
            };
            let makers: Vec<_> = (0..threads).map(spawn).collect();
            let mut blocks = makers.iter().cycle().map_while(|blocks| blocks.recv().ok());
            blocks.try_for_each(|text| self.out.write_all(&text))
        })
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.drain()?;
        self.out.flush()
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.drain()?;
        Ok(self.out)
    }

    fn drain(&mut self) -> io::Result<()> {
        let written = self.out.write_all(&self.buffer);
        self.buffer.clear();
        written
    }
}

#[derive(Clone, Copy)]
pub(super) struct Delimited {
    separator: u8,
    verbatim: bool,
    /// Whether all text is known to be [plain](Self::is_plain).
    is_all_plain: bool,
}

impl Delimited {
    #[inline]
    fn encode<'a>(&self, values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
        values.for_each(|value| {
            match value {
                Value::Text(text) if self.is_all_plain && !text.is_empty() => {
                    out.extend(text.as_bytes())
                }
                Value::Text(text) => self.text(text, out),
                Value::Integer(number) => out.extend(itoa::Buffer::new().format(number).as_bytes()),
                Value::Float(number) => out.extend(zmij::Buffer::new().format(number).as_bytes()),
            }
            out.push(self.separator);
        });
        out.pop();
    }

    #[inline]
    fn text(&self, text: &str, out: &mut Vec<u8>) {
        let quoted = self.needs_quotes(text);
        if quoted {
            out.push(b'"');
        }
        if !self.verbatim && is_formula(text) {
            out.push(b'\'');
        }
        if quoted {
            out.extend(text.replace('"', "\"\"").as_bytes());
            out.push(b'"');
        } else {
            out.extend(text.as_bytes());
        }
    }

    /// Whether `text` lacks every byte that quoting or [`is_formula`] turns on.
    fn is_plain(&self, text: &str) -> bool {
        let is_special =
            |byte| (byte <= b',') | (byte == b'=') | (byte == b'|') | (byte == self.separator);
        // A fold compiles to vector instructions; `any` does not.
        let has_special = |block: &[u8]| {
            block
                .iter()
                .fold(false, |has, &byte| has | is_special(byte))
        };
        !text.as_bytes().chunks(1 << 12).any(has_special)
    }

    /// Besides what RFC 4180 quotes: what a reader could trim as padding or skip as a comment.
    #[inline]
    fn needs_quotes(&self, text: &str) -> bool {
        let bytes = text.as_bytes();
        let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else {
            return true;
        };
        matches!(first, 0..=b' ' | b'#' | b'%')
            || last <= b' '
            || bytes
                .iter()
                .any(|&byte| byte == self.separator || matches!(byte, b'"' | b'\n' | b'\r'))
    }
}

/// Whether a spreadsheet would run the cell. `@handle`, `+4912345` and `-5` can call nothing.
#[inline]
fn is_formula(text: &str) -> bool {
    match text.as_bytes().first() {
        Some(b'=') => true,
        Some(b'+' | b'-' | b'@') => text.contains(['(', '|', '!']),
        _ => false,
    }
}

/// Writes values as the fields of a JSON object.
#[derive(Clone)]
pub(crate) struct JsonObject {
    /// What comes before each value, such as `,"score":`.
    openings: Vec<Vec<u8>>,
}

impl JsonObject {
    pub fn new(columns: &[Column]) -> Self {
        let opening = |(index, column): (usize, &Column)| {
            let name = serde_json::Value::from(column.name.as_str());
            format!("{}{name}:", if index == 0 { '{' } else { ',' }).into_bytes()
        };
        Self {
            openings: columns.iter().enumerate().map(opening).collect(),
        }
    }

    #[inline]
    pub fn encode<'a>(&self, values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
        for (opening, value) in self.openings.iter().zip(values) {
            out.extend(opening);
            match value {
                Value::Text(text) => serde_json::to_writer(&mut *out, text),
                Value::Integer(number) => serde_json::to_writer(&mut *out, &number),
                Value::Float(number) => serde_json::to_writer(&mut *out, &number),
            }
            .expect("writing to memory cannot fail");
        }
        out.push(b'}');
    }
}
