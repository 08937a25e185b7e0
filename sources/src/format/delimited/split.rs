//! Splits delimited text into fields.
//!
//! The `csv` crate cannot do this job: it has no runs of blanks as a delimiter, no padding before
//! a quote and one comment character, and it reads a stray quote's following lines as one field.

use memchr::{memchr, memrchr2};

use crate::Error;
use crate::fields::{Row, Value};
use crate::format::{line_end, whole_lines};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// What a spreadsheet saves for a formula that failed. Such a row is not a comment.
const SPREADSHEET_ERRORS: [&str; 7] = [
    "#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!",
];

/// Splits at one delimiter. A space stands for any run of spaces and tabs.
#[derive(Clone)]
pub struct Splitter {
    pub delimiter: u8,
    /// Whether a line that starts with `#` or `%` is a comment.
    pub comments: bool,
    ends_field: [bool; 256],
    is_padding: [bool; 256],
}

/// What a line turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    /// Fields, none if the row is empty.
    Fields,
    Comment,
    SpreadsheetError,
    UnclosedQuote,
    TextAfterQuote,
}

impl Line {
    pub fn error(self) -> Error {
        let cause = match self {
            Self::SpreadsheetError => {
                return Error::new("the row starts with a spreadsheet's error value")
                    .hint("mend the formula and export again, or pass --skip-bad");
            }
            Self::UnclosedQuote => "a quote is opened and never closed",
            _ => "a quoted field does not end at its closing quote",
        };
        Error::new(cause).hint("put the whole field in quotes, and double each quote inside it")
    }
}

#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
    /// Whether the field had doubled quotes, and so lies in `Fields::unescaped`.
    escaped: bool,
}

/// The fields of the last row that was split, without its trailing empty ones.
#[derive(Default)]
pub struct Fields {
    spans: Vec<Span>,
    unescaped: String,
}

impl Fields {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// The fields' text. `text` holds the row, and starts at `offset` of the bytes that were split.
    #[inline(always)]
    pub fn over<'a>(&'a self, text: &'a str, offset: usize) -> TextRow<'a> {
        TextRow {
            fields: self,
            text,
            offset,
        }
    }
}

/// A row of delimited text.
pub struct TextRow<'a> {
    fields: &'a Fields,
    text: &'a str,
    offset: usize,
}

impl TextRow<'_> {
    #[inline(always)]
    pub fn text(&self, index: usize) -> &str {
        match self.fields.spans.get(index) {
            None => "",
            Some(span) if span.escaped => &self.fields.unescaped[span.start..span.end],
            Some(span) => &self.text[span.start - self.offset..span.end - self.offset],
        }
    }
}

impl Row for TextRow<'_> {
    #[inline(always)]
    fn get(&self, index: usize) -> Value<'_> {
        Value::Text(self.text(index))
    }
}

impl Splitter {
    pub fn new(delimiter: u8) -> Self {
        let blank = |byte: usize| matches!(byte as u8, b' ' | b'\t');
        let aligned = delimiter == b' ';
        Self {
            delimiter,
            comments: true,
            ends_field: std::array::from_fn(|byte| {
                [delimiter, b'\n', b'\r'].contains(&(byte as u8)) || (aligned && blank(byte))
            }),
            is_padding: std::array::from_fn(|byte| {
                blank(byte) && (aligned || byte as u8 != delimiter)
            }),
        }
    }

    /// Splits the row at `start`, and says where it ends, before its line end. A row with a bad
    /// quote ends with its first line, so that it takes no good row with it.
    #[inline(always)]
    pub fn split(&self, bytes: &[u8], start: usize, fields: &mut Fields) -> (Line, usize) {
        fields.spans.clear();
        fields.unescaped.clear();
        let mut at = start;
        // Files that were joined end to end bring their byte-order marks along.
        if bytes[at..].starts_with(BYTE_ORDER_MARK) {
            at += BYTE_ORDER_MARK.len();
        }
        at = self.skip_padding(bytes, at);
        if matches!(bytes.get(at), Some(b'#' | b'%')) && self.comments {
            let failed = SPREADSHEET_ERRORS
                .iter()
                .any(|error| bytes[at..].starts_with(error.as_bytes()));
            return (
                if failed {
                    Line::SpreadsheetError
                } else {
                    Line::Comment
                },
                line_end(bytes, at),
            );
        }
        loop {
            if bytes.get(at) == Some(&b'"') {
                match self.quoted(bytes, at + 1, fields) {
                    Ok(end) => at = end,
                    Err(fault) => return (fault, line_end(bytes, start)),
                }
            } else {
                let start = at;
                at = self.end_of_field(bytes, at);
                let mut end = at;
                while end > start && self.is_padding[bytes[end - 1] as usize] {
                    end -= 1;
                }
                fields.spans.push(Span {
                    start,
                    end,
                    escaped: false,
                });
            }
            if matches!(bytes.get(at), None | Some(b'\n' | b'\r')) {
                while fields.spans.pop_if(|span| span.start == span.end).is_some() {}
                return (Line::Fields, at);
            }
            at = self.skip_padding(bytes, at + 1);
        }
    }

    /// Goes a word at a time: fields are too short for `memchr`, and too varied for a loop over bytes.
    #[inline(always)]
    fn end_of_field(&self, bytes: &[u8], mut at: usize) -> usize {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        // The lowest mark is at the first byte below `limit`.
        let below =
            |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & ONES << 7;
        while let Some(&word) = bytes[at..].first_chunk() {
            let word = u64::from_le_bytes(word);
            let marks =
                below(word, b'\r' + 1) | below(word ^ (ONES * u64::from(self.delimiter)), 1);
            if marks != 0 {
                at += marks.trailing_zeros() as usize / 8;
                break;
            }
            at += 8;
        }
        while at < bytes.len() && !self.ends_field[bytes[at] as usize] {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn skip_padding(&self, bytes: &[u8], mut at: usize) -> usize {
        while at < bytes.len() && self.is_padding[bytes[at] as usize] {
            at += 1;
        }
        at
    }

    /// Takes the quoted field whose text begins at `start`, and finds the delimiter after it.
    fn quoted(&self, bytes: &[u8], start: usize, fields: &mut Fields) -> Result<usize, Line> {
        let mut span = Span {
            start,
            end: start,
            escaped: false,
        };
        loop {
            span.end += memchr(b'"', &bytes[span.end..]).ok_or(Line::UnclosedQuote)?;
            if bytes.get(span.end + 1) != Some(&b'"') {
                break;
            }
            span.escaped = true;
            span.end += 2;
        }
        let mut after = span.end + 1;
        if self.delimiter != b' ' {
            after = self.skip_padding(bytes, after);
        }
        if bytes
            .get(after)
            .is_some_and(|&byte| !self.ends_field[byte as usize])
        {
            return Err(Line::TextAfterQuote);
        }
        if span.escaped {
            // Nothing is lost here: a row that is not UTF-8 is refused before its fields are read.
            let text = String::from_utf8_lossy(&bytes[start..span.end]).replace("\"\"", "\"");
            span.start = fields.unescaped.len();
            span.end = span.start + text.len();
            fields.unescaped.push_str(&text);
        }
        fields.spans.push(span);
        Ok(after)
    }

    /// The length of the whole rows in `bytes`. Only rows with a quote need splitting to tell.
    pub fn whole_rows(&self, bytes: &[u8]) -> usize {
        let bytes = &bytes[..whole_lines(bytes)];
        let mut fields = Fields::default();
        let mut at = 0;
        while let Some(quote) = memchr(b'"', &bytes[at..]) {
            let start =
                memrchr2(b'\n', b'\r', &bytes[at..at + quote]).map_or(at, |end| at + end + 1);
            match self.split(bytes, start, &mut fields) {
                (Line::UnclosedQuote, _) => return start,
                (_, end) => at = end,
            }
        }
        bytes.len()
    }
}
