//! Parquet, read a batch of columns at a time. Columns that are not needed are never decoded.

mod column;
mod strings;
mod vectors;

use std::fs::File;
use std::sync::Arc;

use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

use self::column::{Cells, Reader, Stored};
use super::{Decoded, Preamble, Rejected};
use crate::error::quote;
use crate::fields::{Layout, Mapper, Numbers, Row, Value};
use crate::{Column, Error, Shape};

const BATCH_ROWS: usize = 16 << 10;

/// Whether a file starts as Parquet does. The fifth byte keeps a row such as `PAR1,PAR2` out.
pub fn has_magic(start: &[u8]) -> bool {
    matches!(start, [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && !next.is_ascii_whitespace())
}

/// What every chunk of a file shares.
struct Table {
    mapper: Arc<Mapper>,
    layout: Layout,
    width: usize,
    /// The columns that are read, with their positions.
    columns: Vec<(usize, ColumnDescPtr)>,
}

/// An open Parquet file.
pub struct ParquetInput {
    file: SerializedFileReader<File>,
    table: Arc<Table>,
    next_group: usize,
    readers: Vec<Reader>,
    left_in_group: usize,
    /// How many rows have been handed over.
    pub rows: u64,
}

/// Some rows of the columns that are read.
pub struct ParquetChunk {
    table: Arc<Table>,
    stored: Vec<Stored>,
    rows_before: u64,
    rows: usize,
}

impl ParquetInput {
    pub fn open(file: File, mapper: &Arc<Mapper>) -> Result<(Self, Preamble), Error> {
        let file = SerializedFileReader::new(file).map_err(|cause| {
            Error::new(format!("this is not a whole Parquet file: {cause}"))
                .hint("copy or export it again")
        })?;
        let all = file.metadata().file_metadata().schema_descr().columns();
        let is_vectors = mapper.needs.shape == Shape::Vectors;
        let (names, layout) = if is_vectors {
            vectors::layout(all, &mapper.options)?
        } else {
            let names: Vec<_> = all.iter().map(|column| column.path().string()).collect();
            let layout = Layout::of_table(&names, &mapper.options, mapper.needs.shape)?;
            (names, layout)
        };
        let columns: Vec<_> = all
            .iter()
            .cloned()
            .enumerate()
            .filter(|(index, _)| layout.reads(*index, mapper.needs))
            .collect();
        if let Some((index, _)) = columns
            .iter()
            .find(|(_, column)| column.max_rep_level() > i16::from(is_vectors))
        {
            return Err(
                Error::usage(format!("the column {} holds lists", quote(&names[*index])))
                    .hint("write one edge a row, or choose other columns"),
            );
        }
        let reading = match is_vectors {
            true => layout.describe_vectors(&names),
            false => layout.describe(&names, names.len(), mapper.needs),
        };
        let reading = format!("Parquet; {reading}");
        let table = Arc::new(Table {
            mapper: mapper.clone(),
            layout,
            width: names.len(),
            columns,
        });
        let input = Self {
            file,
            table,
            next_group: 0,
            readers: Vec::new(),
            left_in_group: 0,
            rows: 0,
        };
        Ok((
            input,
            Preamble {
                reading,
                ..Preamble::default()
            },
        ))
    }

    /// The next chunk, or `None` at the end.
    pub fn next_chunk(&mut self) -> Result<Option<ParquetChunk>, Error> {
        self.read().map_err(|cause| {
            Error::new(format!("cannot read row {}: {cause}", self.rows + 1))
                .hint("export it again, uncompressed or with snappy, zstd, gzip or lz4")
        })
    }

    /// The share of the rows that has been handed over.
    pub fn fraction_read(&self) -> f64 {
        let total = self.file.metadata().file_metadata().num_rows();
        (self.rows as f64 / total.max(1) as f64).min(1.0)
    }

    fn read(&mut self) -> Result<Option<ParquetChunk>, ParquetError> {
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(None);
            }
            let group = self.file.get_row_group(self.next_group)?;
            self.next_group += 1;
            self.left_in_group = group.metadata().num_rows().try_into()?;
            self.readers = self
                .table
                .columns
                .iter()
                .map(|(index, _)| Reader::open(&*group, *index))
                .collect::<Result<_, _>>()?;
        }
        let rows = self.left_in_group.min(match self.table.mapper.needs.shape {
            Shape::Vectors => vectors::BATCH_ROWS,
            _ => BATCH_ROWS,
        });
        let stored = self
            .readers
            .iter_mut()
            .zip(&self.table.columns)
            .map(|(reader, (_, column))| match column.max_rep_level() {
                0 => Stored::read(reader, rows),
                _ => vectors::read_lists(reader, column, rows).map(Stored::of_lists),
            })
            .collect::<Result<_, _>>()?;
        let chunk = ParquetChunk {
            table: self.table.clone(),
            stored,
            rows_before: self.rows,
            rows,
        };
        self.left_in_group -= rows;
        self.rows += rows as u64;
        Ok(Some(chunk))
    }
}

impl ParquetChunk {
    pub fn decode(&self, file: &str) -> Decoded {
        let Table {
            mapper,
            layout,
            width,
            columns,
        } = &*self.table;
        let mut cells: Vec<_> = (0..*width).map(|_| None).collect();
        for ((index, column), stored) in columns.iter().zip(&self.stored) {
            let is_weight = layout.index(Column::Weight) == Some(*index)
                || matches!(&layout.numbers, Numbers::Columns(columns) if columns.binary_search(index).is_ok());
            cells[*index] = Some(stored.cells(column, is_weight));
        }
        let mut out = Decoded::default();
        out.records.reserve(self.rows, 16 * self.rows);
        out.counts.rows = self.rows as u64;
        for row in 0..self.rows {
            if let Err(error) = mapper.push(layout, &TableRow { cells: &cells, row }, &mut out) {
                let error = error.at(format_args!(
                    "{file}, row {}",
                    self.rows_before + row as u64 + 1
                ));
                out.rejected.push(Rejected { span: 0..0, error });
            }
        }
        out
    }
}

struct TableRow<'a> {
    cells: &'a [Option<Cells>],
    row: usize,
}

impl Row for TableRow<'_> {
    #[inline(always)]
    fn get(&self, index: usize) -> Value<'_> {
        match self.cells.get(index) {
            Some(Some(cells)) => cells.get(self.row),
            _ => Value::MISSING,
        }
    }
}
