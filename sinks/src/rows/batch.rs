//! Row changes packed into three allocations.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Kind, Schema, Value};

/// A text cell holds its offset in the arena above this many bits of length.
const LENGTH_BITS: u32 = 26;
/// Copying a fixed length and cutting it back is faster than copying a short, varying one.
const SHORT_COPY: usize = 32;

/// A batch of row changes: each row is inserted (`diff` 1) or retracted (`diff` -1).
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rows {
    kinds: Vec<Kind>,
    /// Row after row: a number's bits, or a span of `text`.
    cells: Vec<u64>,
    text: String,
    diffs: Vec<i8>,
}

impl Rows {
    /// An empty batch.
    pub fn new(schema: &Schema) -> Self {
        let kinds = schema.columns.iter().map(|column| column.kind).collect();
        Self {
            kinds,
            ..Self::default()
        }
    }

    /// An empty batch with room for all of `batches`.
    pub(super) fn with_room_for<'a>(
        schema: &Schema,
        batches: impl IntoIterator<Item = &'a Rows>,
    ) -> Self {
        let (mut count, mut bytes) = (0, 0);
        for batch in batches {
            count += batch.len();
            bytes += batch.text.len();
        }
        let mut rows = Self::new(schema);
        rows.cells.reserve_exact(count * rows.kinds.len());
        rows.text.reserve_exact(bytes + bytes / 16 + SHORT_COPY);
        rows.diffs.reserve_exact(count);
        rows
    }

    /// The changes of `self` in the given order, which names each of them once.
    ///
    /// Cells are moved first and text second: in such short loops many cache misses overlap.
    pub(super) fn permuted(&self, order: impl ExactSizeIterator<Item = usize> + Clone) -> Self {
        let width = self.kinds.len();
        let mut cells = Vec::with_capacity(self.cells.len());
        for index in order.clone() {
            for &cell in self.row(index).cells() {
                cells.push(cell);
            }
        }
        let text_columns: Vec<_> = (0..width)
            .filter(|&column| self.kinds[column] == Kind::Text)
            .collect();
        let (from, mut text) = (
            self.text.as_bytes(),
            Vec::with_capacity(self.text.len() + SHORT_COPY),
        );
        if let (Some(&first), Some(&last)) = (text_columns.first(), text_columns.last()) {
            for row in cells.chunks_exact_mut(width) {
                // A row's texts lie side by side.
                let (start, end, to) = (span(row[first]).start, span(row[last]).end, text.len());
                match from[start..].first_chunk::<SHORT_COPY>() {
                    Some(bytes) if end - start <= SHORT_COPY => text.extend_from_slice(bytes),
                    _ => text.extend_from_slice(&from[start..end]),
                }
                text.truncate(to + end - start);
                let shift = (to.wrapping_sub(start) as u64) << LENGTH_BITS;
                for &column in &text_columns {
                    row[column] = row[column].wrapping_add(shift);
                }
            }
        }
        Self {
            kinds: self.kinds.clone(),
            cells,
            text: String::from_utf8(text).expect("whole texts were copied"),
            diffs: order.map(|index| self.diffs[index]).collect(),
        }
    }

    /// Adds a change.
    ///
    /// # Panics
    /// If the values do not fit the schema, or a text is 64 MiB or longer.
    #[inline]
    pub fn push(&mut self, values: &[Value<'_>], diff: i8) {
        assert_eq!(values.len(), self.kinds.len(), "one value for each column");
        debug_assert!(diff == 1 || diff == -1);
        for (column, &value) in values.iter().enumerate() {
            let cell = match (value, self.kinds[column]) {
                (Value::Text(text), Kind::Text) => self.store(text),
                (Value::Integer(number), Kind::Integer) => number.cast_unsigned(),
                (Value::Float(number), Kind::Float) => number.to_bits(),
                (_, kind) => panic!("column {column} holds values of kind {kind:?}"),
            };
            self.cells.push(cell);
        }
        self.diffs.push(diff);
    }

    /// Adds a copy of a change from another batch of the same schema.
    #[inline]
    pub fn push_row(&mut self, row: Row<'_>) {
        self.append(row.rows, row.index..row.index + 1);
    }

    /// Adds copies of a run of changes, which is not empty. Their texts lie side by side.
    #[inline]
    pub(super) fn append(&mut self, from: &Rows, run: Range<usize>) {
        debug_assert_eq!(self.kinds, from.kinds);
        let (width, to) = (self.kinds.len(), self.text.len());
        let (mut start, mut end) = (None, 0);
        for index in run {
            for (&kind, &cell) in from.kinds.iter().zip(&from.cells[index * width..]) {
                let mut shift = 0;
                if kind == Kind::Text {
                    end = span(cell).end;
                    shift = to.wrapping_sub(*start.get_or_insert(span(cell).start)) as u64;
                }
                self.cells.push(cell.wrapping_add(shift << LENGTH_BITS));
            }
            self.diffs.push(from.diffs[index]);
        }
        let start = start.unwrap_or(0);
        match from.text.get(start..start + SHORT_COPY) {
            Some(text) if end - start <= SHORT_COPY => self.text.push_str(text),
            _ => self.text.push_str(&from.text[start..end]),
        }
        self.text.truncate(to + end - start);
    }

    /// The number of changes.
    #[inline]
    pub fn len(&self) -> usize {
        self.diffs.len()
    }

    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.diffs.is_empty()
    }

    /// The change at `index`, which must be below [`len`](Self::len).
    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row { rows: self, index }
    }

    /// The changes, in their present order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| self.row(index))
    }

    /// The texts of all cells, end to end.
    pub(crate) fn all_text(&self) -> &str {
        &self.text
    }

    #[inline]
    fn store(&mut self, text: &str) -> u64 {
        assert!(text.len() < 1 << LENGTH_BITS, "a cell is under 64 MiB");
        let cell = (self.text.len() as u64) << LENGTH_BITS | text.len() as u64;
        self.text.push_str(text);
        cell
    }

    #[inline]
    fn text_of(&self, cell: u64) -> &str {
        &self.text[span(cell)]
    }
}

/// Where a text cell lies in the arena.
#[inline]
fn span(cell: u64) -> Range<usize> {
    let start = (cell >> LENGTH_BITS) as usize;
    start..start + (cell & ((1 << LENGTH_BITS) - 1)) as usize
}

impl PartialEq for Rows {
    fn eq(&self, other: &Self) -> bool {
        self.diffs == other.diffs
            && self
                .iter()
                .zip(other.iter())
                .all(|(a, b)| a.values().eq(b.values()))
    }
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

/// One change in a batch.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    rows: &'a Rows,
    index: usize,
}

impl<'a> Row<'a> {
    /// 1 for an insertion, -1 for a retraction.
    #[inline]
    pub fn diff(&self) -> i8 {
        self.rows.diffs[self.index]
    }

    /// The value in one column.
    #[inline]
    pub fn get(&self, column: usize) -> Value<'a> {
        let rows = self.rows;
        let cell = rows.cells[self.index * rows.kinds.len() + column];
        match rows.kinds[column] {
            Kind::Text => Value::Text(rows.text_of(cell)),
            Kind::Integer => Value::Integer(cell.cast_signed()),
            Kind::Float => Value::Float(f64::from_bits(cell)),
        }
    }

    /// The values, in column order.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value<'a>> + use<'a> {
        let row = *self;
        (0..row.rows.kinds.len()).map(move |column| row.get(column))
    }

    #[inline]
    fn cells(&self) -> &'a [u64] {
        let width = self.rows.kinds.len();
        &self.rows.cells[self.index * width..][..width]
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:+} ", self.diff())?;
        f.debug_list().entries(self.values()).finish()
    }
}
