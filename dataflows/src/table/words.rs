//! A hash table from words to nodes, whose look-ups can be started ahead of need.
//!
//! A large graph's ids do not fit the cache, and no library table can prefetch.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use graphtide_algorithms::Node;
use graphtide_algorithms::operators::{NONE, prefetch};

#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
struct Entry {
    word: u64,
    node: Node,
}

const VACANT: Entry = Entry {
    word: 0,
    node: NONE,
};

/// Open addressing with linear probing. Several nodes may share a word.
pub struct Words {
    /// A power of two of them, at most three quarters full.
    entries: Vec<Entry>,
    count: usize,
    hasher: RandomState,
}

impl Words {
    pub fn new() -> Self {
        Self {
            entries: vec![VACANT; 64],
            count: 0,
            hasher: RandomState::default(),
        }
    }

    /// The high bits of the hash, so that growing keeps the order and writes in sequence.
    #[inline]
    fn home(&self, word: u64) -> usize {
        let hash = self
            .hasher
            .hash_one(word)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> (self.entries.len().leading_zeros() + 1)) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        (at + 1) & (self.entries.len() - 1)
    }

    /// Starts the look-up of one of the `upcoming` words, ahead of its turn.
    #[inline]
    pub fn look_ahead(&self, upcoming: &[u64]) {
        if let Some(&word) = upcoming.get(16) {
            prefetch(&self.entries, self.home(word));
        }
    }

    /// The position of the entry for `word` that `fits`, or else of the vacancy for it.
    #[inline]
    fn probe(&self, word: u64, fits: impl Fn(Node) -> bool) -> usize {
        let mut at = self.home(word);
        loop {
            let entry = self.entries[at];
            if entry.node == NONE || entry.word == word && fits(entry.node) {
                return at;
            }
            at = self.after(at);
        }
    }

    /// The node of `word` that `fits`, or `NONE`.
    #[inline]
    pub fn find(&self, word: u64, fits: impl Fn(Node) -> bool) -> Node {
        self.entries[self.probe(word, fits)].node
    }

    pub fn insert(&mut self, word: u64, node: Node) {
        self.count += 1;
        if self.count * 4 > self.entries.len() * 3 {
            let larger = vec![VACANT; 2 * self.entries.len()];
            let entries = std::mem::replace(&mut self.entries, larger).into_iter();
            entries
                .filter(|entry| entry.node != NONE)
                .for_each(|entry| self.place(entry));
        }
        self.place(Entry { word, node });
    }

    #[inline]
    fn place(&mut self, entry: Entry) {
        let at = self.probe(entry.word, |_| false);
        self.entries[at] = entry;
    }

    /// Removes an entry that is there, and closes the gap so that no probe ends early.
    pub fn remove(&mut self, word: u64, node: Node) {
        let mut gap = self.probe(word, |other| other == node);
        let (mut at, mask) = (self.after(gap), self.entries.len() - 1);
        while self.entries[at].node != NONE {
            let strayed = at.wrapping_sub(self.home(self.entries[at].word)) & mask;
            if strayed >= at.wrapping_sub(gap) & mask {
                (self.entries[gap], gap) = (self.entries[at], at);
            }
            at = self.after(at);
        }
        self.entries[gap] = VACANT;
        self.count -= 1;
    }

    /// Replaces each node by `new`, which must keep `NONE`.
    pub fn renumber(&mut self, new: impl Fn(Node) -> Node) {
        self.entries
            .iter_mut()
            .for_each(|entry| entry.node = new(entry.node));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::{NONE, Words};

    #[test]
    fn follows_a_set_through_growth_and_removals() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut words, mut expected) = (Words::new(), BTreeSet::new());
        for step in 0..20_000 {
            let node = random.u32(..10 + step / 8);
            let word = u64::from(node / 3);
            let found = words.find(word, |other| other == node);
            if expected.insert(node) {
                assert_eq!(found, NONE);
                words.insert(word, node);
            } else {
                assert_eq!(found, node);
                words.remove(word, node);
                expected.remove(&node);
            }
        }
    }
}
