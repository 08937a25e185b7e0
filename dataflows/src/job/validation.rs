//! Scores labels on nodes that were withheld.

use std::path::Path;

use foldhash::HashMap;
use graphtide_algorithms::Name;
use graphtide_sinks::{Rows, Value};
use graphtide_sources::{ReadOptions, Shape};

use super::input::read_all;
use crate::engine::Anchors;
use crate::failure::Result;

/// The withheld nodes and their true labels. A node without any is judged by its seeds.
pub struct Validation(HashMap<Name, Vec<Name>>);

pub struct Accuracy {
    pub right: usize,
    /// Withheld nodes that got no row. They count as wrong.
    pub unreached: usize,
    pub judged: usize,
    /// Withheld nodes whose true label is not known.
    pub unknown: usize,
}

impl Validation {
    pub fn read(path: &Path, read: &ReadOptions) -> Result<Self> {
        let mut truth: HashMap<Name, Vec<Name>> = HashMap::default();
        read_all(path.into(), read, Shape::Ids, |records| {
            for record in records.iter() {
                truth
                    .entry(record.src.into())
                    .or_default()
                    .extend((!record.dst.is_empty()).then(|| record.dst.into()));
            }
        })?;
        Ok(Self(truth))
    }

    pub fn nodes(&self) -> impl Iterator<Item = Name> {
        self.0.keys().cloned()
    }

    /// Judges each node's highest-scoring row of `node,label,score`, which are in key order.
    pub fn score(&self, rows: &Rows, seeds: &Anchors) -> Accuracy {
        let mut best: HashMap<&Name, (f64, &str)> = HashMap::default();
        for row in rows.iter() {
            if let (Value::Text(node), Value::Text(label), Value::Float(score)) =
                (row.get(0), row.get(1), row.get(2))
                && let Some((node, _)) = self.0.get_key_value(&node.into())
                && best.get(node).is_none_or(|best| score > best.0)
            {
                best.insert(node, (score, label));
            }
        }
        let mut accuracy = Accuracy {
            right: 0,
            unreached: 0,
            judged: 0,
            unknown: 0,
        };
        for (node, stated) in &self.0 {
            let seeded = || {
                seeds
                    .payloads(node)
                    .into_iter()
                    .map(|seed| seed.label)
                    .collect()
            };
            let truth: Vec<Name> = if stated.is_empty() {
                seeded()
            } else {
                stated.clone()
            };
            if truth.is_empty() {
                accuracy.unknown += 1;
                continue;
            }
            accuracy.judged += 1;
            match best.get(node) {
                Some(&(_, label)) => accuracy.right += usize::from(truth.contains(&label.into())),
                None => accuracy.unreached += 1,
            }
        }
        accuracy
    }
}
