//! Combines values for the same node before they travel.

use super::Sum;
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

    /// Starts loading the sum for `node`.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        prefetch_index::prefetch_index(&self.sums, node as usize);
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

    /// Visits each sum that is not zero, and resets it.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(Node, S)) {
        let mut take = |node: Node, sum: &mut S| {
            if !sum.is_nil() {
                visit(node, std::mem::take(sum));
            }
        };
        if std::mem::take(&mut self.sweep) {
            (0..)
                .zip(&mut self.sums)
                .for_each(|(node, sum)| take(node, sum));
        } else {
            self.touched[..self.count]
                .iter()
                .for_each(|&node| take(node, &mut self.sums[node as usize]));
        }
        self.count = 0;
    }
}
