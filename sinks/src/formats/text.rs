//! CSV, TSV and JSON Lines.

use std::io::{self, Write};

use crate::{Column, Value};

/// Lines are written out in pieces of about this size.
const BUFFER_BYTES: usize = 64 << 10;

/// Writes records as buffered lines.
pub(crate) struct Lines<W> {
    syntax: Syntax,
    buffer: Vec<u8>,
    out: W,
}

pub(super) enum Syntax {
    Delimited(Delimited),
    Json(JsonObject),
}

impl Syntax {
    pub fn delimited(separator: u8, verbatim: bool) -> Self {
        Self::Delimited(Delimited {
            separator,
            verbatim,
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
        match &self.syntax {
            Syntax::Delimited(syntax) => syntax.encode(values, &mut self.buffer),
            Syntax::Json(syntax) => syntax.encode(values, &mut self.buffer),
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER_BYTES {
            self.drain()?;
        }
        Ok(())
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

pub(super) struct Delimited {
    separator: u8,
    verbatim: bool,
}

impl Delimited {
    #[inline]
    fn encode<'a>(&self, values: impl Iterator<Item = Value<'a>>, out: &mut Vec<u8>) {
        values.for_each(|value| {
            match value {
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
