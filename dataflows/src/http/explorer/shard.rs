//! One worker's nodes, with their names and their edges in both directions.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use graphtide_algorithms::operators::{Adjacency, LinkBatch, Local, Partition};
use graphtide_algorithms::{Name, Node};
use hashbrown::HashTable;

use crate::table::weight_code;

/// A node with more edges out than this is asked for each wanted one, and not scanned.
const LONGEST_SCANNED: usize = 2048;

/// A weight as a number that retracts by subtraction and is never zero. This relies on a graph
/// having one edge at most for each ordered pair.
pub fn encode(weight: f64, diff: isize) -> i64 {
    weight_code::encode(weight).wrapping_mul(diff as i64)
}

fn decode(code: i64) -> f64 {
    weight_code::decode(code).expect("a link is never zero")
}

pub struct Shard {
    outward: Adjacency<i64>,
    inward: Adjacency<i64>,
    names: Local<Name>,
    /// 1 for a node. A seed has a name even while it is none.
    presence: Local<i8>,
    by_name: HashTable<Node>,
    hasher: RandomState,
}

impl Shard {
    pub fn new(partition: Partition) -> Self {
        Self {
            outward: Adjacency::new(partition),
            inward: Adjacency::new(partition),
            names: Local::new(partition, Name::default()),
            presence: Local::new(partition, 0),
            by_name: HashTable::new(),
            hasher: RandomState::default(),
        }
    }

    /// Takes in an epoch, in which a number gains or loses its name but never both.
    pub fn apply(
        &mut self,
        [outward, inward]: [Vec<LinkBatch<i64>>; 2],
        names: Vec<((Node, Name), isize)>,
        nodes: Vec<(Node, isize)>,
    ) {
        self.outward.apply(outward);
        self.inward.apply(inward);
        for (node, diff) in nodes {
            self.presence[node] += diff as i8;
        }
        for ((node, name), diff) in names {
            let hash = self.hasher.hash_one(&name);
            if diff > 0 {
                self.names[node] = name;
                self.by_name
                    .insert_unique(hash, node, |&node| self.hasher.hash_one(&self.names[node]));
            } else if let Ok(entry) = self.by_name.find_entry(hash, |&other| other == node) {
                entry.remove();
                self.names.take(node);
            }
        }
    }

    pub fn find(&self, name: &Name) -> Option<Node> {
        let named = self.by_name.find(self.hasher.hash_one(name), |&node| {
            self.names[node] == *name
        });
        named.copied().filter(|&node| self.presence[node] > 0)
    }

    pub fn name(&self, node: Node) -> &Name {
        &self.names[node]
    }

    pub fn degree(&self, node: Node) -> usize {
        self.outward.neighbors(node).len() + self.inward.neighbors(node).len()
    }

    /// The other end and the weight of each edge of `node`, out and in.
    pub fn links(&self, node: Node) -> impl Iterator<Item = (Node, f64)> {
        let links = self.outward.links(node).chain(self.inward.links(node));
        links.map(|(neighbor, code)| (neighbor, decode(code)))
    }

    /// The edges from `node` to the keys of `wanted`, each as that key's value and a weight.
    pub fn edges_to(&mut self, node: Node, wanted: &HashMap<Node, usize>) -> Vec<(usize, f64)> {
        if self.outward.neighbors(node).len() <= LONGEST_SCANNED {
            let links = self.outward.links(node);
            return links
                .filter_map(|(dst, code)| Some((*wanted.get(&dst)?, decode(code))))
                .collect();
        }
        let codes = wanted
            .iter()
            .map(|(&dst, &value)| (value, self.outward.weight(node, dst)));
        codes
            .filter(|&(_, code)| code != 0)
            .map(|(value, code)| (value, decode(code)))
            .collect()
    }
}
