//! For max linkage: the greatest of the weights between two clusters, under retractions.

use std::collections::BTreeMap;

use crate::operators::{Link, LinkBatch, Links, Partition, Sum};
use crate::{Node, Total};

/// How many links of each weight lead from one cluster to another.
#[derive(Default)]
pub struct Maxima(BTreeMap<(Node, Node, Total), i32>);

impl Maxima {
    fn greatest(&self, node: Node, neighbor: Node) -> Total {
        let mut between = self
            .0
            .range((node, neighbor, Total::ZERO)..(node, neighbor + 1, Total::ZERO));
        between.next_back().map_or(Total::ZERO, |(key, _)| key.2)
    }

    /// Turns single links, of which a negative one is a retraction, into changes of the greatest.
    pub fn apply(&mut self, batches: Vec<LinkBatch<Total>>) -> Vec<LinkBatch<Total>> {
        let mut links = LinkBatch::unpack(batches);
        links.sort_unstable_by_key(|link| (link.node, link.neighbor));
        let changes = links
            .chunk_by(|a, b| (a.node, a.neighbor) == (b.node, b.neighbor))
            .map(|parallel| {
                let Link { node, neighbor, .. } = parallel[0];
                let old = self.greatest(node, neighbor);
                for link in parallel {
                    let key = (node, neighbor, link.weight.magnitude());
                    let count = self.0.entry(key).or_default();
                    *count += link.weight.units().signum() as i32;
                    if *count == 0 {
                        self.0.remove(&key);
                    }
                }
                Link {
                    node,
                    neighbor,
                    weight: self.greatest(node, neighbor).minus(old),
                }
            });
        let mut own = Links::new(Partition::new(0, 1));
        changes.for_each(|link| own.link(link.node, link.neighbor, link.weight));
        own.into_batches()
    }
}
