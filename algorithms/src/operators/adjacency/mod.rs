//! The links of one worker's nodes, contiguous for scans and changeable one at a time.

mod link;
mod weights;

use std::ops::Range;

use foldhash::HashMap;

pub use link::{Link, LinkBatch, LinkChange, Links, Relinked};

use super::{Batch, Global, Local, Partition, Sum};
use crate::Node;
use weights::Weights;

/// Longer lists get a hash index when they first change, so that a change never scans a hub.
const LONGEST_SCANNED: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    len: u32,
    capacity: u32,
}

impl Span {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start..self.start + self.len as usize
    }
}

/// For each node of this worker, its neighbours and the summed weight to each, in no order.
///
/// Lists share one arena. A list that outgrows its place moves to the end, and a full arena is
/// compacted, so memory follows the live links.
pub struct Adjacency<W> {
    partition: Partition,
    spans: Local<Span>,
    neighbors: Vec<Node>,
    weights: Weights<W>,
    hubs: HashMap<Node, HashMap<Node, u32>>,
    links: usize,
}

impl<W: Sum> Adjacency<W> {
    /// No links.
    pub fn new(partition: Partition) -> Self {
        let spans = Local::new(partition, Span::default());
        Self {
            partition,
            spans,
            neighbors: Vec::new(),
            weights: Weights::uniform(W::default()),
            hubs: HashMap::default(),
            links: 0,
        }
    }

    /// The number of links on this worker.
    pub fn link_count(&self) -> usize {
        self.links
    }

    /// The neighbours of `node`.
    #[inline]
    pub fn neighbors(&self, node: Node) -> &[Node] {
        &self.neighbors[self.spans[node].range()]
    }

    /// The neighbours of `node`, with weights.
    #[inline]
    pub fn links(&self, node: Node) -> impl Iterator<Item = (Node, W)> + '_ {
        let range = self.spans[node].range();
        self.neighbors[range.clone()]
            .iter()
            .zip(range)
            .map(|(&neighbor, at)| (neighbor, self.weights.get(at)))
    }

    /// The weight of one link; zero if there is none.
    pub fn weight(&mut self, node: Node, neighbor: Node) -> W {
        self.find(node, neighbor)
            .map_or_else(W::default, |at| self.weights.get(at))
    }

    /// Adds each link's weight. Links that sum to zero disappear.
    pub fn apply(&mut self, batches: Vec<LinkBatch<W>>) -> Relinked<W> {
        let count: usize = batches.iter().map(Batch::count).sum();
        if self.links == 0 && count > self.neighbors.len() / 8 + 256 {
            return Relinked {
                started: self.load(batches, count),
                links: Vec::new(),
            };
        }
        let mut links = Vec::with_capacity(count);
        batches
            .into_iter()
            .for_each(|batch| links.extend(batch.iter()));
        links.sort_unstable_by_key(|link| u64::from(link.node) << 32 | u64::from(link.neighbor));
        let mut relinked = Relinked::default();
        for of_node in links.chunk_by(|a, b| a.node == b.node) {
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
                    let old = self.add(node, neighbor, weight);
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

    /// Fills an empty adjacency by counting sort, and returns the nodes that have links.
    fn load(&mut self, batches: Vec<LinkBatch<W>>, count: usize) -> Vec<Node> {
        self.spans
            .nodes()
            .for_each(|node| self.spans[node] = Span::default());
        // Scattering waits on memory, so it works on an array of its own that is as small as can be.
        let mut cursors = Local::new(self.partition, 0_usize);
        batches
            .iter()
            .flat_map(|batch| &batch.ends)
            .for_each(|&[node, _]| cursors[node] += 1);
        let mut start = 0;
        for node in cursors.nodes() {
            let len = std::mem::replace(&mut cursors[node], start) as u32;
            self.spans[node] = Span {
                start,
                len,
                capacity: len,
            };
            start += len as usize;
        }
        self.neighbors = Vec::with_capacity(count + count / 2);
        self.neighbors.resize(count, 0);
        self.weights = Weights::uniform(batches[0].weights.get(0));
        for batch in batches {
            for link in batch.iter() {
                let cursor = &mut cursors[link.node];
                self.neighbors[*cursor] = link.neighbor;
                self.weights.set(
                    *cursor,
                    link.weight,
                    self.neighbors.len(),
                    self.neighbors.capacity(),
                );
                *cursor += 1;
            }
        }
        let mut offsets = Global::new(0);
        let nodes = self.spans.nodes();
        nodes
            .filter(|&node| self.merge_parallel(node, &mut offsets) > 0)
            .collect()
    }

    /// Sums links to the same neighbour, and returns how many remain.
    fn merge_parallel(&mut self, node: Node, offsets: &mut Global<u32>) -> u32 {
        let Range { start, end } = self.spans[node].range();
        let (mut kept, mut cancelled) = (start, false);
        for at in start..end {
            let (neighbor, mut weight) = (self.neighbors[at], self.weights.get(at));
            // An offset left by another node fails this check, so `offsets` is never cleared.
            let offset = &mut offsets[neighbor];
            let earlier = (start + *offset as usize).min(at);
            if (earlier < kept) & (self.neighbors[earlier] == neighbor) {
                weight = weight.plus(self.weights.get(earlier));
                self.put(earlier, neighbor, weight);
            } else {
                *offset = (kept - start) as u32;
                if kept < at {
                    self.put(kept, neighbor, weight);
                }
                kept += 1;
            }
            cancelled |= weight.is_nil();
        }
        for at in (start..if cancelled { kept } else { start }).rev() {
            if self.weights.get(at).is_nil() {
                kept -= 1;
                self.put(at, self.neighbors[kept], self.weights.get(kept));
            }
        }
        self.links += kept - start;
        self.spans[node].len = (kept - start) as u32;
        self.spans[node].len
    }

    #[inline]
    fn put(&mut self, at: usize, neighbor: Node, weight: W) {
        self.neighbors[at] = neighbor;
        self.weights
            .set(at, weight, self.neighbors.len(), self.neighbors.capacity());
    }

    fn find(&mut self, node: Node, neighbor: Node) -> Option<usize> {
        let span = self.spans[node];
        let list = &self.neighbors[span.range()];
        let offset = if list.len() > LONGEST_SCANNED {
            let index = self
                .hubs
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
        Some(span.start + offset)
    }

    /// Adds to one link, and returns its old weight.
    fn add(&mut self, node: Node, neighbor: Node, weight: W) -> W {
        let Some(at) = self.find(node, neighbor) else {
            self.push(node, neighbor, weight);
            return W::default();
        };
        let old = self.weights.get(at);
        if !old.plus(weight).is_nil() {
            self.put(at, neighbor, old.plus(weight));
            return old;
        }
        self.spans[node].len -= 1;
        let (span, last) = (self.spans[node], self.spans[node].range().end);
        self.put(at, self.neighbors[last], self.weights.get(last));
        self.links -= 1;
        if span.len as usize == LONGEST_SCANNED {
            self.hubs.remove(&node);
        } else if let Some(index) = self.hubs.get_mut(&node) {
            index.insert(self.neighbors[at], (at - span.start) as u32);
            index.remove(&neighbor);
        }
        old
    }

    fn push(&mut self, node: Node, neighbor: Node, weight: W) {
        if self.links == 0 {
            self.weights = Weights::uniform(weight);
        }
        if self.spans[node].len == self.spans[node].capacity {
            self.enlarge(node);
        }
        let span = self.spans[node];
        self.put(span.range().end, neighbor, weight);
        if span.len as usize > LONGEST_SCANNED
            && let Some(index) = self.hubs.get_mut(&node)
        {
            index.insert(neighbor, span.len);
        }
        self.spans[node].len += 1;
        self.links += 1;
    }

    fn enlarge(&mut self, node: Node) {
        let len = self.spans[node].len;
        let capacity = len + len / 4 + 2;
        if self.neighbors.len() + capacity as usize > self.neighbors.capacity() {
            self.compact(capacity as usize);
        }
        let (old, start) = (self.spans[node].range(), self.neighbors.len());
        self.neighbors.resize(start + capacity as usize, 0);
        (start..)
            .zip(old)
            .for_each(|(to, from)| self.put(to, self.neighbors[from], self.weights.get(from)));
        self.spans[node] = Span {
            start,
            len,
            capacity,
        };
    }

    fn compact(&mut self, room: usize) {
        // The term for nodes pays for the pass over them when few have links.
        let capacity = 2 * self.links + room + self.spans.nodes().count();
        let neighbors = std::mem::replace(&mut self.neighbors, Vec::with_capacity(capacity));
        let first = Weights::uniform(self.weights.get(0));
        let weights = std::mem::replace(&mut self.weights, first);
        for node in self.spans.nodes() {
            let span = &mut self.spans[node];
            let (old, start) = (span.range(), self.neighbors.len());
            (span.start, span.capacity) = (start, span.len + span.len.div_ceil(8));
            self.neighbors.extend_from_slice(&neighbors[old.clone()]);
            self.neighbors.resize(start + span.capacity as usize, 0);
            if weights.common().is_none() {
                (start..).zip(old).for_each(|(to, from)| {
                    self.weights.set(
                        to,
                        weights.get(from),
                        self.neighbors.len(),
                        self.neighbors.capacity(),
                    )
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
        let mut adjacency = Adjacency::<i32>::new(Partition::new(0, 1));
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
                    weight: if round % 40 < 5 { 1 } else { random.i32(-1..3) },
                });
            }
            for link in &links {
                *expected.entry((link.node, link.neighbor)).or_insert(0) += link.weight;
            }
            expected.retain(|_, weight| *weight != 0);
            let mut outbox = Links::new(Partition::new(0, 1));
            links
                .into_iter()
                .for_each(|link| outbox.send(link.node, link));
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
