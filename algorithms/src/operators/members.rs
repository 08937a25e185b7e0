//! The members of each group, among one worker's nodes.

use super::{Global, Local, NONE, Partition};
use crate::Node;

#[derive(Clone, Copy)]
struct Siblings {
    previous: Node,
    next: Node,
}

/// A linked list for each group, so that joining and leaving cost the same in a group of any size.
pub struct Members {
    first: Global<Node>,
    siblings: Local<Siblings>,
}

impl Members {
    pub fn new(partition: Partition) -> Self {
        let alone = Siblings {
            previous: NONE,
            next: NONE,
        };
        Self {
            first: Global::new(NONE),
            siblings: Local::new(partition, alone),
        }
    }

    /// Makes room for members up to `node`.
    pub fn cover(&mut self, node: Node) {
        self.siblings.cover(node);
    }

    /// Moves `node` between groups, either of which may be `NONE`.
    #[inline]
    pub fn transfer(&mut self, node: Node, from: Node, to: Node) {
        if from != NONE {
            let Siblings { previous, next } = self.siblings[node];
            match previous {
                NONE => self.first[from] = next,
                _ => self.siblings[previous].next = next,
            }
            if next != NONE {
                self.siblings[next].previous = previous;
            }
        }
        if to != NONE {
            let next = std::mem::replace(&mut self.first[to], node);
            self.siblings[node] = Siblings {
                previous: NONE,
                next,
            };
            if next != NONE {
                self.siblings[next].previous = node;
            }
        }
    }

    #[inline]
    pub fn prefetch(&self, node: Node) {
        self.siblings.prefetch(node);
    }

    /// This worker's members of all `groups`. The lists are walked side by side, so that their
    /// cache misses overlap.
    pub fn of_all(&self, groups: impl IntoIterator<Item = Node>) -> Vec<Node> {
        let firsts = groups.into_iter().map(|group| self.first[group]);
        let mut all: Vec<Node> = firsts.filter(|&node| node != NONE).collect();
        let mut at = 0;
        while let Some(&node) = all.get(at) {
            let next = self.siblings[node].next;
            if next != NONE {
                self.prefetch(next);
                all.push(next);
            }
            at += 1;
        }
        all
    }

    /// This worker's members of `group`.
    pub fn of(&self, group: Node) -> impl Iterator<Item = Node> {
        let some = |node| (node != NONE).then_some(node);
        std::iter::successors(some(self.first[group]), move |&node| {
            some(self.siblings[node].next)
        })
    }
}
