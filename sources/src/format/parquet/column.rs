//! From Parquet's physical and logical types to field values.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::ParquetError;
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescriptor;

use super::strings::Strings;
use super::vectors::Lists;
use crate::MAX_ID_BYTES;
use crate::fields::{MICROS_A_DAY, Value, decimal_text};

/// One column of a row group.
pub enum Reader {
    Strings(Box<Strings>),
    Other(Box<ColumnReader>),
}

impl Reader {
    pub fn open(group: &dyn RowGroupReader, index: usize) -> Result<Self, ParquetError> {
        Ok(match Strings::open(group, index)? {
            Some(strings) => Self::Strings(strings.into()),
            None => Self::Other(group.get_column_reader(index)?.into()),
        })
    }
}

/// A batch of one column, as the file has it.
pub struct Stored {
    /// The values that are not null.
    values: Values,
    /// Each row's definition level; empty if the column cannot hold nulls.
    levels: Vec<i16>,
}

enum Values {
    Flags(Vec<bool>),
    Integers(Vec<i64>),
    Times(Vec<i64>),
    Floats(Vec<f64>),
    /// Byte strings back to back, and the length of each.
    Bytes(Vec<u8>, Vec<usize>),
    Lists(Lists),
}

#[derive(Clone, Copy)]
enum Cell {
    Text(u32, u32),
    Number(f64),
    Time(i64),
    Numbers(u32, u32),
    Unfit(&'static &'static str),
}

/// A batch of one column, a value a row.
#[derive(Default)]
pub struct Cells {
    text: String,
    numbers: Vec<f32>,
    cells: Vec<Cell>,
}

impl Stored {
    pub fn of_lists(lists: Lists) -> Self {
        Self {
            values: Values::Lists(lists),
            levels: Vec::new(),
        }
    }

    pub fn read(reader: &mut Reader, rows: usize) -> Result<Self, ParquetError> {
        fn batch<T: DataType, V>(
            reader: &mut ColumnReaderImpl<T>,
            rows: usize,
            levels: &mut Vec<i16>,
            convert: impl FnMut(T::T) -> V,
        ) -> Result<Vec<V>, ParquetError> {
            let mut values = Vec::with_capacity(rows);
            if reader
                .read_records(rows, Some(levels), None, &mut values)?
                .0
                != rows
            {
                return Err(ParquetError::General(
                    "a column has fewer values than its row group has rows".into(),
                ));
            }
            Ok(values.into_iter().map(convert).collect())
        }
        let mut levels = Vec::new();
        let into = &mut levels;

        let mut joined = Vec::new();
        let mut join = |bytes: &[u8]| {
            let kept = &bytes[..bytes.len().min(MAX_ID_BYTES + 1)];
            joined.extend_from_slice(kept);
            kept.len()
        };
        let reader = match reader {
            Reader::Other(reader) => &mut **reader,
            Reader::Strings(strings) => {
                let offsets = batch(&mut strings.offsets, rows, into, |offset| offset)?;
                let mut heap = strings.heap();
                let lengths = offsets
                    .into_iter()
                    .map(|offset| join(heap.get(offset)))
                    .collect();
                return Ok(Self {
                    values: Values::Bytes(joined, lengths),
                    levels,
                });
            }
        };
        let values = match reader {
            ColumnReader::BoolColumnReader(reader) => {
                Values::Flags(batch(reader, rows, into, |flag| flag)?)
            }
            ColumnReader::Int32ColumnReader(reader) => {
                Values::Integers(batch(reader, rows, into, i64::from)?)
            }
            ColumnReader::Int64ColumnReader(reader) => {
                Values::Integers(batch(reader, rows, into, |number| number)?)
            }
            ColumnReader::Int96ColumnReader(reader) => {
                Values::Times(batch(reader, rows, into, |time| time.to_micros())?)
            }
            ColumnReader::FloatColumnReader(reader) => {
                Values::Floats(batch(reader, rows, into, f64::from)?)
            }
            ColumnReader::DoubleColumnReader(reader) => {
                Values::Floats(batch(reader, rows, into, |number| number)?)
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                let lengths = batch(reader, rows, into, |bytes| join(bytes.data()))?;
                Values::Bytes(joined, lengths)
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                let lengths = batch(reader, rows, into, |bytes| join(bytes.data()))?;
                Values::Bytes(joined, lengths)
            }
        };
        Ok(Self { values, levels })
    }

    pub fn cells(&self, column: &ColumnDescriptor, is_weight: bool) -> Cells {
        let mut cells = Cells::default();
        match &self.values {
            Values::Flags(flags) => flags
                .iter()
                .for_each(|&flag| cells.push_text(if flag { "true" } else { "false" })),
            Values::Integers(numbers) => cells.push_integers(numbers, column, is_weight),
            Values::Times(times) => cells.cells.extend(times.iter().copied().map(Cell::Time)),
            Values::Floats(numbers) => numbers
                .iter()
                .for_each(|&number| cells.push_float(number, column, is_weight)),
            Values::Bytes(joined, lengths) => cells.push_joined(joined, lengths, column),
            Values::Lists(Lists { numbers, bounds }) => {
                cells.numbers.clone_from(numbers);
                let lists = bounds
                    .windows(2)
                    .map(|pair| Cell::Numbers(pair[0], pair[1]));
                cells.cells.extend(lists);
            }
        }
        if cells.cells.len() < self.levels.len() {
            let mut present = std::mem::take(&mut cells.cells).into_iter();
            let cell = |&level| {
                (level == column.max_def_level())
                    .then(|| present.next())
                    .flatten()
                    .unwrap_or(Cell::Text(0, 0))
            };
            cells.cells = self.levels.iter().map(cell).collect();
        }
        cells
    }
}

impl Cells {
    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self.cells[row] {
            Cell::Text(start, end) => Value::Text(&self.text[start as usize..end as usize]),
            Cell::Number(number) => Value::Number(number),
            Cell::Time(micros) => Value::Time(micros),
            Cell::Numbers(start, end) => {
                Value::Numbers(&self.numbers[start as usize..end as usize])
            }
            Cell::Unfit(what) => Value::Unfit(what),
        }
    }

    #[inline(always)]
    fn push_text(&mut self, text: &str) {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        self.cells.push(Cell::Text(start, self.text.len() as u32));
    }

    fn push_integers(&mut self, numbers: &[i64], column: &ColumnDescriptor, is_weight: bool) {
        let nanos = matches!(column.logical_type_ref(), Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS);
        let kind = column.converted_type();
        let mut digits = itoa::Buffer::new();
        for &number in numbers {
            match kind {
                _ if nanos => self.cells.push(Cell::Time(number / 1000)),
                ConvertedType::TIMESTAMP_MICROS => self.cells.push(Cell::Time(number)),
                ConvertedType::TIMESTAMP_MILLIS => {
                    self.cells.push(Cell::Time(number.saturating_mul(1000)))
                }
                ConvertedType::DATE => self
                    .cells
                    .push(Cell::Time(number.saturating_mul(MICROS_A_DAY))),
                ConvertedType::TIME_MILLIS | ConvertedType::TIME_MICROS => {
                    self.cells.push(Cell::Unfit(&"a time of day"))
                }
                ConvertedType::DECIMAL => self.push_decimal(&number.to_be_bytes(), column),
                ConvertedType::UINT_32 => self.push_text(digits.format(number as u32)),
                ConvertedType::UINT_64 => self.push_text(digits.format(number as u64)),
                _ if is_weight => self.cells.push(Cell::Number(number as f64)),
                _ => self.push_text(digits.format(number)),
            }
        }
    }

    /// Data frames turn a column of integers into floats when it has a null. Those are still ids,
    /// if they are small enough not to have been rounded.
    fn push_float(&mut self, number: f64, column: &ColumnDescriptor, is_weight: bool) {
        let exact_bits = match column.physical_type() {
            parquet::basic::Type::FLOAT => f32::MANTISSA_DIGITS,
            _ => f64::MANTISSA_DIGITS,
        };
        if !is_weight && number.fract() == 0.0 && number.abs() < (1_u64 << exact_bits) as f64 {
            self.push_text(itoa::Buffer::new().format(number as i64));
        } else {
            self.cells.push(Cell::Number(number));
        }
    }

    fn push_decimal(&mut self, unscaled: &[u8], column: &ColumnDescriptor) {
        match decimal_text(unscaled, column.type_scale()) {
            Some(text) if column.type_scale() == 0 => self.push_text(&text),
            Some(text) => self
                .cells
                .push(Cell::Number(text.parse().unwrap_or(f64::NAN))),
            None => self
                .cells
                .push(Cell::Unfit(&"a decimal of more than 38 digits")),
        }
    }

    fn push_joined(&mut self, joined: &[u8], lengths: &[usize], column: &ColumnDescriptor) {
        // Checking all the text at once is much faster than checking each id.
        let all_text = str::from_utf8(joined)
            .ok()
            .filter(|_| column.converted_type() == ConvertedType::UTF8);
        self.text += all_text.unwrap_or_default();
        let mut start = 0;
        for &length in lengths {
            let end = start + length;
            match all_text {
                Some(text) if length <= MAX_ID_BYTES && text.get(start..end).is_some() => {
                    self.cells.push(Cell::Text(start as u32, end as u32))
                }
                _ => self.push_bytes(&joined[start..end], column),
            }
            start = end;
        }
    }

    fn push_bytes(&mut self, bytes: &[u8], column: &ColumnDescriptor) {
        match (column.logical_type_ref(), <[u8; 16]>::try_from(bytes)) {
            _ if column.converted_type() == ConvertedType::DECIMAL => {
                self.push_decimal(bytes, column)
            }
            (Some(LogicalType::Uuid), Ok(uuid)) => {
                let hex = format!("{:032x}", u128::from_be_bytes(uuid));
                self.push_text(
                    &[
                        &hex[..8],
                        &hex[8..12],
                        &hex[12..16],
                        &hex[16..20],
                        &hex[20..],
                    ]
                    .join("-"),
                );
            }
            (Some(LogicalType::Float16), _) => self.cells.push(Cell::Unfit(&"a 16-bit float")),
            _ if bytes.len() > MAX_ID_BYTES => self
                .cells
                .push(Cell::Unfit(&"longer than the limit of 4 KiB")),
            _ => match str::from_utf8(bytes) {
                Ok(text) => self.push_text(text),
                Err(_) => self.cells.push(Cell::Unfit(&"binary data, not UTF-8 text")),
            },
        }
    }
}
