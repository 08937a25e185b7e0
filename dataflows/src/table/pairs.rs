//! The weight of each pair of nodes that one worker owns.

use foldhash::HashMap;
use graphtide_algorithms::operators::{Partition, Sum};
use graphtide_algorithms::{Node, Total};
use serde::{Deserialize, Serialize};

use super::dump;
use super::expiry::Expiry;
use super::plain::Plain;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pair {
    pub src: Node,
    pub dst: Node,
}

impl std::hash::Hash for Pair {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.src) << 32 | u64::from(self.dst));
    }
}

/// Parallel contributions to a pair.
#[derive(Clone, Copy, Default)]
struct Tally {
    total: Total,
    count: isize,
    /// Tells this tally from earlier ones of the pair that were deleted.
    generation: u64,
}

/// A pair's weight is the sum of three parts, and it is an edge while it has any.
pub struct Pairs {
    partition: Partition,
    pub plain: Plain,
    timed: HashMap<Pair, Tally>,
    keyed: HashMap<Pair, Tally>,
    expiry: Expiry<(Pair, u64, Total)>,
    generations: u64,
    /// The weights as the epoch began of the pairs it has touched; `None` if the table was empty.
    before: Option<HashMap<Pair, Option<f64>>>,
}

impl Pair {
    /// The pair of a record's ends.
    #[inline]
    pub fn new(src: Node, dst: Node, undirected: bool) -> Self {
        match undirected {
            true => Self {
                src: src.min(dst),
                dst: src.max(dst),
            },
            false => Self { src, dst },
        }
    }
}

impl Pairs {
    pub fn new(partition: Partition) -> Self {
        let (timed, keyed, expiry) = Default::default();
        Self {
            partition,
            plain: Plain::new(partition),
            timed,
            keyed,
            expiry,
            generations: 0,
            before: None,
        }
    }

    fn weight(&self, pair: Pair) -> Option<f64> {
        let plain = self.plain.get(pair);
        if self.timed.is_empty() && self.keyed.is_empty() {
            return plain;
        }
        let tallies = [&self.timed, &self.keyed]
            .into_iter()
            .filter_map(|tallies| tallies.get(&pair));
        let rest = tallies.map(|tally| tally.total).reduce(Total::plus);
        rest.map(|rest| rest.plus(Total::of(plain.unwrap_or(0.0))).to_f64())
            .or(plain)
    }

    #[inline]
    fn touch(&mut self, pair: Pair) {
        if self.before.is_some() {
            let weight = self.weight(pair);
            self.before
                .get_or_insert_default()
                .entry(pair)
                .or_insert(weight);
        }
    }

    /// Adds weight that never expires, and says whether the pair had some.
    #[inline]
    pub fn insert(&mut self, pair: Pair, weight: f64) -> bool {
        self.touch(pair);
        self.plain.add(pair, weight)
    }

    /// Adds weight that expires, and says whether the pair had some.
    pub fn insert_timed(&mut self, pair: Pair, weight: f64, time: i64) -> bool {
        self.touch(pair);
        self.generations += 1;
        let tally = self.timed.entry(pair).or_insert(Tally {
            generation: self.generations,
            ..Tally::default()
        });
        (tally.total, tally.count) = (tally.total.plus(Total::of(weight)), tally.count + 1);
        self.expiry
            .push(time, (pair, tally.generation, Total::of(weight)));
        tally.count > 1
    }

    /// Drops what records without keys gave the pair, and says whether there was any.
    pub fn delete(&mut self, pair: Pair) -> bool {
        self.touch(pair);
        self.plain.remove(pair) | self.timed.remove(&pair).is_some()
    }

    /// Drops what records without keys gave any pair.
    #[cold]
    pub fn delete_all(&mut self) {
        let pairs: Vec<Pair> = self
            .plain
            .iter()
            .map(|(pair, _)| pair)
            .chain(self.timed.keys().copied())
            .collect();
        pairs.into_iter().for_each(|pair| _ = self.delete(pair));
    }

    /// Inserts that add up to what records without keys have left.
    pub fn entries(&self) -> impl Iterator<Item = dump::Entry<'_>> {
        let plain = self
            .plain
            .iter()
            .chain(self.plain.remainders())
            .map(|(pair, weight)| (pair, weight, None));
        let timed = self
            .expiry
            .iter()
            .filter(|(_, entry)| is_current(&self.timed, entry));
        let timed = timed.map(|&(time, (pair, _, weight))| (pair, weight.to_f64(), Some(time)));
        plain.chain(timed).map(|(pair, weight, time)| dump::Entry {
            pair,
            weight,
            time,
            key: None,
        })
    }

    /// Adds or retracts the weight of one key.
    pub fn add_keyed(&mut self, pair: Pair, weight: f64, diff: isize) {
        self.touch(pair);
        add(&mut self.keyed, pair, Total::of(weight), diff);
    }

    /// Drops the weight whose time is not after `horizon`.
    pub fn expire(&mut self, horizon: i64) {
        while let Some(entry) = self.expiry.pop(horizon) {
            if is_current(&self.timed, &entry) {
                self.touch(entry.0);
                add(&mut self.timed, entry.0, entry.2, -1);
            }
        }
        self.expiry.sweep(|entry| is_current(&self.timed, entry));
    }

    /// About how many pairs the epoch has touched; a very large number if all.
    pub fn touched(&self) -> usize {
        self.before.as_ref().map_or(usize::MAX, HashMap::len)
    }

    /// The pairs whose weight the epoch has changed, with the old and the new.
    pub fn close_epoch(&mut self) -> impl Iterator<Item = (Pair, Option<f64>, Option<f64>)> {
        let is_empty = self.plain.is_empty() && self.timed.is_empty() && self.keyed.is_empty();
        let before = std::mem::replace(&mut self.before, (!is_empty).then(HashMap::default));
        if is_empty {
            // The next epoch visits every list, so none may be left over.
            self.plain = Plain::new(self.partition);
        }
        let this = &*self;
        let all = before.is_none().then(|| this.edges()).into_iter().flatten();
        let mut touched: Vec<_> = before.into_iter().flatten().collect();
        touched.sort_unstable_by_key(|&(pair, _)| pair);
        let touched = (0..touched.len()).map(move |at| {
            this.plain.look_ahead(&touched[at..], |change| change.0);
            let (pair, old) = touched[at];
            (pair, old, this.weight(pair))
        });
        all.map(|(pair, weight)| (pair, None, weight))
            .chain(touched.filter(|(_, old, new)| old != new))
    }

    fn edges(&self) -> impl Iterator<Item = (Pair, Option<f64>)> {
        let only_plain = self.timed.is_empty() && self.keyed.is_empty();
        let plain = self.plain.iter().map(move |(pair, weight)| {
            (
                pair,
                if only_plain {
                    Some(weight)
                } else {
                    self.weight(pair)
                },
            )
        });
        let keyed = self
            .keyed
            .keys()
            .filter(|pair| !self.timed.contains_key(pair));
        let rest = self
            .timed
            .keys()
            .chain(keyed)
            .filter(|pair| self.plain.get(**pair).is_none());
        plain.chain(rest.map(|&pair| (pair, self.weight(pair))))
    }
}

fn is_current(timed: &HashMap<Pair, Tally>, &(pair, generation, _): &(Pair, u64, Total)) -> bool {
    timed
        .get(&pair)
        .is_some_and(|tally| tally.generation == generation)
}

fn add(tallies: &mut HashMap<Pair, Tally>, pair: Pair, weight: Total, diff: isize) {
    let tally = tallies.entry(pair).or_default();
    (tally.total, tally.count) = (tally.total.plus(weight.times(diff)), tally.count + diff);
    if tally.count == 0 {
        tallies.remove(&pair);
    }
}
