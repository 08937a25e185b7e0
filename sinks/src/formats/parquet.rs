//! Parquet, with ids as strings and numbers as 64-bit numbers.

use std::io::{self, Write};
use std::mem::take;
use std::sync::{Arc, Mutex};
use std::thread;

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer,
};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};

use crate::{Column, Kind, Value};

/// A row group ends once its values take this much memory.
const GROUP_BYTES: usize = 32 << 20;
const BYTES_WORTH_A_THREAD: usize = 256 << 10;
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

    /// Encodes the columns side by side, since compressing them is most of the work.
    fn write_group(&mut self) -> Result<()> {
        let threads = super::threads().min(self.bytes / BYTES_WORTH_A_THREAD);
        let (schema, properties) = (self.writer.schema_descr(), self.writer.properties());
        let columns = Mutex::new(self.columns.iter_mut().map(take).enumerate());
        let work = || {
            let next = || columns.lock().expect("a panic ends the process").next();
            let encode = |(at, values): (usize, Values)| {
                (at, values.encode(schema.column(at), properties.clone()))
            };
            std::iter::from_fn(next).map(encode).collect::<Vec<_>>()
        };
        let mut chunks = thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
            let mut chunks = work();
            for helper in helpers {
                chunks.extend(helper.join().expect("a panic ends the process"));
            }
            chunks
        });

        chunks.sort_unstable_by_key(|chunk| chunk.0);
        let mut group = self.writer.next_row_group()?;
        for (_, chunk) in chunks {
            let (bytes, summary) = chunk?;
            group.append_column(&bytes, summary)?;
        }
        self.bytes = 0;
        group.close().map(drop)
    }
}

impl Values {
    fn encode(
        self,
        column: ColumnDescPtr,
        properties: WriterPropertiesPtr,
    ) -> Result<(Bytes, ColumnCloseResult)> {
        let mut bytes = TrackedWrite::new(Vec::new());
        let mut writer = get_column_writer(
            column,
            properties,
            Box::new(SerializedPageWriter::new(&mut bytes)),
        );
        match &mut writer {
            ColumnWriter::Int64ColumnWriter(writer) => {
                _ = writer.write_batch(&self.integers, None, None)?
            }
            ColumnWriter::DoubleColumnWriter(writer) => {
                _ = writer.write_batch(&self.floats, None, None)?
            }
            ColumnWriter::ByteArrayColumnWriter(writer) => self.write_texts(writer)?,
            _ => unreachable!("no kind of column has another type"),
        }
        let summary = writer.close()?;
        Ok((bytes.into_inner()?.into(), summary))
    }

    fn write_texts(self, writer: &mut ColumnWriterImpl<'_, ByteArrayType>) -> Result<()> {
        let (text, mut end) = (ByteArray::from(self.text), 0);
        for lengths in self.lengths.chunks(TEXTS_AT_ONCE) {
            let next = |&length| {
                end += length;
                text.slice(end - length, length)
            };
            let texts: Vec<_> = lengths.iter().map(next).collect();
            writer.write_batch(&texts, None, None)?;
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
