//! The links of one worker's nodes, contiguous for scans and changeable one at a time.

mod holes;
mod link;
mod load;
mod transit;
mod weights;

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;

pub use link::{Link, LinkChange, Relinked};
pub use transit::{LinkBatch, Links};

use super::{Batch, Local, Partition, prefetch};
use crate::Node;
use holes::Holes;
pub use weights::Weight;
use weights::Weights;

/// Longer lists get a hash index when they first change, so that a change never scans a hub.
const LONGEST_SCANNED: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    len: u32,
    capacity: u32,
}

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

fn position(at: usize) -> u32 {
    u32::try_from(at).expect("a worker holds at most 2^31 links; add workers")
}

/// For each node of this worker, its neighbours and the summed weight to each, in no order.
///
/// Lists share one arena. A list that outgrows its place moves to a hole or to the end, and a full
/// arena is compacted, so memory follows the live links.
pub struct Adjacency<W> {
    partition: Partition,
    spans: Local<Span>,
    neighbors: Vec<Node>,
    weights: Weights<W>,
    holes: Holes,
    hubs: RefCell<HashMap<Node, HashMap<Node, u32>>>,
    links: usize,
}

impl<W: Weight> Adjacency<W> {
    /// No links.
    pub fn new(partition: Partition) -> Self {
        let spans = Local::new(partition, Span::default());
        Self {
            partition,
            spans,
            neighbors: Vec::new(),
            weights: Weights::Uniform(W::default()),
            holes: Holes::default(),
            hubs: RefCell::default(),
            links: 0,
        }
    }

    /// The number of links on this worker.
    pub fn link_count(&self) -> usize {
        self.links
    }

    /// The weight of every link, if they are known to be the same.
    #[inline]
    pub fn common_weight(&self) -> Option<W> {
        self.weights.common()
    }

    /// The neighbours of `node`.
    #[inline]
    pub fn neighbors(&self, node: Node) -> &[Node] {
        &self.neighbors[self.spans[node].range()]
    }

    /// Every node that may have links, in order.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + use<W> {
        self.spans.nodes()
    }

    /// Starts loading where the list of `node` is.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        self.spans.prefetch(node);
    }

    /// Starts loading the lists of the `upcoming` nodes, in stages. Call it before each scan of a
    /// run of scattered nodes. It returns a list that is due soon, so that the caller can prefetch
    /// what it holds for those neighbours.
    #[inline(always)]
    pub fn look_ahead<T>(&self, upcoming: &[T], node: impl Fn(&T) -> Node) -> &[Node] {
        if let Some(far) = upcoming.get(16) {
            self.prefetch(node(far));
        }
        if let Some(near) = upcoming.get(8) {
            self.prefetch_list(node(near));
        }
        upcoming
            .get(3)
            .map_or(&[], |next| self.neighbors(node(next)))
    }

    /// Starts loading the lists of the first `nodes`, which [`Self::look_ahead`] is too late for.
    /// They are much of a small epoch.
    pub fn warm_up<T>(&self, nodes: &[T], node: impl Fn(&T) -> Node) {
        let first = || nodes.iter().take(32).map(&node);
        first().for_each(|node| self.prefetch(node));
        first().for_each(|node| self.prefetch_list(node));
    }

    #[inline(always)]
    fn prefetch_list(&self, node: Node) {
        let Range { start, end } = self.spans[node].range();
        prefetch(&self.neighbors, start);
        prefetch(&self.neighbors, end.min(start + 16));
        self.weights.prefetch(start);
    }

    /// The neighbours of `node`, with weights.
    #[inline(always)]
    pub fn links(&self, node: Node) -> impl Iterator<Item = (Node, W)> + '_ {
        let range = self.spans[node].range();
        self.neighbors[range.clone()]
            .iter()
            .zip(range)
            .map(|(&neighbor, at)| (neighbor, self.weights.get(at)))
    }

    /// The weight of one link; zero if there is none.
    pub fn weight(&self, node: Node, neighbor: Node) -> W {
        self.find(node, neighbor)
            .map_or_else(W::default, |at| self.weights.get(at))
    }

    /// Adds each link's weight. Links that sum to zero disappear.
    pub fn apply(&mut self, batches: Vec<LinkBatch<W>>) -> Relinked<W> {
        let count: usize = batches.iter().map(Batch::count).sum();
        if self.links == 0 && count > self.neighbors.len() / 8 + 256 {
            return Relinked {
                started: self.load(batches, |link, earlier| earlier.plus(link.weight)),
                links: Vec::new(),
            };
        }
        let mut links = LinkBatch::unpack(batches);
        links.sort_unstable_by_key(|link| u64::from(link.node) << 32 | u64::from(link.neighbor));
        let mut relinked = Relinked::default();
        let mut upcoming = links.as_slice();
        self.warm_up(upcoming, |link| link.node);
        for of_node in links.chunk_by(|a, b| a.node == b.node) {
            self.look_ahead(upcoming, |link| link.node);
            upcoming = &upcoming[of_node.len()..];
            let node = of_node[0].node;
            let was_empty = self.spans[node].len == 0;
            for parallel in of_node.chunk_by(|a, b| a.neighbor == b.neighbor) {
                let weight = parallel
                    .iter()
                    .fold(W::default(), |sum, link| sum.plus(link.weight));
                if weight.is_nil() {
                    continue;
                }
                let neighbor = parallel[0].neighbor;
                if was_empty {
                    self.push(node, neighbor, weight);
                } else {
                    let old = self.update(node, neighbor, |old| old.plus(weight));
                    relinked.links.push(LinkChange {
                        node,
                        neighbor,
                        old,
                        new: old.plus(weight),
                    });
                }
            }
            if was_empty && self.spans[node].len > 0 {
                relinked.started.push(node);
            }
        }
        relinked
    }

    #[inline]
    fn put(&mut self, at: usize, neighbor: Node, weight: W) {
        self.neighbors[at] = neighbor;
        self.weights.set(at, weight, &self.neighbors);
    }

    fn find(&self, node: Node, neighbor: Node) -> Option<usize> {
        let span = self.spans[node];
        let list = &self.neighbors[span.range()];
        let offset = if list.len() > LONGEST_SCANNED {
            let mut hubs = self.hubs.borrow_mut();
            let index = hubs
                .entry(node)
                .or_insert_with(|| list.iter().copied().zip(0..).collect());
            *index.get(&neighbor)? as usize
        } else {
            // `contains` compiles to vector instructions; `position` does not.
            let block = 32
                * list
                    .chunks(32)
                    .position(|block| block.contains(&neighbor))?;
            block + list[block..].iter().position(|&other| other == neighbor)?
        };
        Some(span.range().start + offset)
    }

    /// Gives one link a new weight that is made from its old one, and returns the old.
    #[inline]
    pub fn update(&mut self, node: Node, neighbor: Node, new: impl FnOnce(W) -> W) -> W {
        let at = self.find(node, neighbor);
        let old = at.map_or_else(W::default, |at| self.weights.get(at));
        match (at, new(old)) {
            (Some(at), new) if new.is_nil() => self.remove(node, neighbor, at),
            (Some(at), new) => self.put(at, neighbor, new),
            (None, new) if new.is_nil() => {}
            (None, new) => self.push(node, neighbor, new),
        }
        old
    }

    fn remove(&mut self, node: Node, neighbor: Node, at: usize) {
        self.spans[node].len -= 1;
        let (span, last) = (self.spans[node], self.spans[node].range().end);
        self.put(at, self.neighbors[last], self.weights.get(last));
        self.links -= 1;
        if span.len == 0 {
            self.holes.add(span.start, span.capacity);
            self.spans[node] = Span::default();
        } else if span.len as usize == LONGEST_SCANNED {
            self.hubs.get_mut().remove(&node);
        } else if let Some(index) = self.hubs.get_mut().get_mut(&node) {
            index.insert(self.neighbors[at], at as u32 - span.start);
            index.remove(&neighbor);
        }
    }

    fn push(&mut self, node: Node, neighbor: Node, weight: W) {
        if self.links == 0 {
            self.weights = Weights::Uniform(weight);
        }
        if self.spans[node].len == self.spans[node].capacity {
            self.enlarge(node);
        }
        let span = self.spans[node];
        self.put(span.range().end, neighbor, weight);
        if span.len as usize > LONGEST_SCANNED
            && let Some(index) = self.hubs.get_mut().get_mut(&node)
        {
            index.insert(neighbor, span.len);
        }
        self.spans[node].len += 1;
        self.links += 1;
    }

    fn enlarge(&mut self, node: Node) {
        let len = self.spans[node].len;
        let (capacity, hole) = self.holes.take(len + len / 8 + 2);
        let start = hole.map_or_else(|| self.extend(capacity as usize), |start| start as usize);
        let old = self.spans[node];
        (start..)
            .zip(old.range())
            .for_each(|(to, from)| self.put(to, self.neighbors[from], self.weights.get(from)));
        self.holes.add(old.start, old.capacity);
        self.spans[node] = Span {
            start: position(start),
            len,
            capacity,
        };
    }

    /// Adds `room` at the end of the arena, and returns its start.
    fn extend(&mut self, room: usize) -> usize {
        if self.neighbors.len() + room > self.neighbors.capacity() {
            self.compact(room);
        }
        let start = self.neighbors.len();
        self.neighbors.resize(start + room, 0);
        start
    }

    fn compact(&mut self, room: usize) {
        self.holes = Holes::default();
        // The term for nodes pays for the pass over them when few have links.
        let capacity = 2 * self.links + room + self.nodes().len();
        let neighbors = std::mem::replace(&mut self.neighbors, Vec::with_capacity(capacity));
        let first = Weights::Uniform(self.weights.get(0));
        let weights = std::mem::replace(&mut self.weights, first);
        for node in self.spans.nodes() {
            let span = &mut self.spans[node];
            let (old, start) = (span.range(), self.neighbors.len());
            (span.start, span.capacity) = (position(start), span.len + span.len.div_ceil(8));
            self.neighbors.extend_from_slice(&neighbors[old.clone()]);
            self.neighbors.resize(start + span.capacity as usize, 0);
            if weights.common().is_none() {
                (start..).zip(old).for_each(|(to, from)| {
                    self.weights.set(to, weights.get(from), &self.neighbors)
                });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn follows_a_map_through_loads_hubs_and_compactions() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut adjacency = Adjacency::<i64>::new(Partition::new(0, 1));
        let mut expected = BTreeMap::new();
        for round in 0..60 {
            let mut links = Vec::new();
            for (&(node, neighbor), &weight) in &expected {
                if round % 20 == 19 || random.usize(..4) == 0 {
                    links.push(Link {
                        node,
                        neighbor,
                        weight: 0 - weight,
                    });
                }
            }
            for _ in 0..if round % 20 == 19 {
                0
            } else {
                random.usize(..2000)
            } {
                let node = if random.bool() { 0 } else { random.u32(..50) };
                links.push(Link {
                    node,
                    neighbor: random.u32(..3000),
                    weight: match round % 40 {
                        ..5 => 1,
                        5..10 | 20..30 => random.i64(-1..3),
                        _ => random.i64(-1..3) << 40,
                    },
                });
            }
            for link in &links {
                *expected.entry((link.node, link.neighbor)).or_insert(0) += link.weight;
            }
            expected.retain(|_, weight| *weight != 0);
            let mut outbox = Links::new(Partition::new(0, 1));
            links.into_iter().for_each(|link| match link.neighbor % 2 {
                0 => outbox.link(link.node, link.neighbor, link.weight),
                _ => outbox.link_back(link.neighbor, link.node, link.weight),
            });
            adjacency.apply(outbox.into_batches());
            let of = |node| {
                adjacency
                    .links(node)
                    .map(move |(other, weight)| ((node, other), weight))
            };
            assert_eq!((0..50).flat_map(of).collect::<BTreeMap<_, _>>(), expected);
            assert_eq!(adjacency.link_count(), expected.len());
        }
    }
}
