//! Which ids are in use: a node exists while it has an edge, and a name while anything refers to it.

use graphtide_algorithms::operators::{Local, NodeSet, Partition};
use graphtide_algorithms::{Name, Node};
use serde::{Deserialize, Serialize};

use super::dictionary::Dictionary;
use super::shard::Outputs;

/// The size of a table, and what became of its records.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    pub nodes: i64,
    pub edges: i64,
    /// How often an epoch has added, removed or reweighted an edge.
    pub changes: u64,
    pub repeats: u64,
    pub ignored_deletes: u64,
    /// For each view, whether any of its anchors has ever had an edge.
    pub anchored: Vec<bool>,
    /// A few ids, to show users what they look like.
    pub sample: Vec<Name>,
}

const SAMPLE_SIZE: usize = 3;

impl Census {
    pub fn combine(mut self, other: Self) -> Self {
        self.nodes += other.nodes;
        self.edges += other.edges;
        self.changes += other.changes;
        self.repeats += other.repeats;
        self.ignored_deletes += other.ignored_deletes;
        self.anchored
            .iter_mut()
            .zip(other.anchored)
            .for_each(|(ours, theirs)| *ours |= theirs);
        self.sample.extend(other.sample);
        self.sample.truncate(SAMPLE_SIZE);
        self
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Standing {
    is_node: bool,
    is_named: bool,
}

/// The references to one worker's ids.
pub struct Nodes {
    edge_ends: Local<i32>,
    /// For each view.
    anchors: Vec<Local<i32>>,
    announced: Local<Standing>,
    touched: NodeSet,
}

impl Nodes {
    pub fn new(partition: Partition, views: usize) -> Self {
        Self {
            edge_ends: Local::new(partition, 0),
            anchors: vec![Local::new(partition, 0); views],
            announced: Local::new(partition, Standing::default()),
            touched: NodeSet::new(partition),
        }
    }

    pub fn add_edge_ends(&mut self, counts: &[(Node, i32)]) {
        for &(node, _) in counts {
            self.edge_ends.prefetch(node);
            self.touched.prefetch(node);
            self.announced.prefetch(node);
            self.anchors
                .iter()
                .for_each(|anchors| anchors.prefetch(node));
        }
        for &(node, count) in counts {
            self.edge_ends[node] += count;
            self.touched.insert(node);
        }
    }

    pub fn add_anchors(&mut self, view: usize, node: Node, count: i32) {
        self.anchors[view][node] += count;
        self.touched.insert(node);
    }

    /// Gives out the nodes and names that came and went, and frees the ids that nothing refers to.
    pub async fn close_epoch(
        &mut self,
        dictionary: &mut Dictionary,
        outputs: &Outputs,
        census: &mut Census,
    ) {
        let new = dictionary.take_new();
        if !new.is_empty() {
            outputs.name_tables.give(dictionary.names.clone(), 1);
        }
        self.touched.extend(new);
        for node in self.touched.take() {
            let is_node = self.edge_ends[node] > 0;
            let mut is_named = is_node;
            for (anchors, anchored) in self.anchors.iter().zip(&mut census.anchored) {
                is_named |= anchors[node] > 0;
                *anchored |= anchors[node] > 0 && is_node;
            }
            let was = std::mem::replace(&mut self.announced[node], Standing { is_node, is_named });
            outputs
                .nodes
                .replace(was.is_node.then_some(node), is_node.then_some(node));
            census.nodes += i64::from(is_node) - i64::from(was.is_node);
            if is_named != was.is_named {
                outputs.names.give(
                    (node, dictionary.name(node).clone()),
                    if is_named { 1 } else { -1 },
                );
            }
            if is_node && census.sample.len() < SAMPLE_SIZE && !was.is_node {
                census.sample.push(dictionary.name(node).clone());
            }
            if !is_named {
                dictionary.free(node);
            }
            if outputs.nodes.is_crowded() {
                outputs.pause.take().await;
            }
        }
    }
}
