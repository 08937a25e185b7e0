//! Where to resume a source.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::file::FilePosition;

/// Where to resume each file or partition of one source. The default is the very start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Positions {
    pub(crate) files: BTreeMap<String, FilePosition>,
    pub(crate) topics: BTreeMap<String, TopicPosition>,
    /// Whether the source has ever given a good record.
    pub(crate) proven: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TopicPosition {
    /// How many partitions the topic had at first. Later ones are read from their beginning.
    pub first_partitions: i32,
    /// The next offset to read in each partition.
    pub offsets: BTreeMap<i32, i64>,
    /// The last message read from each partition that has given any.
    pub landmarks: BTreeMap<i32, Landmark>,
}

/// Enough of a message to know it again. A recreated topic has another at its offset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Landmark {
    pub offset: i64,
    pub millis: Option<i64>,
    pub bytes: usize,
}

impl Positions {
    /// Takes on the positions of a later batch. Batches of different processes may come in any order.
    pub fn merge(&mut self, later: &Positions) {
        self.files.extend(
            later
                .files
                .iter()
                .map(|(name, position)| (name.clone(), *position)),
        );
        for (topic, later) in &later.topics {
            let known = self
                .topics
                .entry(topic.clone())
                .or_insert_with(|| later.clone());
            known.first_partitions = known.first_partitions.min(later.first_partitions);
            known.offsets.extend(&later.offsets);
            known.landmarks.extend(&later.landmarks);
        }
        self.proven |= later.proven;
    }

    /// Whether there is no position at all.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.topics.is_empty()
    }
}
