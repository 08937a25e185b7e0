//! The inserts that a table starts with. They add up in any order, so they wait and are sorted in
//! at once, which is several times faster than one by one.

use graphtide_algorithms::Node;
use graphtide_algorithms::operators::{Global, Links, Partition};

use super::pairs::Pair;
use super::weight_code::encode;

/// Repeats take room only in a backlog, so it ends at this many records for each id.
const MOST_FOR_EACH_ID: usize = 64;

/// The inserts that one worker was dealt, with the first numbers of their ends.
#[derive(Default)]
pub struct Backlog {
    /// Weights past the end of their list are 1.
    batches: Vec<(Vec<Node>, Vec<f64>)>,
    records: usize,
}

impl Backlog {
    pub fn push(&mut self, ends: Vec<Node>, weights: &[f64]) {
        self.records += ends.len() / 2;
        self.batches.push((ends, weights.to_vec()));
    }

    /// Whether it may go on, on a worker that has this many `ids`.
    pub fn has_room(&self, ids: usize) -> bool {
        self.records < MOST_FOR_EACH_ID * ids + (1 << 16)
    }

    /// The inserts under the ends' final `numbers`, addressed to the owners of their pairs.
    pub fn into_links(
        self,
        numbers: Global<Node>,
        undirected: bool,
        partition: Partition,
    ) -> Links<i64> {
        let mut links = Links::new(partition);
        for (mut ends, weights) in self.batches {
            ends.iter_mut().for_each(|end| *end = numbers[*end]);
            for (at, &[src, dst]) in ends.as_chunks().0.iter().enumerate() {
                let Pair { src, dst } = Pair::new(src, dst, undirected);
                links.link(src, dst, encode(weights.get(at).copied().unwrap_or(1.0)));
            }
        }
        links
    }
}
