//! One worker's part of each cluster.
//!
//! An epoch goes through `depart`, `arrive`, `set_id`, `move_renamed`, `give_move` and `finish`.

use foldhash::HashMap;

use super::ClusterIds;
use super::sticky::{Overlap, Size};
use crate::operators::{Global, Local, Members, NONE, Names, Numbers, Partition};
use crate::{Name, Node};

/// An update as a node and what it adds to the node's cluster, so that updates net out by summing.
pub fn step((node, cluster): (Node, Node), diff: isize) -> (Node, u32) {
    (node, cluster.wrapping_sub(NONE).wrapping_mul(diff as u32))
}

impl ClusterIds {
    /// What a member adds to a [`Size`]. Only sticky ids compare sizes.
    #[inline]
    fn fingerprint(self, member: &Name) -> u64 {
        match self {
            Self::Smallest => 0,
            Self::Sticky => member.fingerprint(),
        }
    }
}

/// The members of a cluster that one worker owns.
#[derive(Clone, Default)]
struct Part {
    id: Name,
    size: Size,
    /// The smallest of them; `NONE` if it has left and nobody has asked since.
    least: Node,
    /// How many have joined in this epoch. They are the first in the list of members.
    arrivals: u32,
    is_touched: bool,
}

pub struct Roster {
    style: ClusterIds,
    cluster: Local<Node>,
    /// For each cluster, its index in `parts` and its group in `members`.
    index: Global<u32>,
    parts: Global<Part>,
    indexes: Numbers,
    members: Members,
    /// The nodes that change cluster, in order, with their old one. Either may be `NONE`.
    moves: Vec<(Node, Node)>,
    given: usize,
    /// The clusters that they leave or join.
    touched: Vec<Node>,
    /// The old ids of the clusters that change theirs.
    former: HashMap<Node, Name>,
}

impl Roster {
    pub fn new(partition: Partition, style: ClusterIds) -> Self {
        Self {
            style,
            cluster: Local::new(partition, NONE),
            index: Global::new(NONE),
            parts: Global::default(),
            indexes: Numbers::new(Partition::new(0, 1)),
            members: Members::new(partition),
            moves: Vec::new(),
            given: 0,
            touched: Vec::new(),
            former: HashMap::default(),
        }
    }

    #[inline]
    fn part(&self, cluster: Node) -> &Part {
        &self.parts[self.index[cluster]]
    }

    /// Starts loading the part that a move a little after `at` leads to.
    #[inline]
    fn look_ahead(&self, at: usize) {
        if let Some(&(later, _)) = self.moves.get(at + 8) {
            self.parts.prefetch(self.index[self.cluster[later]]);
        }
    }

    #[inline]
    fn touch(&mut self, cluster: Node) -> u32 {
        if self.index[cluster] == NONE {
            self.index[cluster] = self.indexes.allocate();
        }
        let index = self.index[cluster];
        if !std::mem::replace(&mut self.parts[index].is_touched, true) {
            self.touched.push(cluster);
        }
        index
    }

    /// Takes the nodes that move out of their clusters. Returns the clusters that they leave or join.
    pub fn depart(&mut self, mut steps: Vec<(Node, u32)>, names: &Names) -> Vec<Node> {
        steps.sort_by_key(|step| step.0);
        steps.dedup_by(|later, first| {
            first.1 = first
                .1
                .wrapping_add(if later.0 == first.0 { later.1 } else { 0 });
            later.0 == first.0
        });
        steps.retain(|step| step.1 != 0);
        let last = steps.last().map_or(0, |step| step.0);
        self.cluster.cover(last);
        self.members.cover(last);
        for at in 0..steps.len() {
            if let Some(&(later, _)) = steps.get(at + 8) {
                self.cluster.prefetch(later);
                self.members.prefetch(later);
                names.prefetch(later);
            }
            let (node, from) = (steps[at].0, self.cluster[steps[at].0]);
            let to = from.wrapping_add(std::mem::replace(&mut steps[at].1, from));
            self.cluster[node] = to;
            if from != NONE {
                let index = self.touch(from);
                self.members.transfer(node, index, NONE);
                let part = &mut self.parts[index];
                part.size.remove(self.style.fingerprint(&names[node]));
                if part.least == node {
                    part.least = NONE;
                }
            }
            if to != NONE {
                self.touch(to);
            }
        }
        self.moves = steps;
        self.touched.clone()
    }

    /// How many of this worker's nodes go from each old id to each of the `touched` clusters.
    pub fn overlaps(
        &self,
        touched: &[Node],
        inherited: Vec<((Node, Name), isize)>,
        names: &Names,
    ) -> Vec<Overlap> {
        let inherited = inherited.into_iter().filter(|row| row.1 > 0);
        let inherited: HashMap<Node, Name> = inherited.map(|row| row.0).collect();
        let mut sizes: HashMap<(&Name, Node), Size> = HashMap::default();
        for &cluster in touched {
            let part = self.part(cluster);
            if !part.size.is_empty() {
                sizes.insert((&part.id, cluster), part.size);
            }
        }
        for &(node, from) in &self.moves {
            let id = (from != NONE).then(|| &self.part(from).id);
            let (id, to) = (id.or_else(|| inherited.get(&node)), self.cluster[node]);
            if let Some(id) = id.filter(|_| to != NONE) {
                sizes
                    .entry((id, to))
                    .or_default()
                    .add(names[node].fingerprint());
            }
        }
        let overlap = |((id, cluster), size): ((&Name, _), _)| Overlap {
            id: id.clone(),
            cluster,
            size,
        };
        sizes.into_iter().map(overlap).collect()
    }

    /// Puts the nodes that move into their new clusters.
    pub fn arrive(&mut self, names: &Names) {
        for (at, &(node, _)) in self.moves.iter().enumerate() {
            self.look_ahead(at);
            let index = self.index[self.cluster[node]];
            if index == NONE {
                continue;
            }
            self.members.transfer(node, NONE, index);
            let part = &mut self.parts[index];
            if part.size.is_empty() || part.least != NONE && names.precedes(node, part.least) {
                part.least = node;
            }
            part.size.add(self.style.fingerprint(&names[node]));
            part.arrivals += 1;
        }
    }

    /// The smallest member that this worker has of a cluster.
    pub fn least(&mut self, cluster: Node, names: &Names) -> Option<Node> {
        let index = self.index[cluster];
        if self.parts[index].size.is_empty() {
            return None;
        }
        let least = &mut self.parts[index].least;
        if *least == NONE {
            *least = names.least(self.members.of(index))?;
        }
        Some(*least)
    }

    /// Gives a cluster its id, if this worker has members of it.
    pub fn set_id(&mut self, cluster: Node, id: Name) {
        let part = self.part(cluster);
        if !part.size.is_empty() && part.id != id {
            let former = std::mem::replace(&mut self.parts[self.index[cluster]].id, id);
            // No id is empty, so the part is not new.
            if former != Name::default() {
                self.former.insert(cluster, former);
            }
        }
    }

    /// Counts the nodes that stay in a cluster whose id has changed among those that move.
    pub fn move_renamed(&mut self) {
        for &cluster in self.former.keys() {
            let members = self.members.of(self.index[cluster]);
            let stayers = members.skip(self.part(cluster).arrivals as usize);
            self.moves.extend(stayers.map(|node| (node, cluster)));
        }
        if !self.former.is_empty() {
            self.moves.sort_by_key(|&(node, _)| node);
        }
    }

    #[inline]
    pub fn next_to_move(&self) -> Option<Node> {
        self.moves.get(self.given).map(|&(node, _)| node)
    }

    /// Gives the updates to the id of `node`, if that is the next to move.
    #[inline]
    pub fn give_move(&mut self, node: Node, mut give: impl FnMut(&Name, isize)) {
        if self.next_to_move() != Some(node) {
            return;
        }
        let (from, to) = (self.moves[self.given].1, self.cluster[node]);
        self.look_ahead(self.given);
        self.given += 1;
        let old = (from != NONE).then(|| self.former.get(&from).unwrap_or(&self.part(from).id));
        let new = (to != NONE).then(|| &self.part(to).id);
        if old != new {
            old.into_iter().for_each(|id| give(id, -1));
            new.into_iter().for_each(|id| give(id, 1));
        }
    }

    /// Ends the epoch.
    pub fn finish(&mut self) {
        self.former = HashMap::default();
        for cluster in std::mem::take(&mut self.touched) {
            let part = &mut self.parts[self.index[cluster]];
            (part.arrivals, part.is_touched) = (0, false);
            if part.size.is_empty() {
                *part = Part::default();
                self.indexes.release(self.index.take(cluster));
            }
        }
        self.indexes.recycle();
        (self.moves, self.given) = (Vec::new(), 0);
    }
}
