//! The exact weights of pairs, from records without key or time.

use foldhash::HashMap;
use graphtide_algorithms::Total;
use graphtide_algorithms::operators::{Adjacency, LinkBatch, Partition, Sum};

use super::pairs::Pair;
use super::weight_code::{decode, encode};

pub struct Plain {
    /// Each weight is [encoded](encode).
    links: Adjacency<i64>,
    /// What a float was too coarse to hold.
    remainders: HashMap<Pair, Total>,
}

/// The new link of a pair that gains `weight`.
fn merge(remainders: &mut HashMap<Pair, Total>, pair: Pair, link: i64, weight: f64) -> i64 {
    let Some(old) = decode(link) else {
        return encode(weight);
    };
    let total = Total::of(old)
        .plus(remainders.remove(&pair).unwrap_or_default())
        .plus(Total::of(weight));
    let remainder = total.minus(Total::of(total.to_f64()));
    if !remainder.is_nil() {
        remainders.insert(pair, remainder);
    }
    encode(total.to_f64())
}

impl Plain {
    pub fn new(partition: Partition) -> Self {
        Self {
            links: Adjacency::new(partition),
            remainders: HashMap::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.links.link_count() == 0
    }

    pub fn get(&self, pair: Pair) -> Option<f64> {
        decode(self.links.weight(pair.src, pair.dst))
    }

    /// Takes in the first inserts at once, and returns how many repeat another.
    pub fn load(&mut self, inserts: Vec<LinkBatch<i64>>) -> u64 {
        let mut repeats = 0;
        self.links.load(inserts, |link, earlier| {
            repeats += 1;
            let pair = Pair {
                src: link.node,
                dst: link.neighbor,
            };
            let weight = decode(link.weight).expect("an insert has a weight");
            merge(&mut self.remainders, pair, earlier, weight)
        });
        repeats
    }

    /// Adds to a pair's weight, and says whether it had one.
    #[inline]
    pub fn add(&mut self, pair: Pair, weight: f64) -> bool {
        let add = |link| merge(&mut self.remainders, pair, link, weight);
        self.links.update(pair.src, pair.dst, add) != 0
    }

    /// Drops a pair, and says whether it was there.
    pub fn remove(&mut self, pair: Pair) -> bool {
        self.remainders.remove(&pair);
        self.links.update(pair.src, pair.dst, |_| 0) != 0
    }

    /// Starts loading what the first `changes` will read.
    pub fn warm_up<T>(&self, changes: &[T], pair: impl Fn(&T) -> Pair) {
        self.links.warm_up(changes, |change| pair(change).src);
    }

    /// Starts loading what the `upcoming` changes will read.
    #[inline]
    pub fn look_ahead<T>(&self, upcoming: &[T], pair: impl Fn(&T) -> Pair) {
        self.links.look_ahead(upcoming, |change| pair(change).src);
    }

    /// The pairs, in the order of their sources.
    pub fn iter(&self) -> impl Iterator<Item = (Pair, f64)> {
        self.links.nodes().flat_map(move |src| {
            let links = self.links.links(src);
            links.filter_map(move |(dst, link)| Some((Pair { src, dst }, decode(link)?)))
        })
    }

    /// What must be added to the weights of `iter` to make them exact.
    pub fn remainders(&self) -> impl Iterator<Item = (Pair, f64)> {
        self.remainders
            .iter()
            .map(|(&pair, rest)| (pair, rest.to_f64()))
    }
}
