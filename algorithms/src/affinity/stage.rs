//! One level of affinity clustering. Its nodes are the clusters of the level below.

use super::maxima::Maxima;
use super::picks::{Outline, Picks};
use super::sizes::Sizes;
use super::{Affinity, Linkage};
use crate::operators::contract::{Connectivity, Level, Move, Onward};
use crate::operators::{Global, Links, NONE, NameTable, NodeSet, Numbers, Peers, Pooled};
use crate::{Node, Total};

/// Changes to a stage's links, and the new outlines of this worker's nodes.
pub type Changes = (Links<Total>, Vec<(Node, Outline)>);

pub struct Stage {
    peers: Peers,
    level: Level<Total>,
    maxima: Option<Maxima>,
    picks: Picks,
    connectivity: Connectivity,
    sizes: Sizes,
    is_last: bool,
    /// The cluster number of each node that stands for a component of the picks.
    number: Global<Node>,
    numbers: Numbers,
    /// This worker's nodes whose outline or cluster has changed in this epoch.
    changed: NodeSet,
    /// Those whose cluster has.
    moved: NodeSet,
    /// Whether that is all of them, because there were no clusters before.
    is_all_moved: bool,
}

impl Stage {
    /// `level` counts from 0.
    pub fn new(peers: Peers, options: &Affinity, level: usize) -> Self {
        let (partition, is_last, by_max) = (
            peers.partition(),
            level + 1 == options.levels,
            options.linkage == Linkage::Max,
        );
        let onward = match (is_last, by_max) {
            (true, _) => Onward::Nothing,
            (_, true) => Onward::Separate,
            _ => Onward::Summed,
        };
        let threshold = options.threshold[level.min(options.threshold.len() - 1)];
        Self {
            level: Level::new(partition, onward),
            maxima: (by_max && level > 0).then(Maxima::default),
            picks: Picks::new(&peers, options.linkage, threshold, options.min_size),
            connectivity: Connectivity::new(peers.clone()),
            sizes: Sizes::new(&peers),
            is_last,
            number: Global::new(NONE),
            numbers: Numbers::new(partition),
            changed: NodeSet::new(partition),
            moved: NodeSet::new(partition),
            is_all_moved: false,
            peers,
        }
    }

    /// The cluster of any worker's node.
    #[inline]
    pub fn cluster(&self, node: Node) -> Node {
        self.level.group(node)
    }

    /// Lets each node pick its strongest neighbour, and returns the changed picks.
    pub async fn pick(&mut self, (links, mut outlines): Changes) -> Links<i32> {
        outlines.retain(|&(node, outline)| outline != self.picks.outlines[node]);
        self.changed.extend(outlines.iter().map(|&(node, _)| node));
        let outlines = self.peers.pooled(outlines).await;
        let mut links = self.peers.route(links).await.batches;
        if let Some(maxima) = &mut self.maxima {
            links = maxima.apply(links);
        }
        let relinked = self.level.relink(links);
        self.picks
            .update(&self.level.links, &relinked, outlines, &self.peers)
            .await
    }

    /// Finds the components of the picks, and returns the moves of all workers. Picks can form a
    /// path as long as the graph, so following them hop by hop would not do.
    pub async fn connect(&mut self, picks: Links<i32>) -> Pooled<Move> {
        self.changed.extend(self.connectivity.update(picks).await);
        let changed = self.changed.take();
        let component = |node| {
            if self.picks.outlines[node].size == 0 {
                NONE
            } else {
                self.connectivity.component(node)
            }
        };
        let mut renumbered = Vec::new();
        for &node in &changed {
            match (self.number[node], component(node) == node) {
                (NONE, true) => renumbered.push((node, self.numbers.allocate())),
                (NONE, false) | (_, true) => {}
                (number, false) => {
                    self.numbers.release(number);
                    renumbered.push((node, NONE));
                }
            }
        }
        self.numbers.recycle();
        self.peers
            .pool(renumbered)
            .await
            .into_iter()
            .for_each(|(node, number)| self.number[node] = number);
        let mut moves: Vec<Move> = changed
            .iter()
            .map(|&node| (node, self.number[component(node)]))
            .collect();
        moves.retain(|&(node, cluster)| self.level.group(node) != cluster);
        self.moved.extend(moves.iter().map(|&(node, _)| node));
        self.changed.extend(changed);
        self.peers.pooled(moves).await
    }

    /// The number of nodes on all workers.
    pub fn population(&self) -> usize {
        self.picks.population
    }

    /// Whether building the later stages again is faster than mending them after this many `moves`.
    /// That renumbers the clusters of all the graph's `nodes`, so the moves must pay for it too.
    pub fn is_upheaval(&self, moves: usize, nodes: usize) -> bool {
        !self.is_last
            && self.level.is_grouped()
            && moves > 16 + (self.population() / 8).max(nodes / 64)
    }

    /// Applies the moves, and returns the changes to the next stage, or all of it if that starts
    /// `afresh`. `names` are those of the smallest member of each node.
    pub async fn contract(
        &mut self,
        moves: Pooled<Move>,
        afresh: bool,
        names: &NameTable,
    ) -> Changes {
        self.is_all_moved = !self.level.is_grouped();
        let mut changed = self.changed.take();
        if afresh {
            self.level.regroup_afresh(moves.iter().copied());
            self.sizes = Sizes::new(&self.peers);
            let all = 0..self.picks.outlines.bound() as Node;
            changed = all
                .filter(|&node| self.peers.partition().owns(node))
                .collect();
        } else {
            self.level.regroup(moves.iter().copied());
        }
        drop(moves);
        let outlines = if self.is_last {
            Vec::new()
        } else {
            let nodes = (&self.picks.outlines, names);
            self.sizes
                .recount(&changed, nodes, &self.level, &self.peers)
                .await
        };
        (self.level.take_due(), outlines)
    }

    /// The name of the smallest member of each of this worker's clusters.
    pub fn least_names(&self) -> &NameTable {
        &self.sizes.least_names
    }

    /// This worker's nodes that have moved, or belong to one of the moved `clusters`.
    pub fn moved_with(&mut self, clusters: &Pooled<Node>) -> Vec<Node> {
        if !self.is_all_moved {
            self.moved
                .extend(self.level.members_of_all(clusters.iter().copied()));
        }
        self.moved.take()
    }
}
