//! Numbers for text ids. Each id lives on one worker, chosen by its hash.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use graphtide_algorithms::operators::{
    Global, NONE, NameTable, Numbers, Partition, Peers, prefetch,
};
use graphtide_algorithms::{Name, Node};
use graphtide_sinks::order_of_ids;
use serde::{Deserialize, Serialize};

use super::words::Words;

/// No UTF-8 text holds the byte 0xff, so it pads a short id. Nor this one, so a word that starts
/// with it stands for a long id.
const LONG: u8 = 0xfe;

const EMPTY: u64 = u64::MAX;

/// Ids for one worker: a word each, and the text of those that do not fit a word.
#[derive(Serialize, Deserialize)]
struct Questions {
    #[serde(with = "graphtide_algorithms::operators::as_bytes")]
    words: Vec<u64>,
    long_text: String,
}

/// Ids that want numbers, sorted by their owners.
pub struct Inquiry {
    partition: Partition,
    questions: Vec<Questions>,
    owners: Vec<Node>,
}

impl Inquiry {
    /// With room for `count` ids.
    pub fn new(partition: Partition, count: usize) -> Self {
        let questions = (0..partition.workers()).map(|_| Questions {
            words: Vec::with_capacity(count * 9 / 8 / partition.workers()),
            long_text: String::new(),
        });
        Self {
            partition,
            questions: questions.collect(),
            owners: Vec::with_capacity(count),
        }
    }

    #[inline(always)]
    pub fn ask(&mut self, id: &str) {
        let (word, hash) = match pack(id) {
            Some(word) => (
                word,
                (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            ),
            None => (tagged(id.len() as u64), Name::fingerprint_of(id)),
        };
        let owner = self.partition.owner_of_hash(hash);
        self.questions[owner].words.push(word);
        if id.len() > 8 {
            self.questions[owner].long_text.push_str(id);
        }
        self.owners.push(owner as Node);
    }
}

pub struct Dictionary {
    partition: Partition,
    /// A short id is its own word, and a long one has its hash.
    words: Words,
    hasher: RandomState,
    pub names: NameTable,
    numbers: Numbers,
    /// Numbered since the last `take_new`.
    new: Vec<Node>,
}

/// An id of up to eight bytes as a word.
#[inline]
fn pack(id: &str) -> Option<u64> {
    let (bytes, length) = (id.as_bytes(), id.len());
    if length > 8 {
        return None;
    }
    // Two overlapping reads avoid a call to copy a handful of bytes.
    let word = match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&first), Some(&last)) => {
            u64::from(u32::from_le_bytes(first))
                | u64::from(u32::from_le_bytes(last)) << (8 * (length - 4))
        }
        _ => bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    Some(word | u64::MAX.checked_shl(8 * length as u32).unwrap_or(0))
}

fn unpack(word: u64) -> Name {
    let bytes = word.to_le_bytes();
    let length = 8 - word.leading_ones() as usize / 8;
    Name::from(str::from_utf8(&bytes[..length]).expect("packed from text"))
}

/// A word that holds `value` for a long id.
#[inline]
fn tagged(value: u64) -> u64 {
    value << 8 | u64::from(LONG)
}

impl Dictionary {
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            words: Words::new(),
            hasher: RandomState::default(),
            names: NameTable::new(partition),
            numbers: Numbers::new(partition),
            new: Vec::new(),
        }
    }

    pub fn name(&self, node: Node) -> &Name {
        &self.names[node]
    }

    /// The number of each id, in order; `NONE` for an empty one. All workers call this together.
    pub async fn numbers(&mut self, inquiry: Inquiry, peers: &Peers) -> Vec<Node> {
        let Inquiry {
            questions,
            mut owners,
            ..
        } = inquiry;
        let questions = peers.exchange(questions).await.into_iter();
        let answers = questions.map(|questions| self.answer(questions)).collect();
        let answers = peers.exchange(answers).await.into_iter();
        let mut answers: Vec<_> = answers.map(Vec::into_iter).collect();
        for owner in &mut owners {
            *owner = answers[*owner as usize]
                .next()
                .expect("an answer for each question");
        }
        owners
    }

    fn answer(
        &mut self,
        Questions {
            mut words,
            long_text,
        }: Questions,
    ) -> Vec<Node> {
        let (mut long_ids, mut unread) = (Vec::new(), long_text.as_str());
        if !unread.is_empty() {
            for word in words.iter_mut().filter(|word| **word as u8 == LONG) {
                let id;
                (id, unread) = unread.split_at((*word >> 8) as usize);
                *word = self.word_of_long(id);
                long_ids.push(id);
            }
        }
        // A long id must be compared with its likely node's name, which is two more loads away.
        let mut likely = Vec::new();
        if !long_ids.is_empty() {
            likely.extend((0..words.len()).map(|at| {
                self.words.look_ahead(&words[at..]);
                self.words.find(words[at], |_| true)
            }));
        }
        let mut long_ids = long_ids.into_iter();
        let number = |(at, &word): (usize, &u64)| {
            self.words.look_ahead(&words[at..]);
            self.names.look_ahead(likely.get(at..).unwrap_or_default());
            let long = (word as u8 == LONG).then(|| long_ids.next()).flatten();
            let fits = |node| long.is_none_or(|id| self.names[node].as_str() == id);
            match self.words.find(word, fits) {
                NONE if word != EMPTY => self.add(word, long),
                node => node,
            }
        };
        words.iter().enumerate().map(number).collect()
    }

    fn word_of_long(&self, id: &str) -> u64 {
        tagged(self.hasher.hash_one(id))
    }

    #[inline(never)]
    fn add(&mut self, word: u64, long: Option<&str>) -> Node {
        let node = self.numbers.allocate();
        self.names
            .replace(node, long.map_or_else(|| unpack(word), Name::from));
        self.words.insert(word, node);
        self.new.push(node);
        node
    }

    /// How many ids this worker has numbered since the last `take_new`.
    pub fn count_new(&self) -> usize {
        self.new.len()
    }

    /// Numbers the ids again, in their own order, and returns the new number for each old one of
    /// any worker. No id may have been given out or freed. All workers call this together.
    ///
    /// Ids that are close are often linked, so neighbours come to share cache lines. Rows also
    /// leave the views in order.
    pub async fn renumber(&mut self, peers: &Peers) -> Global<Node> {
        let partition = self.partition;
        let names = std::mem::replace(&mut self.names, NameTable::new(partition)).into_names();
        let mut own = vec![NONE; self.new.len()];
        let order: Vec<_> = order_of_ids(own.len(), |slot| names[slot].as_str()).collect();
        for (at, (&slot, &node)) in order.iter().zip(&self.new).enumerate() {
            if let Some(&far) = order.get(at + 24) {
                prefetch(&names, far);
                prefetch(&own, far);
                names[order[at + 12]].prefetch();
            }
            // The copies of long names come to lie in order too.
            self.names.replace(node, names[slot].clone());
            own[slot] = node;
        }
        drop((names, order));
        let pooled = peers.pooled(own).await;
        let mut numbers = Global::new(NONE);
        numbers.cover(pooled.len() as Node);
        for (worker, own) in (0..).zip(pooled.lists()) {
            let old = (worker..).step_by(partition.workers());
            old.zip(own).for_each(|(old, &new)| numbers[old] = new);
        }
        self.words.renumber(|old| numbers[old]);
        numbers
    }

    pub fn take_new(&mut self) -> Vec<Node> {
        std::mem::take(&mut self.new)
    }

    /// Forgets an id. Call it only as an epoch closes: views take epochs in order, so they retract
    /// the number before they meet it again.
    pub fn free(&mut self, node: Node) {
        let name = self.names.replace(node, Name::default());
        let word = pack(name.as_str()).unwrap_or_else(|| self.word_of_long(name.as_str()));
        self.words.remove(word, node);
        self.numbers.release(node);
        self.numbers.recycle();
    }
}

#[cfg(test)]
mod tests {
    use super::{pack, unpack};

    #[test]
    fn short_ids_survive_packing() {
        for id in ["7", "007", "a\0", "\0\0\0\0", "héllo", "12345678"] {
            assert_eq!(unpack(pack(id).unwrap()).as_str(), id);
        }
        assert_eq!(pack("123456789"), None);
    }
}
