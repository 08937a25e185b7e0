//! Delimited text: CSV, TSV and space-aligned columns, with the headers of Matrix Market, KONECT
//! and Gephi.

mod declared;
mod delimiter;
mod first_row;
mod plan;
mod sample;
mod split;
pub(crate) mod vectors;

use std::sync::Arc;

pub(crate) use plan::detect;
use split::{Fields, Line, Splitter, TextRow};

use super::{Decoded, Rejected, TextFormat, not_utf8, too_long};
use crate::error::quote;
use crate::fields::{Content, Layout, Mapper};
use crate::{Column, Error, MAX_RECORD_BYTES, Shape};

/// Decodes the rows of one table.
pub(crate) struct Delimited {
    mapper: Arc<Mapper>,
    splitter: Splitter,
    layout: Layout,
    /// The most fields that a row may have.
    width: usize,
    /// The header, or empty. Files that were joined end to end repeat it.
    header: Vec<String>,
    /// Gephi's `Type` column, and the direction that it gives on the first row.
    direction: Option<(usize, String)>,
}

impl Delimited {
    /// A decoder of rows that arrive one at a time, so that only the options can describe them.
    pub fn of_messages(mapper: Arc<Mapper>) -> Result<Self, Error> {
        let options = &mapper.options;
        let columns = match &options.columns[..] {
            [] => &[Column::Src, Column::Dst],
            columns => columns,
        };
        let mut splitter = Splitter::new(
            options
                .delimiter
                .as_deref()
                .map_or(Ok(b','), delimiter::stated)?,
        );
        splitter.comments = false;
        let (layout, width) = match options.dimensions {
            Some(count) if mapper.needs.shape == Shape::Vectors => {
                let mut contents = vec![Content::Numbers; 1 + count + options.ignore.len()];
                contents[0] = options
                    .id
                    .as_ref()
                    .map_or(Content::Text, |_| Content::Numbers);
                (Layout::of_vectors(&[], &contents, options)?, contents.len())
            }
            _ => (Layout::by_position(columns, &[], options)?, columns.len()),
        };
        Ok(Self {
            splitter,
            layout,
            width,
            header: columns.iter().map(|column| column.name().into()).collect(),
            direction: None,
            mapper,
        })
    }

    #[inline(always)]
    fn push(&self, row: &TextRow<'_>, width: usize, out: &mut Decoded) -> Result<(), Error> {
        if width > self.width {
            return Err(self.too_wide(width));
        }
        if let Some((index, first)) = &self.direction {
            declared::check_direction(row.text(*index), first)?;
        }
        self.mapper.push(&self.layout, row, out)
    }

    #[inline(always)]
    fn is_header(&self, row: &TextRow<'_>) -> bool {
        !self.header.is_empty()
            && self
                .header
                .iter()
                .enumerate()
                .all(|(index, name)| row.text(index) == name)
    }

    #[cold]
    fn too_wide(&self, width: usize) -> Error {
        let delimiter = quote(&char::from(self.splitter.delimiter).to_string());
        Error::new(format!(
            "the row has {width} fields, where {} are expected",
            self.width
        ))
        .hint(format!(
            "put quotes around a field that holds {delimiter}, or list every column with --columns"
        ))
    }
}

impl TextFormat for Delimited {
    fn whole_records(&self, bytes: &[u8]) -> usize {
        self.splitter.whole_rows(bytes)
    }

    fn decode(&self, bytes: &[u8], out: &mut Decoded) {
        let all_text = str::from_utf8(bytes).ok();
        let mut fields = Fields::default();
        let mut next = 0;
        while next < bytes.len() {
            let start = next;
            let (line, end) = self.splitter.split(bytes, start, &mut fields);
            next = end
                + if bytes[end..].starts_with(b"\r\n") {
                    2
                } else {
                    1
                };
            let result = match line {
                Line::Fields if fields.len() == 0 => continue,
                Line::Fields if end - start > MAX_RECORD_BYTES => Err(too_long()),
                Line::Fields => {
                    let text = match all_text {
                        Some(text) => Some((text, 0)),
                        None => str::from_utf8(&bytes[start..end])
                            .ok()
                            .map(|text| (text, start)),
                    };
                    match text.map(|(text, offset)| fields.over(text, offset)) {
                        Some(row) if self.is_header(&row) => continue,
                        Some(row) => self.push(&row, fields.len(), out),
                        None => Err(not_utf8()),
                    }
                }
                Line::Comment => {
                    out.counts.comments += 1;
                    continue;
                }
                fault => Err(fault.error()),
            };
            out.counts.rows += 1;
            if let Err(error) = result {
                out.rejected.push(Rejected {
                    span: start..end,
                    error,
                });
            }
        }
    }
}
