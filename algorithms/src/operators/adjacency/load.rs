//! Fills an empty adjacency by counting sort.

use std::ops::Range;

use super::{Adjacency, Holes, Link, LinkBatch, Span, Weight, Weights, position};
use crate::Node;
use crate::operators::{Global, Local, prefetch};

impl<W: Weight> Adjacency<W> {
    /// Takes in the first links, and returns the nodes that have any. `merge` gets each link that
    /// repeats another, with their weight so far, and gives their new weight.
    pub fn load(
        &mut self,
        batches: Vec<LinkBatch<W>>,
        mut merge: impl FnMut(Link<W>, W) -> W,
    ) -> Vec<Node> {
        assert_eq!(self.links, 0, "only an empty adjacency loads");
        self.holes = Holes::default();
        self.scatter(batches);
        let mut seen = Global::new(0);
        let mut started = Vec::with_capacity(self.nodes().len());
        for node in self.nodes() {
            if self.merge_parallel(node, &mut seen, &mut merge) > 0 {
                started.push(node);
            }
        }
        started
    }

    fn scatter(&mut self, batches: Vec<LinkBatch<W>>) {
        // Scattering waits on memory, so it works on an array of its own that is as small as can be.
        let mut cursors = Local::new(self.partition, 0_u32);
        let mut scratch = Vec::new();
        for batch in &batches {
            batch
                .ends(&mut scratch)
                .iter()
                .for_each(|&[node, _]| cursors[node] += 1);
        }
        self.spans = Local::new(self.partition, Span::default());
        self.spans.cover(cursors.nodes().next_back().unwrap_or(0));
        let mut count = 0;
        for node in cursors.nodes() {
            let start = position(count);
            let len = std::mem::replace(&mut cursors[node], start);
            // Without room, long lists would all move at their first insert, and fill the arena.
            let capacity = len + len / 16;
            self.spans[node] = Span {
                start,
                len,
                capacity,
            };
            count += capacity as usize;
        }
        self.neighbors = Vec::with_capacity(count + count / 8);
        self.neighbors.resize(position(count) as usize, 0);
        let first = batches.first().map(|batch| batch.weights.get(0));
        self.weights = Weights::Uniform(first.unwrap_or_default());
        let mut places = Vec::new();
        for batch in batches {
            places.clear();
            let ends = batch.ends(&mut scratch);
            places.extend(ends.iter().map(|&[node, _]| {
                let cursor = &mut cursors[node];
                prefetch(&self.neighbors, *cursor as usize);
                std::mem::replace(cursor, *cursor + 1) as usize
            }));
            for (&at, &[_, neighbor]) in places.iter().zip(ends) {
                self.neighbors[at] = neighbor;
            }
            if self.weights.common().is_none() || self.weights.common() != batch.weights.common() {
                for (from, &at) in places.iter().enumerate() {
                    self.weights
                        .set(at, batch.weights.get(from), &self.neighbors);
                }
            }
        }
    }

    /// Merges links to the same neighbour, and returns how many remain. `seen` holds one more than
    /// each neighbour's latest position; earlier nodes' positions are lower, so it is never cleared.
    #[inline]
    fn merge_parallel(
        &mut self,
        node: Node,
        seen: &mut Global<u32>,
        merge: &mut impl FnMut(Link<W>, W) -> W,
    ) -> u32 {
        let Range { start, end } = self.spans[node].range();
        let mut kept = start;
        for at in start..end {
            if let Some(&later) = self.neighbors.get(at + 24) {
                seen.prefetch(later);
            }
            let neighbor = self.neighbors[at];
            let seen = &mut seen[neighbor];
            if *seen as usize > start {
                let (earlier, weight) = (*seen as usize - 1, self.weights.get(at));
                let sum = merge(
                    Link {
                        node,
                        neighbor,
                        weight,
                    },
                    self.weights.get(earlier),
                );
                self.put(earlier, neighbor, sum);
            } else {
                if kept < at {
                    self.put(kept, neighbor, self.weights.get(at));
                }
                kept += 1;
                *seen = kept as u32;
            }
        }
        if self.weights.common().is_none_or(W::is_nil) {
            for at in (start..kept).rev() {
                if self.weights.get(at).is_nil() {
                    kept -= 1;
                    self.put(at, self.neighbors[kept], self.weights.get(kept));
                }
            }
        }
        self.links += kept - start;
        self.spans[node].len = (kept - start) as u32;
        self.spans[node].len
    }
}
