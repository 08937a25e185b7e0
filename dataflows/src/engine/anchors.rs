//! The anchors of one view, as a table that records change.

use std::collections::BTreeMap;

use differential_dataflow::consolidation::consolidate;
use foldhash::{HashMap, HashSet};
use graphtide_algorithms::Name;
use graphtide_sources::{Op, Record, Shape};

use super::vectors::Vectors;
use crate::views::Payload;

/// One record's claim that a node has a label. A claim without a key has the empty key.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    label: Name,
    key: Name,
}

pub struct Anchors {
    shape: Shape,
    /// Holds everything, if the shape is vectors.
    vectors: Vectors,
    claims: HashMap<Name, BTreeMap<Claim, f64>>,
    /// The node and label that each key claims.
    keys: HashMap<Name, (Name, Name)>,
    /// Nodes that the view must not see.
    withheld: HashSet<Name>,
    /// What the view knows of each node that has changed since the last `take_updates`.
    before: HashMap<Name, Vec<Payload>>,
}

impl Anchors {
    pub fn new(shape: Shape, withheld: HashSet<Name>) -> Self {
        Self {
            shape,
            vectors: Vectors::default(),
            claims: HashMap::default(),
            keys: HashMap::default(),
            withheld,
            before: HashMap::default(),
        }
    }

    /// An insert or set gives the node that label and weight. A delete without a label takes all
    /// the node's labels.
    pub fn apply(&mut self, record: Record<'_>) {
        if self.shape == Shape::Vectors {
            return self.vectors.apply(record);
        }
        let (node, key) = (
            Name::from(record.src),
            Name::from(record.key.unwrap_or_default()),
        );
        let (label, weight) = if self.shape == Shape::Ids {
            (Name::default(), 1.0)
        } else {
            (record.dst.into(), record.weight)
        };
        self.release(&key);
        match record.op {
            Op::Truncate => {
                self.keys.clear();
                for node in self.claims.keys().cloned().collect::<Vec<_>>() {
                    self.change(&node, BTreeMap::clear);
                }
            }
            Op::Delete if record.key.is_some() => {}
            Op::Delete => self.change(&node, |claims| {
                claims.retain(|claim, _| !(label.as_str().is_empty() || claim.label == label))
            }),
            Op::Insert | Op::Set => {
                if record.key.is_some() {
                    self.keys.insert(key.clone(), (node.clone(), label.clone()));
                }
                self.change(&node, |claims| {
                    _ = claims.insert(Claim { label, key }, weight)
                });
            }
        }
    }

    fn release(&mut self, key: &Name) {
        if let Some((key, (node, label))) = self.keys.remove_entry(key) {
            self.change(&node, |claims| _ = claims.remove(&Claim { label, key }));
        }
    }

    fn change(&mut self, node: &Name, change: impl FnOnce(&mut BTreeMap<Claim, f64>)) {
        if !self.before.contains_key(node) {
            self.before.insert(node.clone(), self.payloads(node));
        }
        let claims = self.claims.entry(node.clone()).or_default();
        change(claims);
        if claims.is_empty() {
            self.claims.remove(node);
        }
    }

    /// A node's labels. Where several keys claim one, the first key gives its weight.
    pub fn payloads(&self, node: &Name) -> Vec<Payload> {
        let claims = self.claims.get(node).into_iter().flatten();
        let mut payloads: Vec<_> = claims
            .map(|(claim, &weight)| Payload {
                label: claim.label.clone(),
                weight: weight.into(),
                ..Payload::default()
            })
            .collect();
        payloads.dedup_by(|later, first| later.label == first.label);
        payloads
    }

    /// Records that rebuild the table.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let claims = self.claims.iter().flat_map(|(node, claims)| {
            claims.iter().map(|(claim, &weight)| Record {
                weight,
                key: Some(claim.key.as_str()).filter(|key| !key.is_empty()),
                ..Record::new(Op::Insert, node.as_str(), claim.label.as_str())
            })
        });
        claims.chain(self.vectors.records())
    }

    /// A few of the nodes that the view sees.
    pub fn sample(&self) -> Vec<Name> {
        self.claims
            .keys()
            .chain(self.vectors.ids())
            .filter(|node| !self.withheld.contains(node))
            .take(3)
            .cloned()
            .collect()
    }

    /// The net change since the last call.
    pub fn take_updates(&mut self) -> Vec<(Name, Payload, isize)> {
        let mut updates = self.vectors.take_updates();
        for (node, old) in std::mem::take(&mut self.before)
            .into_iter()
            .filter(|(node, _)| !self.withheld.contains(node))
        {
            let new = self.payloads(&node).into_iter().map(|payload| (payload, 1));
            let mut changes = old
                .into_iter()
                .map(|payload| (payload, -1))
                .chain(new)
                .collect();
            consolidate(&mut changes);
            updates.extend(
                changes
                    .into_iter()
                    .map(|(payload, diff)| (node.clone(), payload, diff)),
            );
        }
        updates
    }
}
