//! Sorted rows that an epoch changes without disturbing any reader.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use graphtide_sinks::{Column, Kind, Row, Rows, Schema, Value, compare_keys};

/// A run is merged into the one before it unless that is this many times as long.
const GROWTH: usize = 4;

/// Immutable sorted runs of changes, oldest and longest first. A clone shares them, and so is a
/// snapshot that costs a few pointers.
#[derive(Clone)]
pub struct Index {
    schema: Arc<Schema>,
    runs: Vec<Arc<Rows>>,
    len: usize,
}

impl Index {
    pub fn new(schema: Schema) -> Self {
        Self {
            schema: Arc::new(schema),
            runs: Vec::new(),
            len: 0,
        }
    }

    /// An index whose rows are all key.
    pub fn of(kinds: impl IntoIterator<Item = Kind>) -> Self {
        let columns: Vec<_> = kinds
            .into_iter()
            .map(|kind| Column::new("", kind))
            .collect();
        Self::new(Schema {
            key: columns.len(),
            columns,
            cluster: None,
            score: None,
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Applies one epoch's changes, which are sorted and net.
    pub fn apply(&mut self, changes: Arc<Rows>) {
        if changes.is_empty() {
            return;
        }
        let growth = changes.iter().map(|row| isize::from(row.diff())).sum();
        self.len = self.len.saturating_add_signed(growth);
        let mut newer = changes;
        while let Some(older) = self.runs.pop_if(|older| older.len() < GROWTH * newer.len()) {
            newer = Arc::new(self.merge(&older, &newer));
        }
        if !newer.is_empty() {
            self.runs.push(newer);
        }
    }

    /// Applies the net changes that `fill` pushes, in any order.
    pub fn change(&mut self, fill: impl FnOnce(&mut Rows)) {
        let mut changes = Rows::new(&self.schema);
        fill(&mut changes);
        changes.sort(&self.schema);
        self.apply(Arc::new(changes));
    }

    /// Two runs as one. An insertion and its later retraction cancel.
    fn merge(&self, older: &Rows, newer: &Rows) -> Rows {
        let mut merged = Rows::new(&self.schema);
        let mut older = older.iter().peekable();
        for new in newer.iter() {
            let mut is_cancelled = false;
            while let Some(&old) = older.peek() {
                match compare_keys(old, new, self.schema.key) {
                    Ordering::Greater => break,
                    Ordering::Equal if old.diff() > 0 && new.diff() < 0 => is_cancelled = true,
                    _ => merged.push_row(old),
                }
                older.next();
            }
            if !is_cancelled {
                merged.push_row(new);
            }
        }
        older.for_each(|old| merged.push_row(old));
        merged
    }

    /// The rows that start with `prefix`, in order.
    pub fn with_prefix(&self, prefix: &[Value<'_>]) -> Scan<'_> {
        self.scan(prefix, prefix.len())
    }

    /// The rows from `start` on, for as long as they share its first `shared` columns.
    pub fn scan(&self, start: &[Value<'_>], shared: usize) -> Scan<'_> {
        let blank = |column: &Column| match column.kind {
            Kind::Text => Value::Text(""),
            Kind::Integer => Value::Integer(0),
            Kind::Float => Value::Float(0.0),
        };
        let rest = self.schema.columns[start.len()..].iter().map(blank);
        let mut probe = Rows::new(&self.schema);
        probe.push(&start.iter().copied().chain(rest).collect::<Vec<_>>(), 1);
        let probe = probe.row(0);
        let ranges = self.runs.iter().map(|run| {
            let first = partition_point(run, |row| compare_keys(row, probe, start.len()).is_lt());
            let end = partition_point(run, |row| compare_keys(row, probe, shared).is_le());
            (&**run, first..end)
        });
        Scan {
            ranges: ranges.collect(),
            key: self.schema.key,
        }
    }
}

fn partition_point(rows: &Rows, is_before: impl Fn(Row<'_>) -> bool) -> usize {
    let (mut low, mut high) = (0, rows.len());
    while low < high {
        let middle = low.midpoint(high);
        if is_before(rows.row(middle)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// The current rows of a range. Of the changes to a key, the newest run's last one holds.
pub struct Scan<'a> {
    ranges: Vec<(&'a Rows, Range<usize>)>,
    key: usize,
}

impl<'a> Iterator for Scan<'a> {
    type Item = Row<'a>;

    fn next(&mut self) -> Option<Row<'a>> {
        loop {
            self.ranges.retain(|(_, range)| !range.is_empty());
            let heads = self.ranges.iter().map(|(run, range)| run.row(range.start));
            let mut latest = heads.min_by(|a, b| compare_keys(*a, *b, self.key))?;
            for &mut (run, ref mut range) in &mut self.ranges {
                while range.start < range.end
                    && compare_keys(run.row(range.start), latest, self.key).is_eq()
                {
                    latest = run.row(range.start);
                    range.start += 1;
                }
            }
            if latest.diff() > 0 {
                return Some(latest);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn every_snapshot_keeps_the_rows_of_its_epoch() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut schema = Index::of([Kind::Integer; 3]).schema().clone();
        schema.key = 2;
        let (mut index, mut expected) = (Index::new(schema), BTreeMap::new());
        let mut snapshots = Vec::new();
        for _ in 0..300 {
            let before = expected.clone();
            for _ in 0..if random.u8(..20) == 0 { 300 } else { 5 } {
                let key = (random.i64(..0) % 20, random.i64(0..20));
                match random.i64(0..4) {
                    0 => expected.remove(&key),
                    value => expected.insert(key, value),
                };
            }
            index.change(|rows| {
                for (these, others, diff) in [(&before, &expected, -1), (&expected, &before, 1)] {
                    let differing = these
                        .iter()
                        .filter(|(key, value)| others.get(key) != Some(value));
                    differing.for_each(|(key, &value)| {
                        rows.push(&[key.0, key.1, value].map(Value::Integer), diff)
                    });
                }
            });
            assert!(index.runs.iter().map(|run| run.len()).sum::<usize>() <= 2 * 400);
            snapshots.push((index.clone(), expected.clone()));
        }
        for (index, expected) in snapshots {
            assert_eq!(index.len(), expected.len());
            let found = |scan: Scan<'_>| {
                scan.map(|row| row.values().map(|value| format!("{value:?}")).collect())
                    .collect::<Vec<String>>()
            };
            let wanted = |range| {
                expected
                    .range(range)
                    .map(|(key, value): (&(i64, i64), _)| {
                        format!("Integer({})Integer({})Integer({value})", key.0, key.1)
                    })
                    .collect::<Vec<_>>()
            };
            assert_eq!(found(index.with_prefix(&[])), wanted((-99, 0)..(1, 0)));
            assert_eq!(
                found(index.scan(&[-3, 7].map(Value::Integer), 1)),
                wanted((-3, 7)..(-2, 0))
            );
        }
    }
}
