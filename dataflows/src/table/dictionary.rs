//! Numbers for text ids. Each id lives on one worker, chosen by its hash.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use graphtide_algorithms::operators::{NONE, NameTable, Numbers, Partition, Peers};
use graphtide_algorithms::{Name, Node};
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

/// No UTF-8 text holds this byte, so it can pad a short id.
const PADDING: u8 = 0xff;
/// Nor this one, so a word that starts with it can give the length of a long id.
const LONG: u8 = 0xfe;

/// Ids for one worker: a word each, and the text of those that do not fit a word.
#[derive(Serialize, Deserialize)]
struct Questions {
    words: Vec<u64>,
    long_text: String,
}

pub struct Dictionary {
    partition: Partition,
    short: HashMap<u64, Node>,
    /// Each with 32 bits of its hash, which spares reading names to grow or to reject a near miss.
    long: HashTable<(u32, Node)>,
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
    let length = bytes.iter().position(|&byte| byte == PADDING).unwrap_or(8);
    Name::from(str::from_utf8(&bytes[..length]).expect("packed from text"))
}

/// Fills the 64 bits that the table wants.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Dictionary {
    pub fn new(partition: Partition) -> Self {
        let (short, long, hasher, new) = Default::default();
        Self {
            partition,
            short,
            long,
            hasher,
            names: NameTable::new(partition),
            numbers: Numbers::new(partition),
            new,
        }
    }

    pub fn name(&self, node: Node) -> &Name {
        &self.names[node]
    }

    /// The number of each of `count` ids, in order; `NONE` for an empty one. All workers call this together.
    pub async fn numbers<'a>(
        &mut self,
        count: usize,
        ids: impl Iterator<Item = &'a str>,
        peers: &Peers,
    ) -> Vec<Node> {
        let mut questions: Vec<_> = (0..self.partition.workers())
            .map(|_| Questions {
                words: Vec::with_capacity(count * 9 / 8 / self.partition.workers()),
                long_text: String::new(),
            })
            .collect();
        let mut numbers = Vec::with_capacity(count);
        ids.for_each(|id| {
            let (word, hash) = match pack(id) {
                Some(word) => (
                    word,
                    (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15),
                ),
                None => (
                    (id.len() as u64) << 8 | u64::from(LONG),
                    Name::fingerprint_of(id),
                ),
            };
            let owner = self.partition.owner_of_hash(hash);
            questions[owner].words.push(word);
            if id.len() > 8 {
                questions[owner].long_text.push_str(id);
            }
            numbers.push(owner as Node);
        });
        let answers = peers
            .exchange(questions)
            .await
            .iter()
            .map(|questions| self.answer(questions))
            .collect();
        let mut answers: Vec<_> = peers
            .exchange(answers)
            .await
            .into_iter()
            .map(Vec::into_iter)
            .collect();
        for number in &mut numbers {
            *number = answers[*number as usize]
                .next()
                .expect("an answer for each question");
        }
        numbers
    }

    fn answer(&mut self, questions: &Questions) -> Vec<Node> {
        let mut long_text = questions.long_text.as_str();
        let number = |&word: &u64| match word {
            u64::MAX => NONE,
            _ if word as u8 == LONG => {
                let id;
                (id, long_text) = long_text.split_at((word >> 8) as usize);
                self.number_of_long(id)
            }
            _ => self.short.get(&word).copied().unwrap_or_else(|| {
                let node = self.add(unpack(word));
                self.short.insert(word, node);
                node
            }),
        };
        questions.words.iter().map(number).collect()
    }

    fn number_of_long(&mut self, id: &str) -> Node {
        let hash = self.hasher.hash_one(id) as u32;
        let found = self.long.find(spread(hash), |entry| {
            entry.0 == hash && self.names[entry.1].as_str() == id
        });
        found.map(|entry| entry.1).unwrap_or_else(|| {
            let node = self.add(id.into());
            self.long
                .insert_unique(spread(hash), (hash, node), |entry| spread(entry.0));
            node
        })
    }

    fn add(&mut self, name: Name) -> Node {
        let node = self.numbers.allocate();
        self.names.replace(node, name);
        self.new.push(node);
        node
    }

    pub fn take_new(&mut self) -> Vec<Node> {
        std::mem::take(&mut self.new)
    }

    /// Forgets an id. Call it only as an epoch closes: views take epochs in order, so they retract
    /// the number before they meet it again.
    pub fn free(&mut self, node: Node) {
        let name = self.names.replace(node, Name::default());
        if let Some(word) = pack(name.as_str()) {
            self.short.remove(&word);
        } else if let Ok(entry) = self.long.find_entry(
            spread(self.hasher.hash_one(name.as_str()) as u32),
            |entry| entry.1 == node,
        ) {
            entry.remove();
        }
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
