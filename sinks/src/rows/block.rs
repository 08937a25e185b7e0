//! Row changes packed into three allocations.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Kind, Value};

/// A text cell holds its offset in the arena above this many bits of length.
const LENGTH_BITS: u32 = 26;
/// Copying a fixed length and cutting it back is faster than copying a short, varying one.
const SHORT_COPY: usize = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Block {
    kinds: Vec<Kind>,
    /// Row after row: a number's bits, or a span of `text`.
    cells: Vec<u64>,
    text: String,
    diffs: Vec<i8>,
}

impl Block {
    pub fn new(kinds: Vec<Kind>) -> Self {
        Self {
            kinds,
            ..Self::default()
        }
    }

    /// An empty block of the same columns, with room for `count` changes like these.
    pub fn successor(&self, count: usize) -> Self {
        let bytes = self.text.len() * count / self.len().max(1);
        Self {
            kinds: self.kinds.clone(),
            cells: Vec::with_capacity(count * self.kinds.len()),
            text: String::with_capacity(bytes + bytes / 16 + SHORT_COPY),
            diffs: Vec::with_capacity(count),
        }
    }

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

    /// Adds copies of a run of changes, which is not empty. Their texts lie side by side.
    #[inline]
    pub fn append(&mut self, from: &Self, run: Range<usize>) {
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

    #[inline]
    pub fn len(&self) -> usize {
        self.diffs.len()
    }

    #[inline]
    pub fn row(&self, index: usize) -> Row<'_> {
        Row { block: self, index }
    }

    /// The texts of all cells, end to end.
    pub fn text(&self) -> &str {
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

/// One change in a batch.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) block: &'a Block,
    pub(super) index: usize,
}

impl<'a> Row<'a> {
    /// 1 for an insertion, -1 for a retraction.
    #[inline]
    pub fn diff(&self) -> i8 {
        self.block.diffs[self.index]
    }

    /// The value in one column.
    #[inline]
    pub fn get(&self, column: usize) -> Value<'a> {
        let block = self.block;
        let cell = block.cells[self.index * block.kinds.len() + column];
        match block.kinds[column] {
            Kind::Text => Value::Text(block.text_of(cell)),
            Kind::Integer => Value::Integer(cell.cast_signed()),
            Kind::Float => Value::Float(f64::from_bits(cell)),
        }
    }

    /// The values, in column order.
    #[inline]
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value<'a>> + use<'a> {
        let row = *self;
        (0..row.block.kinds.len()).map(move |column| row.get(column))
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:+} ", self.diff())?;
        f.debug_list().entries(self.values()).finish()
    }
}
