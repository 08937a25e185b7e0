//! Change records, one at a time and in columnar batches.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What a record does to its edge.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// Adds the weight to the edge.
    #[default]
    Insert,
    /// Replaces the edge's weight.
    Set,
    /// Drops the edge, or the key's edge if the record has a key.
    Delete,
    /// Drops every edge of this source. It has no ends and no key.
    Truncate,
}

/// One change, with type prefixes and the weight scale applied.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Record<'a> {
    /// What to do.
    pub op: Op,
    /// The first end, a seed's node, or an id. Empty in a keyed delete.
    pub src: &'a str,
    /// The second end or a label. Empty in a keyed delete.
    pub dst: &'a str,
    /// The weight, 1 if the record has none.
    pub weight: f64,
    /// Which parallel edge this is. Never empty.
    pub key: Option<&'a str>,
    /// Microseconds since 1970.
    pub time: Option<i64>,
    /// The numbers of a point, or a node's features.
    pub vector: &'a [f32],
}

impl<'a> Record<'a> {
    /// A record of weight 1 with no key and no time.
    pub fn new(op: Op, src: &'a str, dst: &'a str) -> Self {
        Self {
            op,
            src,
            dst,
            weight: 1.0,
            key: None,
            time: None,
            vector: &[],
        }
    }
}

const NO_TIME: i64 = i64::MIN;

/// Records in source order, stored by column. A batch holds under 4 GiB of text.
///
/// Every column but `ends` stops after its last value that is not the default, so a column that
/// is never used stays empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    /// Each record's key, src and dst, back to back.
    text: String,
    /// Where each record's src and dst end in `text`.
    ends: Vec<[u32; 2]>,
    key_lengths: Vec<u32>,
    ops: Vec<Op>,
    weights: Vec<f64>,
    times: Vec<i64>,
    /// The vectors back to back, and where each ends.
    values: Vec<f32>,
    vector_ends: Vec<usize>,
}

impl Records {
    /// The number of records.
    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no records.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Whether any record has a key.
    pub fn has_keys(&self) -> bool {
        !self.key_lengths.is_empty()
    }

    /// Whether any record has a time.
    pub fn has_times(&self) -> bool {
        !self.times.is_empty()
    }

    /// Whether every record is an insert without a key.
    pub fn only_adds(&self) -> bool {
        self.ops.is_empty() && !self.has_keys()
    }

    /// The records' weights, as far as the last that is not 1.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Visits each record's src and then its dst, in order.
    #[inline]
    pub fn for_each_end(&self, mut visit: impl FnMut(&str)) {
        let mut start = 0;
        for (index, &[src_end, dst_end]) in self.ends.iter().enumerate() {
            start += self.key_lengths.get(index).unwrap_or(&0);
            visit(&self.text[start as usize..src_end as usize]);
            visit(&self.text[src_end as usize..dst_end as usize]);
            start = dst_end;
        }
    }

    /// The record at `index`. Panics if there is none.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Record<'_> {
        let start = index
            .checked_sub(1)
            .map_or(0, |before| self.ends[before][1] as usize);
        let [src_end, dst_end] = self.ends[index].map(|end| end as usize);
        let key_end = start
            + self
                .key_lengths
                .get(index)
                .map_or(0, |&length| length as usize);
        Record {
            op: self.ops.get(index).copied().unwrap_or_default(),
            src: &self.text[key_end..src_end],
            dst: &self.text[src_end..dst_end],
            weight: self.weights.get(index).copied().unwrap_or(1.0),
            key: (key_end > start).then(|| &self.text[start..key_end]),
            time: self
                .times
                .get(index)
                .copied()
                .filter(|&time| time != NO_TIME),
            vector: self.vector_ends.get(index).map_or(&[], |&end| {
                let start = index
                    .checked_sub(1)
                    .map_or(0, |before| self.vector_ends[before]);
                &self.values[start..end]
            }),
        }
    }

    /// The records in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Record<'_>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Appends a record.
    #[inline]
    pub fn push(&mut self, record: Record<'_>) {
        self.push_prefixed(record, ["", ""]);
    }

    /// A copy of the records in `range`.
    pub fn slice(&self, range: Range<usize>) -> Records {
        range.map(|index| self.get(index)).collect()
    }

    pub(crate) fn reserve(&mut self, records: usize, text_bytes: usize) {
        self.ends.reserve(records);
        self.text.reserve(text_bytes);
    }

    /// Appends a record, writing a prefix before each of its ends.
    #[inline(always)]
    pub(crate) fn push_prefixed(&mut self, record: Record<'_>, prefixes: [&str; 2]) {
        let index = self.len();
        let key = record.key.unwrap_or_default();
        store(&mut self.key_lengths, index, key.len() as u32, 0);
        store(&mut self.ops, index, record.op, Op::Insert);
        store(&mut self.weights, index, record.weight, 1.0);
        store(
            &mut self.times,
            index,
            record.time.unwrap_or(NO_TIME),
            NO_TIME,
        );
        if !record.vector.is_empty() {
            self.vector_ends.resize(index, self.values.len());
            self.values.extend_from_slice(record.vector);
            self.vector_ends.push(self.values.len());
        }
        if !key.is_empty() {
            self.text.push_str(key);
        }
        let src_end = self.push_id(prefixes[0], record.src);
        let dst_end = self.push_id(prefixes[1], record.dst);
        self.ends.push([src_end, dst_end]);
    }

    #[inline(always)]
    fn push_id(&mut self, prefix: &str, id: &str) -> u32 {
        if !prefix.is_empty() && !id.is_empty() {
            self.text.push_str(prefix);
        }
        self.text.push_str(id);
        u32::try_from(self.text.len()).expect("a batch holds under 4 GiB of text")
    }
}

#[inline(always)]
fn store<T: Copy + PartialEq>(column: &mut Vec<T>, index: usize, value: T, default: T) {
    if value != default {
        if column.len() < index {
            column.resize(index, default);
        }
        column.push(value);
    }
}

impl<'a> Extend<Record<'a>> for Records {
    fn extend<I: IntoIterator<Item = Record<'a>>>(&mut self, records: I) {
        records.into_iter().for_each(|record| self.push(record));
    }
}

impl<'a> FromIterator<Record<'a>> for Records {
    fn from_iter<I: IntoIterator<Item = Record<'a>>>(records: I) -> Self {
        let mut batch = Self::default();
        batch.extend(records);
        batch
    }
}
