//! The links of one worker's nodes, contiguous for scans and changeable one at a time.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Global, Local, Partition, Sum};
use crate::Node;

/// Longer lists get a hash index when they first change, so that a change never scans a hub.
const LONGEST_SCANNED: usize = 1024;

/// An amount to add to the link from `node` to `neighbor`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Link<W> {
    /// The end that stores the link.
    pub node: Node,
    /// The other end.
    pub neighbor: Node,
    /// The amount.
    pub weight: W,
}

/// The net change to one link. Zero means absent.
#[derive(Clone, Copy, Debug)]
pub struct LinkChange<W> {
    /// The end that stores the link.
    pub node: Node,
    /// The other end.
    pub neighbor: Node,
    /// Its weight before.
    pub old: W,
    /// Its weight now.
    pub new: W,
}

/// What [`Adjacency::apply`] changed.
#[derive(Default)]
pub struct Relinked<W> {
    /// Nodes that had no link before. All their links are new, and none is listed in `links`.
    pub started: Vec<Node>,
    /// The changes to other nodes, ordered by node.
    pub links: Vec<LinkChange<W>>,
}

impl<W> Relinked<W> {
    /// `links`, a node at a time.
    pub fn by_node(&self) -> impl Iterator<Item = (Node, &[LinkChange<W>])> {
        self.links
            .chunk_by(|a, b| a.node == b.node)
            .map(|changes| (changes[0].node, changes))
    }

    /// Each node with a change.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.started
            .iter()
            .copied()
            .chain(self.by_node().map(|(node, _)| node))
    }
}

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
    spans: Local<Span>,
    neighbors: Vec<Node>,
    weights: Vec<W>,
    hubs: HashMap<Node, HashMap<Node, u32>>,
    links: usize,
}

impl<W: Sum> Adjacency<W> {
    /// No links.
    pub fn new(partition: Partition) -> Self {
        let spans = Local::new(partition, Span::default());
        Self {
            spans,
            neighbors: Vec::new(),
            weights: Vec::new(),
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
        let weights = self.weights[range.clone()].iter().copied();
        self.neighbors[range].iter().copied().zip(weights)
    }

    /// The weight of one link; zero if there is none.
    pub fn weight(&mut self, node: Node, neighbor: Node) -> W {
        self.find(node, neighbor)
            .map_or_else(W::default, |at| self.weights[at])
    }

    /// Adds each link's weight. Links that sum to zero disappear.
    pub fn apply(&mut self, batches: Vec<Vec<Link<W>>>) -> Relinked<W> {
        let count: usize = batches.iter().map(Vec::len).sum();
        if self.links == 0 && count > self.neighbors.len() / 8 + 256 {
            return Relinked {
                started: self.load(batches, count),
                links: Vec::new(),
            };
        }
        let mut links = batches.concat();
        drop(batches);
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
    fn load(&mut self, batches: Vec<Vec<Link<W>>>, count: usize) -> Vec<Node> {
        self.spans
            .nodes()
            .for_each(|node| self.spans[node] = Span::default());
        for link in batches.iter().flatten() {
            self.spans[link.node].capacity += 1;
        }
        let mut start = 0;
        for node in self.spans.nodes() {
            let span = &mut self.spans[node];
            span.start = start;
            start += span.capacity as usize;
        }
        (self.neighbors, self.weights) = Self::arena(count + count / 2);
        self.neighbors.resize(count, 0);
        self.weights.resize(count, W::default());
        for batch in batches {
            for link in batch {
                let span = &mut self.spans[link.node];
                let at = span.range().end;
                span.len += 1;
                (self.neighbors[at], self.weights[at]) = (link.neighbor, link.weight);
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
        let span = &mut self.spans[node];
        let (neighbors, weights) = (
            &mut self.neighbors[span.range()],
            &mut self.weights[span.range()],
        );
        let (mut kept, mut cancelled) = (0, false);
        for at in 0..neighbors.len() {
            let (neighbor, weight) = (neighbors[at], weights[at]);
            // An offset left by another node fails this check, so `offsets` is never cleared.
            let offset = &mut offsets[neighbor];
            let earlier = (*offset as usize).min(at);
            if (earlier < kept) & (neighbors[earlier] == neighbor) {
                weights[earlier] = weights[earlier].plus(weight);
                cancelled |= weights[earlier].is_nil();
            } else {
                *offset = kept as u32;
                (neighbors[kept], weights[kept]) = (neighbor, weight);
                cancelled |= weight.is_nil();
                kept += 1;
            }
        }
        if cancelled {
            for at in (0..kept).rev() {
                if weights[at].is_nil() {
                    kept -= 1;
                    (neighbors[at], weights[at]) = (neighbors[kept], weights[kept]);
                }
            }
        }
        span.len = kept as u32;
        self.links += kept;
        span.len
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
        let old = self.weights[at];
        self.weights[at] = old.plus(weight);
        if self.weights[at].is_nil() {
            let span = &mut self.spans[node];
            span.len -= 1;
            let last = span.range().end;
            (self.neighbors[at], self.weights[at]) = (self.neighbors[last], self.weights[last]);
            self.links -= 1;
            if span.len as usize == LONGEST_SCANNED {
                self.hubs.remove(&node);
            } else if let Some(index) = self.hubs.get_mut(&node) {
                index.insert(self.neighbors[at], (at - span.start) as u32);
                index.remove(&neighbor);
            }
        }
        old
    }

    fn push(&mut self, node: Node, neighbor: Node, weight: W) {
        if self.spans[node].len == self.spans[node].capacity {
            self.enlarge(node);
        }
        let span = &mut self.spans[node];
        let at = span.range().end;
        (self.neighbors[at], self.weights[at]) = (neighbor, weight);
        if span.len as usize > LONGEST_SCANNED
            && let Some(index) = self.hubs.get_mut(&node)
        {
            index.insert(neighbor, span.len);
        }
        span.len += 1;
        self.links += 1;
    }

    fn enlarge(&mut self, node: Node) {
        let len = self.spans[node].len;
        let capacity = len + len / 4 + 2;
        if self.neighbors.len() + capacity as usize > self.neighbors.capacity() {
            self.compact(capacity as usize);
        }
        let (old, start) = (self.spans[node].range(), self.neighbors.len());
        self.neighbors.extend_from_within(old.clone());
        self.weights.extend_from_within(old);
        self.neighbors.resize(start + capacity as usize, 0);
        self.weights.resize(start + capacity as usize, W::default());
        self.spans[node] = Span {
            start,
            len,
            capacity,
        };
    }

    fn compact(&mut self, room: usize) {
        // The term for nodes pays for the pass over them when few have links.
        let capacity = 2 * self.links + room + self.spans.nodes().count();
        let (mut neighbors, mut weights) = Self::arena(capacity);
        for node in self.spans.nodes() {
            let span = &mut self.spans[node];
            let old = span.range();
            (span.start, span.capacity) = (neighbors.len(), span.len + span.len.div_ceil(8));
            neighbors.extend_from_slice(&self.neighbors[old.clone()]);
            weights.extend_from_slice(&self.weights[old]);
            neighbors.resize(span.start + span.capacity as usize, 0);
            weights.resize(neighbors.len(), W::default());
        }
        (self.neighbors, self.weights) = (neighbors, weights);
    }

    fn arena(capacity: usize) -> (Vec<Node>, Vec<W>) {
        (Vec::with_capacity(capacity), Vec::with_capacity(capacity))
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
                    weight: random.i32(-1..3),
                });
            }
            for link in &links {
                *expected.entry((link.node, link.neighbor)).or_insert(0) += link.weight;
            }
            expected.retain(|_, weight| *weight != 0);
            adjacency.apply(vec![links]);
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
