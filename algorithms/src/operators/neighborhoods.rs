//! A simple graph, with what the last epoch did to it, and the triangles that this made or broke.

use foldhash::HashMap;

use super::{Adjacency, Directions, Global, Input, Links, Lookup, Operator, Peers};
use crate::{Collection, Edge, Node};

/// The neighbours of this worker's nodes, however many edges join a pair. All workers know every
/// node's degree.
pub struct Neighborhoods {
    peers: Peers,
    input: Input<Links<i32>>,
    adjacency: Adjacency<i32>,
    degrees: Global<u32>,
    /// This worker's nodes that gained or lost a neighbour.
    changed: Vec<Node>,
    /// Those of them that had neighbours before, with the ones lost and gained, in order.
    turnover: HashMap<Node, [Vec<Node>; 2]>,
    is_started: Global<bool>,
    marks: Global<u8>,
}

/// Marks of a neighbour. Two of them add up to 2, 3 or 4.
const KEPT: u8 = 1;
const CHANGED: u8 = 2;

impl Neighborhoods {
    pub fn new<'scope>(
        operator: &mut Operator<'scope>,
        edges: &Collection<'scope, Edge>,
        directions: Directions,
    ) -> Self {
        Self {
            peers: operator.peers(),
            input: operator.counted_links(edges, directions),
            adjacency: Adjacency::new(operator.peers().partition()),
            degrees: Global::new(0),
            changed: Vec::new(),
            turnover: HashMap::default(),
            is_started: Global::new(false),
            marks: Global::new(0),
        }
    }

    /// Takes in this epoch's edges. All workers call this together.
    pub async fn advance(&mut self) {
        let links = self.peers.route(self.input.take()).await;
        let relinked = self.adjacency.apply(links.batches);
        for &node in &self.changed {
            self.is_started[node] = false;
        }
        for &node in &relinked.started {
            self.is_started[node] = true;
        }
        (self.changed, self.turnover) = (relinked.started, HashMap::default());
        for link in relinked.links {
            if link.old == 0 || link.new == 0 {
                let turnover = self.turnover.entry(link.node).or_insert_with(|| {
                    self.changed.push(link.node);
                    Default::default()
                });
                turnover[usize::from(link.old == 0)].push(link.neighbor);
            }
        }
        let degree = |&node| (node, self.of(node).len() as u32);
        let degrees = self.changed.iter().map(degree).collect();
        for (node, degree) in self.peers.pool(degrees).await {
            self.degrees[node] = degree;
        }
    }

    /// The neighbours of one of this worker's nodes, in no order.
    #[inline]
    pub fn of(&self, node: Node) -> &[Node] {
        self.adjacency.neighbors(node)
    }

    #[inline]
    pub fn degree(&self, node: Node) -> usize {
        self.degrees[node] as usize
    }

    /// Orders nodes by degree. No node has more than `sqrt(2 * edges)` neighbours above it.
    #[inline]
    pub fn height(&self, node: Node) -> u64 {
        u64::from(self.degrees[node]) << 32 | u64::from(node)
    }

    /// This worker's nodes that gained or lost a neighbour.
    pub fn changed(&self) -> &[Node] {
        &self.changed
    }

    /// Whether one of this worker's nodes has just got its first neighbours.
    pub fn is_started(&self, node: Node) -> bool {
        self.is_started[node]
    }

    fn changes(&self, node: Node, gained: bool) -> &[Node] {
        if self.is_started[node] {
            return if gained { self.of(node) } else { &[] };
        }
        let turnover = self.turnover.get(&node);
        turnover.map_or(&[], |turnover| &turnover[usize::from(gained)])
    }

    /// Appends the number of a node's changes, then those, then the neighbours that it has kept.
    fn describe(&self, node: Node, gained: bool, list: &mut Vec<Node>) {
        let changes = self.changes(node, gained);
        list.push(changes.len() as Node);
        list.extend(changes);
        if !self.is_started[node] {
            let new = self.changes(node, true);
            let is_kept = |other: &&Node| new.binary_search(other).is_err();
            list.extend(self.of(node).iter().filter(is_kept));
        }
    }

    /// The delta join: visits the corners of each triangle that the epoch made, or else broke, with
    /// their shares of it in sixths. All workers call this together.
    ///
    /// Each changed edge intersects the lists of its ends at the end of greater degree. A triangle
    /// is so found once for each of its changed edges, and each find counts for that part of it.
    pub async fn changed_triangles(
        &mut self,
        gained: bool,
        lookup: &mut Lookup<Node>,
        mut visit: impl FnMut(Node, i64),
    ) {
        const SIXTHS: [i64; 5] = [0, 0, 6, 3, 2];
        let mut marks = std::mem::take(&mut self.marks);
        let this = &*self;
        let lower_ends = |node| {
            let is_lower = move |other: &Node| this.height(*other) < this.height(node);
            this.changes(node, gained).iter().copied().filter(is_lower)
        };
        let (mut nodes, mut own) = (&this.changed[..], Vec::new());
        let ask = |&node: &Node, lookup: &mut Lookup<Node>| {
            lower_ends(node).for_each(|other| lookup.want(other, this.degree(other)));
        };
        let answer = |node, list: &mut Vec<Node>| this.describe(node, gained, list);
        while let Some(batch) = lookup.next_batch(&mut nodes, ask, answer).await {
            for &node in batch {
                let mut others = lower_ends(node).peekable();
                if others.peek().is_none() {
                    continue;
                }
                own.clear();
                this.describe(node, gained, &mut own);
                for (corners, mark) in parts(&own) {
                    corners.iter().for_each(|&corner| marks[corner] = mark);
                }
                for other in others {
                    let mut total = 0;
                    for (corners, mark) in parts(lookup.list(other)) {
                        for &corner in corners.iter().filter(|&&corner| marks[corner] != 0) {
                            let share = SIXTHS[usize::from(mark + marks[corner])];
                            total += share;
                            visit(corner, share);
                        }
                    }
                    if total > 0 {
                        visit(node, total);
                        visit(other, total);
                    }
                }
                own[1..].iter().for_each(|&corner| marks[corner] = 0);
            }
        }
        self.marks = marks;
    }
}

/// The changed and the kept neighbours of a described node.
fn parts(list: &[Node]) -> [(&[Node], u8); 2] {
    let (changed, kept) = list[1..].split_at(list[0] as usize);
    [(changed, CHANGED), (kept, KEPT)]
}
