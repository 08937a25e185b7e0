//! Contraction: nodes fall into groups, and the links between groups are the next level's graph.

mod connectivity;
mod published;

pub use connectivity::Connectivity;
pub use published::Published;

use super::{
    Accumulator, Adjacency, Global, LinkBatch, Links, Members, NONE, Partition, Relinked, Weight,
};
use crate::Node;

/// Marks the group of a node whose move is being applied.
const MOVING: Node = !NONE;

/// A node's change of group. `NONE` is no group.
pub type Move = (Node, Node);

/// A node with the group that it leaves or joins, in one word that sorts by group.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Mover(u64);

impl Mover {
    fn new(group: Node, node: Node) -> Self {
        Self(u64::from(group) << 32 | u64::from(node))
    }

    fn group(&self) -> Node {
        (self.0 >> 32) as Node
    }

    fn node(&self) -> Node {
        self.0 as Node
    }
}

/// What a level passes on of its links.
#[derive(Clone, Copy, PartialEq)]
pub enum Onward {
    /// The sums between groups.
    Summed,
    /// The sums between groups, and inside each as its self-loop.
    SummedWithLoops,
    /// Each link between groups by itself, negated when it is retracted.
    Separate,
    Nothing,
}

impl Onward {
    #[inline]
    fn passes(self, group: Node, other: Node) -> bool {
        let wanted = if group == other {
            self == Self::SummedWithLoops
        } else {
            self != Self::Nothing
        };
        wanted && group != NONE && other != NONE
    }
}

/// One level of a hierarchy: a symmetric graph, a group for each node, and the changes that are
/// due to the graph of the groups.
///
/// Only links between two grouped nodes count for the next level.
pub struct Level<W> {
    pub links: Adjacency<W>,
    /// Every worker knows every node's group, so relabelling a link needs no message.
    group: Global<Node>,
    members: Members,
    partition: Partition,
    onward: Onward,
    due: Links<W>,
    to_movers: Accumulator<W>,
    to_stayers: Accumulator<W>,
}

impl<W: Weight> Level<W> {
    pub fn new(partition: Partition, onward: Onward) -> Self {
        Self {
            links: Adjacency::new(partition),
            group: Global::new(NONE),
            members: Members::new(partition),
            partition,
            onward,
            due: Links::new(partition),
            to_movers: Accumulator::default(),
            to_stayers: Accumulator::default(),
        }
    }

    #[inline]
    pub fn group(&self, node: Node) -> Node {
        self.group[node]
    }

    /// This worker's members of `group`.
    pub fn members(&self, group: Node) -> impl Iterator<Item = Node> {
        self.members.of(group)
    }

    /// This worker's members of all `groups`, in no order.
    pub fn members_of_all(&self, groups: impl IntoIterator<Item = Node>) -> Vec<Node> {
        self.members.of_all(groups)
    }

    /// Applies link changes, under the groups as they stand.
    pub fn relink(&mut self, batches: Vec<LinkBatch<W>>) -> Relinked<W> {
        let relinked = self.links.apply(batches);
        let mut pass_on = |node: Node, neighbor: Node, weight: W| {
            let (node, neighbor) = (self.group[node], self.group[neighbor]);
            if self.onward.passes(node, neighbor) && !weight.is_nil() {
                self.due.link(node, neighbor, weight);
            }
        };
        for &node in relinked
            .started
            .iter()
            .filter(|&&node| self.group[node] != NONE)
        {
            self.links
                .links(node)
                .for_each(|(neighbor, weight)| pass_on(node, neighbor, weight));
        }
        for change in &relinked.links {
            if self.onward == Onward::Separate {
                pass_on(change.node, change.neighbor, change.old.negated());
                pass_on(change.node, change.neighbor, change.new);
            } else {
                pass_on(change.node, change.neighbor, change.new.minus(change.old));
            }
        }
        relinked
    }

    /// Applies the moves of all workers, at most one for each node.
    pub fn regroup(&mut self, moves: impl Iterator<Item = Move> + Clone) {
        let last = moves.clone().map(|(node, _)| node).max().unwrap_or(0);
        self.group.cover(last);
        self.members.cover(last);
        let (mut leaving, mut joining) = (Vec::new(), Vec::new());
        let passes_on = self.onward != Onward::Nothing;
        moves.clone().for_each(|(node, to)| {
            if self.partition.owns(node) {
                let from = self.group[node];
                self.members.transfer(node, from, to);
                leaving.extend((passes_on && from != NONE).then_some(Mover::new(from, node)));
                joining.extend((passes_on && to != NONE).then_some(Mover::new(to, node)));
            }
        });
        if !leaving.is_empty() {
            moves
                .clone()
                .for_each(|(node, _)| self.group[node] |= MOVING);
            self.pass_on_links_of(leaving, W::negated);
        }
        if !joining.is_empty() {
            moves
                .clone()
                .for_each(|(node, to)| self.group[node] = to | MOVING);
            self.pass_on_links_of(joining, |weight| weight);
        }
        moves.for_each(|(node, to)| self.group[node] = to);
    }

    /// Like [`Self::regroup`], but for a next level that starts again from nothing.
    pub fn regroup_afresh(&mut self, moves: impl Iterator<Item = Move>) {
        let mut groups = std::mem::take(&mut self.group);
        moves.for_each(|(node, to)| groups[node] = to);
        self.ungroup();
        let all = (0..groups.bound() as Node).map(|node| (node, groups[node]));
        self.regroup(all.filter(|&(_, group)| group != NONE));
    }

    /// Whether any node has been put in a group since the last [`Self::ungroup`]. All workers agree.
    pub fn is_grouped(&self) -> bool {
        self.group.bound() > 0
    }

    /// Takes every node out of its group, and passes nothing on.
    pub fn ungroup(&mut self) {
        (self.group, self.members) = (Global::new(NONE), Members::new(self.partition));
        self.due.take();
    }

    fn pass_on_links_of(&mut self, mut movers: Vec<Mover>, signed: impl Fn(W) -> W) {
        movers.sort_unstable();
        let mut upcoming = movers.as_slice();
        for movers in movers.chunk_by(|a, b| a.group() == b.group()) {
            let group = movers[0].group();
            // A neighbour that also moves passes on its own half of the link.
            let mut pass_on = |other: Node, weight: W, both_halves: bool| {
                if self.onward.passes(group, other) {
                    let weight = signed(weight);
                    self.due.link(group, other, weight);
                    if both_halves {
                        self.due.link_back(group, other, weight);
                    }
                }
            };
            for mover in movers {
                for &soon in self.links.look_ahead(upcoming, Mover::node) {
                    self.group.prefetch(soon);
                }
                upcoming = &upcoming[1..];
                for (neighbor, weight) in self.links.links(mover.node()) {
                    let marked = self.group[neighbor];
                    let (other, moves) = (marked & NONE, marked & MOVING != 0);
                    match (self.onward, moves) {
                        _ if other == NONE => {}
                        (Onward::Separate, _) => pass_on(other, weight, !moves),
                        (_, true) => self.to_movers.add(other, weight),
                        (_, false) => self.to_stayers.add(other, weight),
                    }
                }
            }
            self.to_movers
                .drain(|other, weight| pass_on(other, weight, false));
            self.to_stayers
                .drain(|other, weight| pass_on(other, weight, true));
        }
    }

    /// The changes to the next level since the last call.
    pub fn take_due(&mut self) -> Links<W> {
        self.due.take()
    }
}
