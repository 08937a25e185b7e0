//! The first rows of a table, kept as text for working out how to read it.

use std::ops::Range;

use super::split::{Fields, Line, Splitter};
use crate::format::Head;

/// One of the first rows.
pub struct SampleRow {
    /// Empty if the row has a bad quote.
    pub fields: Vec<String>,
    pub span: Range<usize>,
    /// Whether an empty row lies between this row and the one before.
    pub after_gap: bool,
}

impl SampleRow {
    pub fn field(&self, index: usize) -> &str {
        self.fields.get(index).map_or("", String::as_str)
    }

    pub fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.is_empty()).count()
    }

    /// The row as it is written, quoted for a message.
    pub fn shown(&self, head: Head<'_>) -> String {
        crate::error::quote(&String::from_utf8_lossy(&head.bytes[self.span.clone()]))
    }
}

/// Bounds the memory that a very wide first row can take.
const MAX_COLUMNS: usize = 16_384;

/// The whole rows of `head`, without comments and empty rows.
pub fn rows<'a>(head: Head<'a>, splitter: &'a Splitter) -> impl Iterator<Item = SampleRow> + 'a {
    let length = if head.complete {
        head.bytes.len()
    } else {
        splitter.whole_rows(head.bytes)
    };
    let bytes = &head.bytes[..length];
    let mut fields = Fields::default();
    let mut next = 0;
    std::iter::from_fn(move || {
        let mut after_gap = false;
        while next < bytes.len() {
            let start = next;
            let (line, end) = splitter.split(bytes, start, &mut fields);
            next = end
                + if bytes[end..].starts_with(b"\r\n") {
                    2
                } else {
                    1
                };
            match line {
                Line::Comment => {}
                Line::Fields if fields.len() == 0 => after_gap = true,
                _ => {
                    let fields = texts(&String::from_utf8_lossy(&bytes[start..end]), splitter);
                    return Some(SampleRow {
                        fields,
                        span: start..end,
                        after_gap,
                    });
                }
            }
        }
        None
    })
}

/// The fields of one row, or none if it is not a row of fields.
pub fn texts(row: &str, splitter: &Splitter) -> Vec<String> {
    let mut fields = Fields::default();
    if splitter.split(row.as_bytes(), 0, &mut fields).0 != Line::Fields {
        return Vec::new();
    }
    let row = fields.over(row, 0);
    (0..fields.len().min(MAX_COLUMNS))
        .map(|index| row.text(index).to_owned())
        .collect()
}
