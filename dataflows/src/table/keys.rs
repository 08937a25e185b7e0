//! Keyed records: each key of a source is one parallel edge.

use foldhash::HashMap;
use graphtide_algorithms::Name;
use graphtide_algorithms::operators::Outbox;
use serde::{Deserialize, Serialize};

use super::dump;
use super::expiry::Expiry;
use super::pairs::Pair;
use crate::blueprint::SourceId;

pub type Key = (SourceId, Name);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct KeyedEdge {
    pub pair: Pair,
    pub weight: f64,
    /// `None` if it never expires.
    pub time: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub enum KeyChange {
    Put(Key, KeyedEdge),
    Delete(Key),
    Truncate(SourceId),
}

/// A key's weight to add to a pair or retract from it, for the pair's owner.
pub type Contributions = Outbox<Vec<(Pair, f64, isize)>>;

/// The keys that one worker owns.
#[derive(Default)]
pub struct Keys {
    edges: HashMap<Key, KeyedEdge>,
    expiry: Expiry<(Key, i64)>,
}

fn contribute(edge: KeyedEdge, diff: isize, contributions: &mut Contributions) {
    contributions.send(edge.pair.src, (edge.pair, edge.weight, diff));
}

impl Keys {
    /// Applies a change, and says whether it deleted a key that was not there.
    pub fn apply(&mut self, change: KeyChange, contributions: &mut Contributions) -> bool {
        match change {
            KeyChange::Put(key, edge) => {
                let timed_key = edge.time.map(|time| (key.clone(), time));
                let old = self.edges.insert(key, edge);
                if let Some(timed_key) =
                    timed_key.filter(|_| old.is_none_or(|old| old.time != edge.time))
                {
                    self.expiry.push(timed_key.1, timed_key);
                }
                old.into_iter()
                    .for_each(|old| contribute(old, -1, contributions));
                contribute(edge, 1, contributions);
                false
            }
            KeyChange::Delete(key) => self
                .edges
                .remove(&key)
                .map(|old| contribute(old, -1, contributions))
                .is_none(),
            KeyChange::Truncate(source) => {
                let dropped = self.edges.extract_if(|key, _| key.0 == source);
                dropped.for_each(|(_, old)| contribute(old, -1, contributions));
                false
            }
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = dump::Entry<'_>> {
        self.edges
            .iter()
            .map(|(key, &KeyedEdge { pair, weight, time })| dump::Entry {
                pair,
                weight,
                time,
                key: Some(key),
            })
    }

    /// Drops the keys whose time is not after `horizon`.
    pub fn expire(&mut self, horizon: i64, contributions: &mut Contributions) {
        let is_current = |edges: &HashMap<Key, KeyedEdge>, (key, time): &(Key, i64)| {
            edges.get(key).is_some_and(|edge| edge.time == Some(*time))
        };
        while let Some(entry) = self.expiry.pop(horizon) {
            if is_current(&self.edges, &entry) {
                self.apply(KeyChange::Delete(entry.0), contributions);
            }
        }
        self.expiry.sweep(|entry| is_current(&self.edges, entry));
    }
}
