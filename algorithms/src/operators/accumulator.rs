//! Combines values for the same node before they travel.

use super::{Sum, prefetch};
use crate::Node;

/// A dense array of sums. It lists the nodes it touches, or is swept when it touches many.
#[derive(Default)]
pub struct Accumulator<S> {
    sums: Vec<S>,
    /// The first `count` are the nodes touched; the next is scratch.
    touched: Vec<Node>,
    count: usize,
    sweep: bool,
}

impl<S: Sum> Accumulator<S> {
    /// Announces about this many additions before the next drain.
    #[inline]
    pub fn expect(&mut self, additions: usize) {
        self.sweep |= additions > self.sums.len() / 4 + 64;
    }

    /// Adds to the sum for `node`.
    #[inline(always)]
    pub fn add(&mut self, node: Node, value: S) {
        if node as usize >= self.sums.len() || self.count >= self.touched.len() {
            self.grow(node);
        }
        let sum = &mut self.sums[node as usize];
        // Whether a node is new is a coin toss, so the list grows without a branch.
        self.touched[self.count] = node;
        self.count += usize::from(!self.sweep & sum.is_nil());
        *sum = sum.plus(value);
    }

    /// Adds each value for its node.
    #[inline(never)]
    pub fn add_each(&mut self, nodes: &[Node], values: &[S]) {
        for (at, (&node, &value)) in nodes.iter().zip(values).enumerate() {
            if self.sweep
                && let Some(sum) = self.sums.get_mut(node as usize)
            {
                *sum = sum.plus(value);
            } else {
                self.prefetch(nodes.get(at + 16).copied().unwrap_or(0));
                self.add(node, value);
            }
        }
    }

    /// Starts loading the sum for `node`.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        prefetch(&self.sums, node as usize);
    }

    /// Adds the same value for each of `nodes`.
    #[inline]
    pub fn add_to_all(&mut self, nodes: &[Node], value: S) {
        let mut rest = nodes;
        // The innermost loop of diffusion: nothing in it may reload the array's address.
        if self.sweep {
            let sums = self.sums.as_mut_slice();
            while let Some((&node, later)) = rest.split_first()
                && let Some(sum) = sums.get_mut(node as usize)
            {
                *sum = sum.plus(value);
                rest = later;
            }
        }
        for &node in rest {
            self.add(node, value);
        }
    }

    #[cold]
    fn grow(&mut self, node: Node) {
        self.sums
            .resize(self.sums.len().max(node as usize + 1 + 64), S::default());
        self.touched
            .resize(self.touched.len().max(self.count + 1024), 0);
    }

    /// Whether so many nodes are touched that they are drained in order.
    #[inline]
    pub fn is_sweeping(&self) -> bool {
        self.sweep
    }

    /// Whether additions mostly wait for memory: the sums are cold, or too many for any cache.
    #[inline]
    pub fn misses_cache(&self) -> bool {
        !self.sweep || size_of_val(self.sums.as_slice()) > 24 << 20
    }

    /// At least the number of sums that are not zero.
    pub fn most_touched(&self) -> usize {
        if self.sweep {
            self.sums.len()
        } else {
            self.count
        }
    }

    /// Visits each sum that is not zero, and resets it.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(Node, S)) {
        if std::mem::take(&mut self.sweep) {
            for (first, sums) in (0..).step_by(64).zip(self.sums.chunks_mut(64)) {
                // Whether a sum is zero is a coin toss, so they are found without a branch.
                let bits = sums.iter().enumerate();
                let mut bits =
                    bits.fold(0, |bits, (at, sum)| bits | u64::from(!sum.is_nil()) << at);
                while bits != 0 {
                    let at = bits.trailing_zeros();
                    visit(first + at, std::mem::take(&mut sums[at as usize]));
                    bits &= bits - 1;
                }
            }
        } else {
            for &node in &self.touched[..self.count] {
                let sum = std::mem::take(&mut self.sums[node as usize]);
                if !sum.is_nil() {
                    visit(node, sum);
                }
            }
        }
        self.count = 0;
    }
}
