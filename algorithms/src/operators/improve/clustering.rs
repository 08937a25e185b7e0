//! A clustering that every worker knows in full, so that weighing a move needs no message.

use super::objective::{Shape, Stats};
use super::patience::{Patience, disturbance};
use crate::operators::{
    Adjacency, Global, Local, NONE, NodeSet, Numbers, Outbox, Partition, Peers, Sum,
};
use crate::{Node, Total};

/// A cluster in few bytes, so that the candidates of a move stay in the cache.
#[derive(Clone, Copy, Default)]
pub struct Outline {
    shape: [f32; 3],
    /// Part of its fingerprint.
    pub tie: u32,
}

impl Outline {
    #[inline]
    pub fn shape(self) -> Shape {
        let [inner, volume, size] = self.shape;
        [inner.into(), volume.into(), size.into()]
    }
}

/// The stats of each cluster. All workers make the same changes in the same order.
#[derive(Clone)]
pub struct Clusters {
    stats: Global<Stats>,
    outlines: Global<Outline>,
    numbers: Numbers,
    emptied: Vec<Node>,
    pub count: usize,
}

impl Clusters {
    pub fn new() -> Self {
        Self {
            stats: Global::default(),
            outlines: Global::default(),
            numbers: Numbers::new(Partition::new(0, 1)),
            emptied: Vec::new(),
            count: 0,
        }
    }

    /// An empty cluster, which the caller must fill.
    pub fn open(&mut self) -> Node {
        self.count += 1;
        self.numbers.allocate()
    }

    #[inline]
    pub fn get(&self, cluster: Node) -> Stats {
        self.stats[cluster]
    }

    #[inline]
    pub fn outline(&self, cluster: Node) -> Outline {
        self.outlines[cluster]
    }

    #[inline]
    pub fn prefetch(&self, cluster: Node) {
        self.stats.prefetch(cluster);
    }

    #[inline]
    pub fn prefetch_outline(&self, cluster: Node) {
        self.outlines.prefetch(cluster);
    }

    /// Starts loading all that [`Self::add`] writes to.
    #[inline]
    pub fn prefetch_whole(&self, cluster: Node) {
        self.prefetch(cluster);
        self.prefetch_outline(cluster);
    }

    /// Makes room for this many more clusters.
    pub fn expect(&mut self, more: usize) {
        self.stats.cover((self.count + more) as Node);
        self.outlines.cover((self.count + more) as Node);
    }

    /// The same clusters under numbers without gaps, with `cluster_of` each node to match.
    pub fn compacted(&self, cluster_of: &Global<Node>) -> (Self, Global<Node>) {
        let (mut compact, mut new_of) = (Self::new(), cluster_of.clone());
        let mut numbers = vec![NONE; self.stats.bound()];
        compact.expect(self.count);
        for node in (0..cluster_of.bound() as Node).filter(|&node| cluster_of[node] != NONE) {
            let new = &mut numbers[cluster_of[node] as usize];
            if *new == NONE {
                *new = compact.open();
                compact.add(*new, self.get(cluster_of[node]));
            }
            new_of[node] = *new;
        }
        (compact, new_of)
    }

    #[inline(always)]
    pub fn add(&mut self, cluster: Node, change: Stats) {
        let stats = &mut self.stats[cluster];
        *stats = stats.plus(change);
        let [inner, volume, size] = stats.shape();
        self.outlines[cluster] = Outline {
            shape: [inner as f32, volume as f32, size as f32],
            tie: stats.fingerprint as u32,
        };
        if stats.size == 0 && change.size != 0 {
            self.count -= 1;
            self.emptied.push(cluster);
        }
    }

    /// Gives a cluster the number of one that has been emptied since the last `recycle`.
    pub fn renumber(&mut self, cluster: Node, emptied: Node) {
        (self.stats[emptied], self.outlines[emptied]) =
            (self.stats.take(cluster), self.outlines.take(cluster));
        self.emptied.push(cluster);
    }

    /// Frees the numbers of emptied clusters. Nothing may refer to them any more.
    pub fn recycle(&mut self) {
        self.emptied.sort_unstable();
        self.emptied.dedup();
        std::mem::take(&mut self.emptied)
            .into_iter()
            .filter(|&cluster| self.stats[cluster].size == 0)
            .for_each(|cluster| self.numbers.release(cluster));
        self.numbers.recycle();
    }
}

/// Nodes, each with a [`disturbance`] around it.
pub type Disturbances = Outbox<Vec<(Node, f32)>>;

/// The cluster of each node of one level.
pub struct Assignment {
    pub cluster: Global<Node>,
    /// The nodes of all workers that have been given a cluster since this was last emptied.
    pub changed: NodeSet,
    /// This worker's nodes that should look for a better cluster.
    pub awake: NodeSet,
    pub patience: Local<Patience>,
}

impl Assignment {
    pub fn new(partition: Partition) -> Self {
        Self {
            cluster: Global::new(NONE),
            changed: NodeSet::of_all_workers(),
            awake: NodeSet::new(partition),
            patience: Local::new(partition, Patience::default()),
        }
    }

    #[inline]
    pub fn assign(&mut self, node: Node, cluster: Node) {
        self.cluster[node] = cluster;
        self.changed.insert(node);
    }

    /// Tells one of this worker's nodes of a [`disturbance`].
    #[inline]
    pub fn disturb(&mut self, node: Node, disturbance: f32) {
        if self.patience[node].wear(disturbance) {
            self.awake.insert(node);
        }
    }

    pub async fn deliver(&mut self, disturbances: Disturbances, peers: &Peers) {
        for batch in peers.route(disturbances).await.batches {
            batch
                .iter()
                .for_each(|&(node, _)| self.patience.prefetch(node));
            batch
                .into_iter()
                .for_each(|(node, amount)| self.disturb(node, amount));
        }
    }

    /// Disturbs both ends of the links that lead out of the clusters of this worker's `nodes`.
    pub async fn disturb_borders(
        &mut self,
        nodes: &[Node],
        links: &Adjacency<Total>,
        peers: &Peers,
    ) {
        let mut disturbances = peers.outbox();
        for (at, &node) in nodes.iter().enumerate() {
            for &soon in links.look_ahead(&nodes[at..], |&node| node) {
                self.cluster.prefetch(soon);
            }
            let (own, mut border) = (self.cluster[node], Total::ZERO);
            for (other, weight) in links.links(node) {
                if self.cluster[other] != own {
                    disturbances.send(other, (other, disturbance(weight)));
                    border = border.plus(weight.magnitude());
                }
            }
            if !border.is_nil() {
                self.disturb(node, disturbance(border));
            }
        }
        self.deliver(disturbances, peers).await;
    }
}

/// One clustering of one level, open for moves.
pub struct Board<'a> {
    pub links: &'a Adjacency<Total>,
    pub nodes: &'a Local<Stats>,
    pub clusters: &'a mut Clusters,
    pub assignment: &'a mut Assignment,
    /// If given, a node sees only the neighbours that share its value here.
    pub within: Option<&'a Global<Node>>,
    /// If given, moves disturb only the nodes that are marked here.
    pub audience: Option<&'a Global<bool>>,
}

impl Board<'_> {
    /// Starts loading what the `upcoming` nodes need to look around.
    #[inline(always)]
    pub fn look_ahead(&self, upcoming: &[Node]) {
        if let Some(&near) = upcoming.get(6) {
            self.nodes.prefetch(near);
            self.assignment.patience.prefetch(near);
        }
        for &soon in self.links.look_ahead(upcoming, |&node| node) {
            self.assignment.cluster.prefetch(soon);
            if let Some(labels) = self.within {
                labels.prefetch(soon);
            }
        }
    }
}
