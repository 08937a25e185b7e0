//! The canonical order: by key, and a retraction before the insertion of the same key.
//!
//! A value is read as a sequence of 64-bit *digits* that compare as the value does. Nearly every id
//! is settled by its first digit, so sorting and merging compare integers and seldom touch text.

use std::cmp::Ordering;
use std::ops::Range;

use super::{Row, Rows, Schema, Value};

/// Integers of up to this many decimal places are their own digit, below [`LONG_INTEGER`].
const SHORT_PLACES: usize = 18;
/// Tags the first digit of a longer integer, which holds its length.
const LONG_INTEGER: u64 = 1 << 62;
/// Tags a digit that holds [`DIGIT_BYTES`] of text above four bits that count the bytes left.
const BYTES: u64 = 1 << 63;
const DIGIT_BYTES: usize = 7;
/// More rows than this that share a first digit are sorted by their later digits.
const FEW_TO_COMPARE: usize = 12;

/// Orders ids: plain non-negative integers first, by value, then all others by bytes.
pub fn compare_ids(a: &str, b: &str) -> Ordering {
    compare_values(Value::Text(a), Value::Text(b))
}

#[inline]
fn is_plain_integer(text: &[u8]) -> bool {
    matches!(text, [b'0'] | [b'1'..=b'9', ..]) && text.iter().all(u8::is_ascii_digit)
}

/// The value of a plain integer of four to eight places, as most ids are, without a loop.
#[inline]
fn short_integer(text: &[u8]) -> Option<u64> {
    const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
    let (&first, &last) = (text.first_chunk()?, text.last_chunk()?);
    let padding = 8 * 8_usize.checked_sub(text.len())?;
    let word =
        u64::from(u32::from_le_bytes(last)) << 32 | u64::from(u32::from_le_bytes(first)) << padding;
    // A byte for each place, the highest first.
    let places = word ^ ZEROS << padding;
    let is_plain =
        (places | places.wrapping_add(0x7676_7676_7676_7676)) & 0x8080_8080_8080_8080 == 0;
    let pairs = (places.wrapping_mul(10).wrapping_add(places >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0x0000_ffff_0000_ffff;
    (is_plain && first[0] != b'0').then(|| (fours & 0xffff) * 10_000 + (fours >> 32))
}

/// The digit of `value` at `depth`, and whether another follows.
#[inline]
fn digit(value: Value<'_>, depth: usize) -> (u64, bool) {
    const SIGN: u64 = 1 << 63;
    let text = match value {
        Value::Text(text) => text.as_bytes(),
        Value::Integer(number) => return (number.cast_unsigned() ^ SIGN, false),
        Value::Float(number) if number.is_sign_negative() => return (!number.to_bits(), false),
        Value::Float(number) => return (number.to_bits() | SIGN, false),
    };
    if let Some(number) = short_integer(text) {
        return (number, false);
    }
    let rest = if !is_plain_integer(text) {
        &text[depth * DIGIT_BYTES..]
    } else if text.len() <= SHORT_PLACES {
        return (
            text.iter()
                .fold(0, |sum, byte| sum * 10 + u64::from(byte - b'0')),
            false,
        );
    } else if depth == 0 {
        return (LONG_INTEGER | text.len() as u64, true);
    } else {
        &text[(depth - 1) * DIGIT_BYTES..]
    };
    let head = &rest[..rest.len().min(DIGIT_BYTES)];
    let bytes = head
        .iter()
        .fold(0, |bytes, &byte| bytes << 8 | u64::from(byte))
        << (8 * (DIGIT_BYTES - head.len()));
    let left = rest.len().min(DIGIT_BYTES + 1) as u64;
    (BYTES | bytes << 4 | left, rest.len() > DIGIT_BYTES)
}

#[inline]
fn compare_values(a: Value<'_>, b: Value<'_>) -> Ordering {
    if matches!((a, b), (Value::Text(a), Value::Text(b)) if a == b) {
        return Ordering::Equal;
    }
    digit(a, 0)
        .0
        .cmp(&digit(b, 0).0)
        .then_with(|| match (a, b) {
            (Value::Text(a), Value::Text(b)) => a.cmp(b),
            _ => Ordering::Equal,
        })
}

/// Orders two rows by their first `key` columns.
pub fn compare_keys(a: Row<'_>, b: Row<'_>, key: usize) -> Ordering {
    compare_columns(a, b, 0..key)
}

#[inline]
fn compare_columns(a: Row<'_>, b: Row<'_>, columns: Range<usize>) -> Ordering {
    columns
        .map(|column| compare_values(a.get(column), b.get(column)))
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// The `(tag, index)` of the rows at `indexes`, in the order of their keys. Rows share a tag if they share a key.
pub(super) fn by_key(
    rows: &Rows,
    indexes: impl Iterator<Item = usize>,
    key: usize,
) -> Vec<(u64, usize)> {
    by_cells(indexes, key, |index, column| rows.row(index).get(column))
}

/// The indexes of `count` ids, in the order of [`compare_ids`].
pub fn order_of_ids<'a>(
    count: usize,
    id: impl Fn(usize) -> &'a str,
) -> impl Iterator<Item = usize> {
    let order = by_cells(0..count, 1, |index, _| Value::Text(id(index)));
    order.into_iter().map(|(_, index)| index)
}

fn by_cells<'a>(
    indexes: impl Iterator<Item = usize>,
    key: usize,
    cell: impl Fn(usize, usize) -> Value<'a>,
) -> Vec<(u64, usize)> {
    let mut entries: Vec<_> = indexes.map(|index| (0, index)).collect();
    let mut ties = vec![(&mut entries[..], 0, 0)];
    while let Some((tied, column, depth)) = ties.pop() {
        if column == key || tied.len() < 2 {
            continue;
        }
        let digit_of = |index| digit(cell(index, column), depth);
        for (digit, index) in tied.iter_mut() {
            *digit = digit_of(*index).0;
        }
        tied.sort_by_key(|&(digit, _)| digit);
        for run in tied.chunk_by_mut(|a, b| a.0 == b.0) {
            if run.len() > 1 && digit_of(run[0].1).1 {
                ties.push((run, column, depth + 1));
            } else if run.len() > 1 && column + 1 < key {
                ties.push((run, column + 1, 0));
            } else {
                // Every digit has been read, so the slot is free for a tag: the index of one of them.
                let tag = run[0].1 as u64;
                run.iter_mut().for_each(|entry| entry.0 = tag);
            }
        }
    }
    entries
}

impl Rows {
    /// Puts the changes in the canonical order: by key, a retraction before its key's insertion.
    pub fn sort(&mut self, schema: &Schema) {
        let (key, mut order): (_, Vec<_>) =
            (schema.key, self.iter().map(first_digit).zip(0..).collect());
        // An epoch's rows are nearly in order, which only the stable sort gains from.
        order.sort_by_key(|&(digit, _)| digit);
        let compare = |a: &(u64, usize), b: &(u64, usize)| {
            compare_changes((a.0, self.row(a.1)), (b.0, self.row(b.1)), key)
        };
        for tied in order.chunk_by_mut(|a, b| a.0 == b.0) {
            if tied.is_sorted_by(|a, b| compare(a, b).is_le()) {
                continue;
            }
            if tied.len() <= FEW_TO_COMPARE {
                tied.sort_by(compare);
                continue;
            }
            let mut sorted = by_key(self, tied.iter().map(|entry| entry.1), key);
            for same_key in sorted.chunk_by_mut(|a, b| a.0 == b.0) {
                same_key.sort_by_key(|&(_, index)| self.row(index).diff());
            }
            tied.copy_from_slice(&sorted);
        }
        if !order.is_sorted_by_key(|&(_, index)| index) {
            let mut sorted = self.successor(self.len());
            for run in order.chunk_by(|a, b| a.1 + 1 == b.1) {
                sorted.append(self, run[0].1..run[0].1 + run.len());
            }
            *self = sorted;
        }
    }
}

/// The first digit of a row, which mostly settles its place.
#[inline]
pub(super) fn first_digit(row: Row<'_>) -> u64 {
    digit(row.get(0), 0).0
}

/// Orders two changes whose first digits are given.
#[inline]
pub(super) fn compare_changes(a: (u64, Row<'_>), b: (u64, Row<'_>), key: usize) -> Ordering {
    a.0.cmp(&b.0).then_with(|| {
        // No other digit follows one this small, of text or of a number.
        let settled = usize::from(a.0 < LONG_INTEGER);
        compare_columns(a.1, b.1, settled..key).then(a.1.diff().cmp(&b.1.diff()))
    })
}
