//! A clustering that every worker knows in full, so that weighing a move needs no message.

use super::objective::{Shape, Stats};
use crate::operators::{Global, Local, NONE, NodeSet, Numbers, Partition, Sum};
use crate::{Node, Total};

/// The stats of each cluster. All workers make the same changes in the same order.
pub struct Clusters {
    stats: Global<Stats>,
    /// Single floats, so that the candidates of a move stay in the cache.
    shapes: Global<[f32; 3]>,
    numbers: Numbers,
    emptied: Vec<Node>,
    pub count: usize,
}

impl Clusters {
    pub fn new() -> Self {
        Self {
            stats: Global::default(),
            shapes: Global::default(),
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
    pub fn shape(&self, cluster: Node) -> Shape {
        self.shapes[cluster].map(f64::from)
    }

    #[inline]
    pub fn add(&mut self, cluster: Node, change: Stats) {
        let stats = &mut self.stats[cluster];
        *stats = stats.plus(change);
        self.shapes[cluster] = stats.shape().map(|value| value as f32);
        if stats.size == 0 && change.size != 0 {
            self.count -= 1;
            self.emptied.push(cluster);
        }
    }

    /// Gives a cluster the number of one that has been emptied since the last `recycle`.
    pub fn renumber(&mut self, cluster: Node, emptied: Node) {
        (self.stats[emptied], self.shapes[emptied]) =
            (self.stats.take(cluster), self.shapes.take(cluster));
        self.emptied.push(cluster);
    }

    /// Frees the numbers of emptied clusters. Nothing may refer to them any more.
    pub fn recycle(&mut self) {
        self.emptied.sort_unstable();
        self.emptied.dedup();
        self.emptied
            .drain(..)
            .filter(|&cluster| self.stats[cluster].size == 0)
            .for_each(|cluster| self.numbers.release(cluster));
        self.numbers.recycle();
    }
}

/// The cluster of each node of one level.
pub struct Assignment {
    pub cluster: Global<Node>,
    /// The nodes of all workers that have been given a cluster since this was last emptied.
    pub changed: Vec<Node>,
    /// This worker's nodes that should look for a better cluster.
    pub awake: NodeSet,
    /// How much more weight may change around a node before it looks again. This keeps a hub from
    /// scanning its links for every leaf.
    pub patience: Local<Total>,
}

impl Assignment {
    pub fn new(partition: Partition) -> Self {
        Self {
            cluster: Global::new(NONE),
            changed: Vec::new(),
            awake: NodeSet::new(partition),
            patience: Local::new(partition, Total::default()),
        }
    }

    #[inline]
    pub fn assign(&mut self, node: Node, cluster: Node) {
        self.cluster[node] = cluster;
        self.changed.push(node);
    }

    /// Tells one of this worker's nodes that `weight`, which is not negative, has changed around it.
    #[inline]
    pub fn disturb(&mut self, node: Node, weight: Total) {
        let patience = &mut self.patience[node];
        *patience = patience.minus(weight);
        if *patience <= Total::default() {
            self.awake.insert(node);
        }
    }

    /// Empties `changed`, and returns its nodes in order.
    pub fn take_changed(&mut self) -> Vec<Node> {
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_unstable();
        changed.dedup();
        changed
    }
}
