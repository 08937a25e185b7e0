//! Points and features in Parquet: a column of lists, or a column for each number.

use parquet::basic::{ConvertedType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::column::Reader;
use crate::fields::{Content, Layout};
use crate::{Error, ReadOptions};

/// Rows of vectors are wide.
pub const BATCH_ROWS: usize = 1 << 10;

/// A batch of lists, back to back. A null in a list is NaN.
pub struct Lists {
    pub numbers: Vec<f32>,
    pub bounds: Vec<u32>,
}

/// The names of the columns, and their parts.
pub fn layout(
    columns: &[ColumnDescPtr],
    options: &ReadOptions,
) -> Result<(Vec<String>, Layout), Error> {
    let is_integer = |column: &ColumnDescPtr| {
        matches!(column.physical_type(), Type::INT32 | Type::INT64)
            && column.converted_type() != ConvertedType::DECIMAL
    };
    let describe = |column: &ColumnDescPtr| {
        let parts = column.path().parts();
        let content = match column.physical_type() {
            _ if column.converted_type() == ConvertedType::DECIMAL => Content::Numbers,
            Type::FLOAT | Type::DOUBLE => Content::Numbers,
            _ if is_integer(column) => Content::Serial,
            _ => Content::Text,
        };
        match column.max_rep_level() {
            0 => (parts.join("."), content),
            // A list's numbers lie two levels down, as in `vector.list.element`.
            _ => (
                parts[..parts.len().saturating_sub(2).max(1)].join("."),
                if content == Content::Text {
                    content
                } else {
                    Content::Lists
                },
            ),
        }
    };
    let (names, contents): (Vec<_>, Vec<_>) = columns.iter().map(describe).unzip();
    let layout = Layout::of_vectors(&names, &contents, options)?;
    Ok((names, layout))
}

pub fn read_lists(
    reader: &mut Reader,
    column: &ColumnDescriptor,
    rows: usize,
) -> Result<Lists, ParquetError> {
    let unfit = || ParquetError::General(format!("{} is not a list of numbers", column.path()));
    let Reader::Other(reader) = reader else {
        return Err(unfit());
    };
    match &mut **reader {
        ColumnReader::FloatColumnReader(reader) => lists(reader, column, rows, |value| value),
        ColumnReader::DoubleColumnReader(reader) => {
            lists(reader, column, rows, |value| value as f32)
        }
        ColumnReader::Int32ColumnReader(reader) => {
            lists(reader, column, rows, |value| value as f32)
        }
        ColumnReader::Int64ColumnReader(reader) => {
            lists(reader, column, rows, |value| value as f32)
        }
        _ => Err(unfit()),
    }
}

fn lists<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    column: &ColumnDescriptor,
    rows: usize,
    convert: impl Fn(T::T) -> f32,
) -> Result<Lists, ParquetError> {
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    reader.read_records(
        rows,
        Some(&mut definitions),
        Some(&mut repetitions),
        &mut values,
    )?;
    let (mut numbers, mut bounds) = (Vec::with_capacity(values.len()), Vec::new());
    let mut values = values.into_iter().map(convert);
    for (definition, repetition) in definitions.into_iter().zip(repetitions) {
        if repetition == 0 {
            bounds.push(numbers.len().try_into()?);
        }
        let value = (definition == column.max_def_level()).then(|| values.next());
        numbers.push(value.flatten().unwrap_or(f32::NAN));
    }
    if bounds.len() != rows {
        let cause = "a column has fewer lists than its row group has rows";
        return Err(ParquetError::General(cause.into()));
    }
    bounds.push(numbers.len().try_into()?);
    Ok(Lists { numbers, bounds })
}
