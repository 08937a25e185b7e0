//! The size and smallest member of each cluster, from those of its parts.

use super::picks::Outline;
use crate::operators::contract::Level;
use crate::operators::{Global, Local, NONE, NameTable, NodeSet, Peers};
use crate::{Name, Node, Total};

/// What one worker's nodes add to a group.
#[derive(Clone, Copy)]
struct Part {
    size: u32,
    /// The node with the least name; `NONE` if it must be found again.
    least: Node,
}

pub struct Sizes {
    /// The name of the smallest member of each group that this worker owns.
    pub least_names: NameTable,
    /// The group that each node has been counted in, and with what size.
    counted: Local<(Node, u32)>,
    parts: Global<Part>,
    touched: NodeSet,
}

impl Sizes {
    pub fn new(peers: &Peers) -> Self {
        let partition = peers.partition();
        Self {
            least_names: NameTable::new(partition),
            counted: Local::new(partition, (NONE, 0)),
            touched: NodeSet::of_all_workers(),
            parts: Global::new(Part {
                size: 0,
                least: NONE,
            }),
        }
    }

    /// Counts again this worker's `nodes`, whose outline or group has changed. Returns the outlines
    /// of the affected groups that this worker owns.
    pub async fn recount(
        &mut self,
        nodes: &[Node],
        (outlines, names): (&Global<Outline>, &NameTable),
        level: &Level<Total>,
        peers: &Peers,
    ) -> Vec<(Node, Outline)> {
        self.counted.cover(nodes.last().copied().unwrap_or(0));
        for &node in nodes {
            let (group, size) = self.counted.take(node);
            if group != NONE {
                let part = &mut self.parts[group];
                part.size -= size;
                if part.least == node {
                    part.least = NONE;
                }
                self.touched.insert(group);
            }
        }
        for &node in nodes.iter().filter(|&&node| level.group(node) != NONE) {
            let (group, size) = (level.group(node), outlines[node].size);
            let part = &mut self.parts[group];
            if part.size == 0 || part.least != NONE && names.precedes(node, part.least) {
                part.least = node;
            }
            part.size += size;
            self.counted[node] = (group, size);
            self.touched.insert(group);
        }
        let touched = peers.union(self.touched.take()).await;

        let mut reports = peers.outbox();
        for &group in &touched {
            let part = &mut self.parts[group];
            if part.size > 0 {
                if part.least == NONE {
                    part.least = names.least(level.members(group)).unwrap_or(NONE);
                }
                reports.send(group, (group, part.size, names[part.least].clone()));
            }
        }
        let own = touched
            .into_iter()
            .filter(|&group| peers.partition().owns(group));
        let mut wholes: Vec<_> = own.map(|group| (group, 0, Name::default())).collect();
        // Each worker reports in the order of the groups.
        let mut at = 0;
        for (group, size, least) in peers.route(reports).await {
            if wholes[at].0 > group {
                at = 0;
            }
            while wholes[at].0 < group {
                at += 1;
            }
            let (_, whole_size, whole_least) = &mut wholes[at];
            if *whole_size == 0 || least < *whole_least {
                *whole_least = least;
            }
            *whole_size += size;
        }
        let outline = |(group, size, least)| {
            let outline = Outline::new(size, &least);
            self.least_names.replace(group, least);
            (group, outline)
        };
        wholes.into_iter().map(outline).collect()
    }
}
