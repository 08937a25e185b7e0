//! The points or features of one view, as a table that records change.

use differential_dataflow::consolidation::consolidate_updates;
use foldhash::HashMap;
use graphtide_algorithms::{Name, Vector};
use graphtide_sources::{Op, Record};

use crate::views::Payload;

/// Each id has one vector, from the last record that named it.
#[derive(Default)]
pub struct Vectors {
    /// With the key of that record, if it had one.
    vectors: HashMap<Name, (Vector, Option<Name>)>,
    /// The id that each key stands for.
    keys: HashMap<Name, Name>,
    /// The greatest integer id so far. A record without an id gets the next.
    last_number: Option<(u64, Name)>,
    /// The changes since the last `take_updates`. Those of one id may cancel.
    updates: Vec<(Name, Payload, isize)>,
    /// How many were left when they were last made net.
    net_updates: usize,
}

impl Vectors {
    pub fn apply(&mut self, record: Record<'_>) {
        if record.op == Op::Truncate {
            for id in self.vectors.keys().cloned().collect::<Vec<_>>() {
                self.set(id, None);
            }
            self.last_number = None;
            return;
        }
        let key = record.key.map(Name::from);
        if let Some(id) = key.as_ref().and_then(|key| self.keys.get(key)) {
            self.set(id.clone(), None);
        }
        if record.op == Op::Delete && key.is_some() {
            return;
        }
        let next = self.last_number.as_ref().map_or(0, |last| last.0 + 1);
        let id = match record.src {
            "" => u32::try_from(next).map_or_else(|_| next.to_string().as_str().into(), Name::from),
            id => Name::from(id),
        };
        if (next..1 << 63).contains(&id.rank()) {
            self.last_number = Some((id.rank(), id.clone()));
        }
        self.set(
            id,
            (record.op != Op::Delete).then(|| (record.vector.into(), key)),
        );
    }

    fn set(&mut self, id: Name, entry: Option<(Vector, Option<Name>)>) {
        let old = match entry.clone() {
            Some(entry) => self.vectors.insert(id.clone(), entry),
            None => self.vectors.remove(&id),
        };
        for (entry, diff) in [(old, -1), (entry, 1)] {
            let Some((vector, key)) = entry else { continue };
            match key {
                Some(key) if diff > 0 => _ = self.keys.insert(key, id.clone()),
                Some(key) => _ = self.keys.remove(&key),
                None => {}
            }
            let payload = Payload {
                vector,
                ..Payload::default()
            };
            self.updates.push((id.clone(), payload, diff));
        }
        // A long history in one epoch must not pile up.
        if self.updates.len() > 4 * self.vectors.len() + self.net_updates * 2 + 1024 {
            self.consolidate();
        }
    }

    fn consolidate(&mut self) {
        consolidate_updates(&mut self.updates);
        self.net_updates = self.updates.len();
    }

    /// Records that rebuild the table. The first keeps the numbering going.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let numbering = self.last_number.iter();
        let numbering = numbering.map(|last| Record::new(Op::Delete, last.1.as_str(), ""));
        numbering.chain(self.vectors.iter().map(|(id, (vector, key))| Record {
            vector,
            key: key.as_ref().map(Name::as_str),
            ..Record::new(Op::Insert, id.as_str(), "")
        }))
    }

    pub fn ids(&self) -> impl Iterator<Item = &Name> {
        self.vectors.keys()
    }

    /// The net change since the last call.
    pub fn take_updates(&mut self) -> Vec<(Name, Payload, isize)> {
        if self.updates.iter().any(|update| update.2 < 0) {
            self.consolidate();
        }
        self.net_updates = 0;
        std::mem::take(&mut self.updates)
    }
}
