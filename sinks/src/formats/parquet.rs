//! Parquet, with ids as strings and numbers as 64-bit numbers.

use std::io::{self, Write};
use std::mem::take;
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use crate::{Column, Kind, Value};

/// A row group ends once its values take this much memory.
const GROUP_BYTES: usize = 32 << 20;
/// Texts are handed to the writer this many at a time, which keeps them in the cache.
const TEXTS_AT_ONCE: usize = 1024;

/// Collects records into row groups.
pub(crate) struct Parquet<W: Write + Send> {
    writer: SerializedFileWriter<W>,
    columns: Vec<Values>,
    bytes: usize,
}

/// One column of a row group; its kind decides which fields are used.
#[derive(Default)]
struct Values {
    text: Vec<u8>,
    lengths: Vec<usize>,
    integers: Vec<i64>,
    floats: Vec<f64>,
}

impl<W: Write + Send> Parquet<W> {
    pub fn new(columns: &[Column], out: W) -> io::Result<Self> {
        let start = || {
            let fields = columns.iter().map(field).collect::<Result<_>>()?;
            let schema = Type::group_type_builder("schema")
                .with_fields(fields)
                .build()?;
            let mut properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
            // Floats seldom repeat, so a dictionary of them only costs time.
            for column in columns.iter().filter(|column| column.kind == Kind::Float) {
                properties =
                    properties.set_column_dictionary_enabled(column.name.as_str().into(), false);
            }
            let properties = properties.build();
            SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties))
        };
        Ok(Self {
            writer: start().map_err(io_error)?,
            columns: columns.iter().map(|_| Values::default()).collect(),
            bytes: 0,
        })
    }

    #[inline]
    pub fn push<'a>(&mut self, values: impl Iterator<Item = Value<'a>>) -> io::Result<()> {
        for (column, value) in self.columns.iter_mut().zip(values) {
            self.bytes += size_of::<u64>();
            match value {
                Value::Text(text) => {
                    self.bytes += text.len();
                    column.text.extend(text.as_bytes());
                    column.lengths.push(text.len());
                }
                Value::Integer(number) => column.integers.push(number),
                Value::Float(number) => column.floats.push(number),
            }
        }
        if self.bytes >= GROUP_BYTES {
            self.write_group().map_err(io_error)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        if self.bytes > 0 {
            self.write_group().map_err(io_error)?;
        }
        self.writer.into_inner().map_err(io_error)
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for values in &mut self.columns {
            let mut column = group.next_column()?.expect("the schema has these columns");
            take(values).write(&mut column)?;
            column.close()?;
        }
        self.bytes = 0;
        group.close().map(drop)
    }
}

impl Values {
    fn write(self, column: &mut SerializedColumnWriter<'_>) -> Result<()> {
        if !self.integers.is_empty() {
            column
                .typed::<Int64Type>()
                .write_batch(&self.integers, None, None)?;
        }
        if !self.floats.is_empty() {
            column
                .typed::<DoubleType>()
                .write_batch(&self.floats, None, None)?;
        }
        let (text, mut end) = (ByteArray::from(self.text), 0);
        for lengths in self.lengths.chunks(TEXTS_AT_ONCE) {
            let next = |&length| {
                end += length;
                text.slice(end - length, length)
            };
            let texts: Vec<_> = lengths.iter().map(next).collect();
            column
                .typed::<ByteArrayType>()
                .write_batch(&texts, None, None)?;
        }
        Ok(())
    }
}

fn field(column: &Column) -> Result<Arc<Type>> {
    let (physical, logical) = match column.kind {
        Kind::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        Kind::Integer => (Physical::INT64, None),
        Kind::Float => (Physical::DOUBLE, None),
    };
    Type::primitive_type_builder(&column.name, physical)
        .with_logical_type(logical)
        .with_repetition(Repetition::REQUIRED)
        .build()
        .map(Arc::new)
}

/// Unwraps a failed write, so that a closed pipe or a full disk is still known as one.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause
            .downcast()
            .map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
