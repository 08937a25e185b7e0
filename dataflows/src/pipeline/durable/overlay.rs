//! Bridges the rows that were published before a restart and those that the views hold after it.
//!
//! Recomputed scores are as right as the stored ones, but seldom the same. Publishing nothing is
//! correct, yet each later retraction must then repeat the row that the sinks have.

use foldhash::HashMap;
use graphtide_sinks::{Row, Rows, Schema, Value, compare_keys};

pub struct Overlay {
    schema: Schema,
    /// By key, published scores that are close enough to stand until the key next changes.
    standing: HashMap<Vec<u8>, f64>,
    /// The other differences, as changes to the published rows.
    owed: Rows,
}

impl Overlay {
    pub fn none(schema: Schema) -> Self {
        Self {
            standing: HashMap::default(),
            owed: Rows::new(&schema),
            schema,
        }
    }

    /// Both tables are sorted. A score stands if it is within `tolerance` of the computed one.
    pub fn new(schema: Schema, published: &Rows, computed: &Rows, tolerance: f64) -> Self {
        let mut overlay = Self::none(schema);
        let key = overlay.schema.key;
        let (mut published, mut computed) =
            (published.iter().peekable(), computed.iter().peekable());
        loop {
            let order = match (published.peek(), computed.peek()) {
                (None, None) => return overlay,
                (Some(old), Some(new)) if old.values().eq(new.values()) => {
                    _ = (published.next(), computed.next());
                    continue;
                }
                (Some(&old), Some(&new)) => compare_keys(old, new, key),
                (old, new) => new.is_some().cmp(&old.is_some()),
            };
            let (old, new) = (
                published.next_if(|_| order.is_le()),
                computed.next_if(|_| order.is_ge()),
            );
            if let Some((old, new)) = old.zip(new)
                && let Some(score) = overlay.close_score(old, new, tolerance)
            {
                overlay.standing.insert(key_bytes(old, key), score);
                continue;
            }
            old.into_iter()
                .for_each(|old| overlay.owed.push(&old.values().collect::<Vec<_>>(), -1));
            new.into_iter().for_each(|new| overlay.owed.push_row(new));
        }
    }

    /// The old score, if the rows differ in nothing else and in that only slightly.
    fn close_score(&self, old: Row<'_>, new: Row<'_>, tolerance: f64) -> Option<f64> {
        let column = self.schema.score?;
        let (Value::Float(was), Value::Float(is)) = (old.get(column), new.get(column)) else {
            return None;
        };
        let rest_agrees = old
            .values()
            .zip(new.values())
            .enumerate()
            .all(|(at, (old, new))| at == column || old == new);
        (rest_agrees && (was - is).abs() <= tolerance * was.abs().min(is.abs())).then_some(was)
    }

    /// Turns the view's `changes` into changes to the published rows. What is owed goes out with
    /// the first that there are, or when the view's input has changed.
    pub fn translate(&mut self, changes: Rows, input_changed: bool) -> Rows {
        if changes.is_empty() && !input_changed || self.standing.is_empty() && self.owed.is_empty()
        {
            return changes;
        }
        let mut all = std::mem::replace(&mut self.owed, Rows::new(&self.schema));
        if changes.is_empty() {
            return all;
        }
        for change in changes.iter() {
            let standing = (change.diff() < 0)
                .then(|| self.standing.remove(&key_bytes(change, self.schema.key)))
                .flatten();
            match standing.zip(self.schema.score) {
                Some((score, column)) => {
                    let mut values: Vec<_> = change.values().collect();
                    values[column] = Value::Float(score);
                    all.push(&values, -1);
                }
                None => all.push_row(change),
            }
        }
        all.sort(&self.schema);
        self.net(&all)
    }

    /// Drops each retraction and insertion of the same row from sorted changes.
    fn net(&self, changes: &Rows) -> Rows {
        let mut net = Rows::new(&self.schema);
        let changes: Vec<_> = changes.iter().collect();
        for same_key in changes.chunk_by(|&a, &b| compare_keys(a, b, self.schema.key).is_eq()) {
            let mut left: Vec<Row<'_>> = Vec::new();
            for &change in same_key {
                match left.iter().position(|other| {
                    other.diff() != change.diff() && other.values().eq(change.values())
                }) {
                    Some(opposite) => _ = left.remove(opposite),
                    None => left.push(change),
                }
            }
            left.into_iter().for_each(|change| net.push_row(change));
        }
        net
    }
}

fn key_bytes(row: Row<'_>, key: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    for value in row.values().take(key) {
        match value {
            // No text holds the byte that ends it.
            Value::Text(text) => bytes.extend(text.bytes().chain([0xff])),
            Value::Integer(number) => bytes.extend(number.to_le_bytes()),
            Value::Float(number) => bytes.extend(number.to_le_bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use graphtide_sinks::{Column, Kind};

    use super::*;

    type Scores = BTreeMap<String, f64>;

    fn schema() -> Schema {
        Schema {
            columns: vec![
                Column::new("node", Kind::Text),
                Column::new("score", Kind::Float),
            ],
            key: 1,
            cluster: None,
            score: Some(1),
        }
    }

    fn changes(old: &Scores, new: &Scores) -> Rows {
        let mut rows = Rows::new(&schema());
        for (from, other, diff) in [(old, new, -1), (new, old, 1)] {
            for (node, &score) in from
                .iter()
                .filter(|(node, score)| other.get(*node) != Some(score))
            {
                rows.push(&[Value::Text(node), Value::Float(score)], diff);
            }
        }
        rows.sort(&schema());
        rows
    }

    #[test]
    fn sinks_only_see_retractions_of_what_they_have() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || -> Scores {
            let score = |node: u8| {
                Some((
                    node.to_string(),
                    random.choice([None, Some(1.0), Some(1.0005), Some(2.0)])??,
                ))
            };
            (0..6).filter_map(score).collect()
        };
        for _ in 0..500 {
            let (mut published, mut computed) = (draw(), draw());
            let table = |scores| changes(&Scores::new(), scores);
            let mut overlay = Overlay::new(schema(), &table(&published), &table(&computed), 1e-3);
            assert!(overlay.translate(Rows::new(&schema()), false).is_empty());
            for _ in 0..3 {
                let (next, before) = (draw(), published.clone());
                let sent = overlay.translate(changes(&computed, &next), true);
                for row in sent.iter() {
                    let (Value::Text(node), Value::Float(score)) = (row.get(0), row.get(1)) else {
                        unreachable!()
                    };
                    match row.diff() {
                        1 => assert_eq!(published.insert(node.into(), score), None),
                        _ => assert_eq!(published.remove(node), Some(score)),
                    }
                }
                assert_eq!(sent, changes(&before, &published));
                computed = next;
                assert!(published.keys().eq(computed.keys()));
                assert!(
                    published
                        .values()
                        .zip(computed.values())
                        .all(|(a, b)| (a - b).abs() < 1e-3)
                );
            }
        }
    }
}
