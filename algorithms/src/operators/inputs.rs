//! A graph's collections as inputs of a tuned operator.

use differential_dataflow::consolidation::consolidate;

use super::{Input, Links, Operator, Weight};
use crate::{Collection, Edge, Graph, Node, Total};

/// Which ends of an edge store it.
#[derive(Clone, Copy, PartialEq)]
pub enum Directions {
    /// The source.
    Forward,
    /// The destination.
    Backward,
    /// Both; a self-loop is stored once.
    Both,
    /// Both; self-loops are dropped.
    BothWithoutLoops,
    /// Both; a self-loop counts twice.
    BothDoublingLoops,
}

impl Graph<'_> {
    /// The directions in which a walk follows edges.
    pub fn walk(&self) -> Directions {
        if self.undirected {
            Directions::Both
        } else {
            Directions::Forward
        }
    }
}

impl<'scope> Operator<'scope> {
    /// The edges, as links of their weight that are addressed to the workers that store them.
    pub fn weighted_links(
        &mut self,
        edges: &Collection<'scope, Edge>,
        directions: Directions,
    ) -> Input<Links<Total>> {
        self.links(edges, directions, |weight, diff| {
            Total::of(weight).times(diff)
        })
    }

    /// Like [`Self::weighted_links`], but each link counts its edges.
    pub fn counted_links(
        &mut self,
        edges: &Collection<'scope, Edge>,
        directions: Directions,
    ) -> Input<Links<i32>> {
        self.links(edges, directions, |_, diff| diff as i32)
    }

    /// Like [`Self::weighted_links`], but `weigh` makes a link's weight from an edge's and from the
    /// difference of its update.
    pub fn links<W: Weight>(
        &mut self,
        edges: &Collection<'scope, Edge>,
        directions: Directions,
        weigh: impl Fn(f64, isize) -> W + 'static,
    ) -> Input<Links<W>> {
        let partition = self.peers().partition();
        self.fold(
            edges.clone(),
            move || Links::new(partition),
            move |outbox, edge, diff| {
                let (Edge { src, dst, .. }, weight) = (edge, weigh(edge.weight.0, diff));
                let (forward, backward) = match directions {
                    Directions::Forward => (true, false),
                    Directions::Backward => (false, true),
                    Directions::Both => (true, src != dst),
                    Directions::BothWithoutLoops => (src != dst, src != dst),
                    Directions::BothDoublingLoops => (true, true),
                };
                if forward {
                    outbox.link(src, dst, weight);
                }
                if backward {
                    outbox.link_back(src, dst, weight);
                }
            },
        )
    }

    /// A set of nodes, each at its owner. Read it with [`Input::net`].
    pub fn nodes(&mut self, nodes: &Collection<'scope, Node>) -> Input<Vec<(Node, isize)>> {
        self.by_node(nodes.clone(), |node| *node)
    }
}

impl<D: Ord> Input<Vec<(D, isize)>> {
    /// This epoch's updates, in order and consolidated.
    pub fn net(&self) -> Vec<(D, isize)> {
        let mut updates = self.take();
        consolidate(&mut updates);
        updates
    }
}
