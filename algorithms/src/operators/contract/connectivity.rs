//! Connected components by repeated contraction.
//!
//! Each node points to its neighbour of least rank, if that is less than its own. The trees of
//! these pointers are the next level's nodes, each with the rank of its root, so a component stands
//! under its node of least rank. A node without links is a whole component.
//!
//! Any ranks will do that stay fixed while a node has links. They are mostly a hash, so trees are
//! shallow and levels shrink fast whatever the diameter, and a change seldom moves more than a few
//! nodes. Nodes that arrive in bulk rank by degree first, which gathers most links inside the trees
//! of a few hubs.

use super::{Level, Move, Onward};
use crate::Node;
use crate::operators::{Global, Links, NONE, NodeSet, Numbers, Partition, Peers, Relinked};

/// Marks a pointer that holds a root's number at the next level, instead of a parent.
const ROOT: Node = !NONE;

/// With more link changes than this, degrees are worth a round of messages.
const BULK: usize = 1 << 10;

/// The components of a symmetric graph without self-loops, whose weights count parallel edges.
pub struct Connectivity {
    peers: Peers,
    floors: Vec<Floor>,
}

/// A level and its pointers. All workers know `origin`, `pull`, `pointer` and, above the ground, `top`.
struct Floor {
    level: Level<i32>,
    /// The ground node that each node grew from; `NONE` on the ground itself.
    origin: Global<Node>,
    /// Grows with the degree that the origin had when it last arrived in bulk.
    pull: Global<u8>,
    pointer: Global<Node>,
    /// The origin of the component that a node with links belongs to.
    top: Global<Node>,
    numbers: Numbers,
    pending: NodeSet,
    /// Whether the floor had no groups before this update, so that all members are in `pending`.
    is_all_pending: bool,
}

impl Connectivity {
    pub fn new(peers: Peers) -> Self {
        Self {
            floors: vec![Floor::new(peers.partition())],
            peers,
        }
    }

    /// One member of `node`'s component, the same for all members. Ask the node's owner.
    #[inline]
    pub fn component(&self, node: Node) -> Node {
        self.floors[0].component(node)
    }

    /// Applies link changes, and returns this worker's nodes whose component has changed.
    pub async fn update(&mut self, mut links: Links<i32>) -> Vec<Node> {
        let mut height = 0;
        loop {
            let inbox = self.peers.route(links).await;
            if inbox.sent == 0 {
                break;
            }
            if height + 1 == self.floors.len() {
                self.floors.push(Floor::new(self.peers.partition()));
            }
            let [floor, above, ..] = &mut self.floors[height..] else {
                unreachable!()
            };
            let relinked = floor.level.relink(inbox.batches);
            if height == 0 && inbox.sent > BULK {
                floor.rank_by_degree(&relinked.started, &self.peers).await;
            }
            floor.contract(relinked, above, &self.peers).await;
            links = floor.level.take_due();
            height += 1;
        }
        self.carry_down(height).await
    }

    /// Passes changed components from the highest floor that changed to the ground.
    async fn carry_down(&mut self, height: usize) -> Vec<Node> {
        let mut changed = Vec::new();
        for height in (0..height).rev() {
            let [floor, above, ..] = &mut self.floors[height..] else {
                unreachable!()
            };
            if !std::mem::take(&mut floor.is_all_pending) {
                floor.pending.extend(floor.level.members_of_all(changed));
            }
            let top_of = |node| match floor.level.group(node) {
                NONE => NONE,
                group => above.component(group),
            };
            let pending = floor.pending.take().into_iter();
            let mut tops: Vec<Move> = pending.map(|node| (node, top_of(node))).collect();
            tops.retain(|&(node, top)| floor.top[node] != top);
            if height > 0 {
                tops = self.peers.pool(tops).await;
            }
            floor.top.cover(tops.last().map_or(0, |last| last.0));
            tops.retain(|&(node, top)| {
                let old = floor.component(node);
                floor.top[node] = top;
                floor.component(node) != old
            });
            changed = tops.into_iter().map(|(node, _)| node).collect();
            floor.numbers.recycle();
        }
        changed
    }
}

impl Floor {
    fn new(partition: Partition) -> Self {
        Self {
            level: Level::new(partition, Onward::Summed),
            origin: Global::new(NONE),
            pull: Global::new(0),
            pointer: Global::new(NONE),
            top: Global::new(NONE),
            numbers: Numbers::new(partition),
            pending: NodeSet::new(partition),
            is_all_pending: false,
        }
    }

    #[inline]
    fn origin(&self, node: Node) -> Node {
        match self.origin[node] {
            NONE => node,
            origin => origin,
        }
    }

    #[inline]
    fn component(&self, node: Node) -> Node {
        match self.top[node] {
            NONE => self.origin(node),
            top => top,
        }
    }

    /// The rank, with the node below it so that the least rank also names its node.
    #[inline]
    fn ranked(&self, node: Node) -> u64 {
        let mut hash = self
            .origin(node)
            .wrapping_add(0x5bd1_e995)
            .wrapping_mul(0x9e37_79b1);
        hash = (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b);
        u64::from(!self.pull[node]) << 56 | u64::from(hash >> 8) << 32 | u64::from(node)
    }

    /// Sets the pull of nodes that had no link, and so are in no tree.
    async fn rank_by_degree(&mut self, started: &[Node], peers: &Peers) {
        // A float's exponent and two more bits: few steps, so that no chain of rising degrees is long.
        let steps = |degree: usize| ((degree as f32).to_bits() >> 21) - (0.5_f32.to_bits() >> 21);
        let pull = |&node: &Node| (node, steps(self.level.links.neighbors(node).len()) as u8);
        let pulls = peers.pooled(started.iter().map(pull).collect()).await;
        pulls.lasts().for_each(|last| self.pull.cover(last.0));
        pulls
            .iter()
            .for_each(|&(node, pull)| self.pull[node] = pull);
    }

    #[inline]
    fn least(&self, first: Node, others: impl Iterator<Item = Node>) -> Node {
        others
            .map(|node| self.ranked(node))
            .fold(self.ranked(first), u64::min) as Node
    }

    /// The parent that `node` has now: itself if it is a root, and `NONE` without links.
    fn parent(&self, node: Node) -> Node {
        match self.pointer[node] {
            pointer if pointer & ROOT != 0 => node,
            parent => parent,
        }
    }

    /// The new pointers of this worker's nodes.
    fn repoint(&mut self, relinked: &Relinked<i32>) -> Vec<Move> {
        let scan = |node| match self.level.links.neighbors(node) {
            [] => NONE,
            neighbors => self.least(node, neighbors.iter().copied()),
        };
        let mut parents: Vec<Move> = relinked
            .started
            .iter()
            .map(|&node| (node, scan(node)))
            .collect();
        for (node, changes) in relinked.by_node() {
            let old = self.parent(node);
            let lost = changes
                .iter()
                .any(|change| change.neighbor == old && change.new == 0);
            let new = if lost || self.level.links.neighbors(node).is_empty() {
                scan(node)
            } else {
                self.least(
                    old,
                    changes
                        .iter()
                        .filter(|change| change.new != 0)
                        .map(|change| change.neighbor),
                )
            };
            parents.extend((new != old).then_some((node, new)));
        }
        for (node, parent) in &mut parents {
            if self.pointer[*node] & ROOT != 0 {
                self.numbers.release(self.pointer[*node] & NONE);
            }
            if parent == node {
                *parent = self.numbers.allocate() | ROOT;
            }
        }
        parents
    }

    /// The number of the tree that holds `node`.
    fn tree(&self, node: Node) -> Node {
        let mut pointer = self.pointer[node];
        while pointer < NONE {
            pointer = self.pointer[pointer];
        }
        pointer & NONE
    }

    /// Brings pointers and groups up to date, and leaves the nodes that moved in `pending`.
    async fn contract(&mut self, relinked: Relinked<i32>, above: &mut Floor, peers: &Peers) {
        self.is_all_pending = !self.level.is_grouped();
        let own = self.repoint(&relinked);
        drop(relinked);
        let mut suspects: Vec<Node> = own.iter().map(|&(node, _)| node).collect();
        let pointers = peers.pooled(own).await;
        if pointers.is_empty() {
            return;
        }
        pointers.lasts().for_each(|last| self.pointer.cover(last.0));
        pointers.iter().for_each(|&(node, pointer)| {
            self.pointer[node] = pointer;
            if pointer & ROOT != 0 {
                above.origin[pointer & NONE] = self.origin(node);
                above.pull[pointer & NONE] = self.pull[node];
            }
        });
        drop(pointers);
        let mut moves = Vec::with_capacity(suspects.len());
        loop {
            let mut children = peers.outbox();
            for node in suspects {
                let (old, new) = (self.level.group(node), self.tree(node));
                if old == new || !self.pending.insert(node) {
                    continue;
                }
                moves.push((node, new));
                // The children of a node that is new have just chosen it, and are suspects already.
                let neighbors = if old == NONE {
                    &[]
                } else {
                    self.level.links.neighbors(node)
                };
                for &child in neighbors
                    .iter()
                    .filter(|&&other| self.pointer[other] == node)
                {
                    children.send(child, child);
                }
            }
            let children = peers.route(children).await;
            if children.sent == 0 {
                break;
            }
            suspects = children.into_iter().collect();
        }
        self.level
            .regroup(peers.pooled(moves).await.iter().copied());
    }
}
